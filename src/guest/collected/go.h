/* Our record of the objects in Go's heap. An address is that of an object's slot in its span. */
#ifndef WS_GUEST_COLLECTED_GO_H
#define WS_GUEST_COLLECTED_GO_H

#include "guest/collected/log.h"

enum { GO_WORD = 8, GO_PAGE_BITS = 13, GO_CHUNK_BITS = 22, GO_CHUNKS = 1 << (32 - GO_CHUNK_BITS) };
enum { GO_CHUNK_WORDS = (1 << GO_CHUNK_BITS) / GO_WORD };

enum { GO_LARGEST_WITHOUT_HEADER = 512, GO_LARGEST_SLOT = 32768 };
/* Offsets in a type's descriptor. */
enum {
    GO_TYPE_SIZE = 0,
    GO_TYPE_POINTER_BYTES = 8,
    GO_TYPE_FLAGS = 20,
    GO_TYPE_KIND = 23,
    GO_TYPE_MASK = 32
};

/* We keep a u32 for each word of the heap. Where an object starts, it has these flags, and the
 * address of its type if that has pointers. */
enum { GO_STARTS = 1, GO_REACHED = 2, GO_FLAGS = 7 };

typedef struct go_page {
    uint32_t first;      /* some object's address: slots lie at multiples of their size from it */
    uint32_t slot_bytes; /* of a large object, its own size */
} go_page;

typedef struct go_chunk {
    uint32_t words[GO_CHUNK_WORDS];
    go_page pages[1 << (GO_CHUNK_BITS - GO_PAGE_BITS)];
} go_chunk;

extern go_chunk *go_chunks[GO_CHUNKS];
extern ws_go_config go_config;

/* NULL where no object has ever been. */
static inline uint32_t *go_word(uint32_t address)
{
    go_chunk *chunk = go_chunks[address >> GO_CHUNK_BITS];
    return chunk ? &chunk->words[address / GO_WORD % GO_CHUNK_WORDS] : NULL;
}

static inline go_page *go_page_of(uint32_t address)
{
    go_chunk *chunk = go_chunks[address >> GO_CHUNK_BITS];
    return chunk ? &chunk->pages[(address & ((1 << GO_CHUNK_BITS) - 1)) >> GO_PAGE_BITS] : NULL;
}

/* Logs the end of a live object. */
void go_release(uint32_t address);

#endif
