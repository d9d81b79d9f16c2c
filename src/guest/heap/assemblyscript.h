/* What the files of the run-time for AssemblyScript share.
 *
 * A chunk starts with a size word. A managed object has 16 more bytes of header: two links of the
 * collector, its class and its size. A `block` is filed under the address after the size word, and
 * its `size` is that of the payload. Requests are never changed, so the collector counts the bytes
 * that it always did. */
#ifndef WS_GUEST_HEAP_ASSEMBLYSCRIPT_H
#define WS_GUEST_HEAP_ASSEMBLYSCRIPT_H

#include "guest/heap/runtime.h"

/* From the start of a chunk. */
enum { AT_NEXT = 4, AT_PREVIOUS = 8, AT_CLASS = 12, AT_SIZE = 16, AT_OBJECT = 20 };
enum { SIZE_WORD = 4, OBJECT_HEADER = 16, TAG_FREE = 1, TAGS = 3, CLASS_STRING = 2 };

/* Every hook has this type. `a` and `b` are the values that the pass gives it. */
#define HOOK(name)                                                                       \
    WS_GUEST_EXPORT uint32_t name(thread *t, frame *top, uint32_t a, uint32_t b);        \
    uint32_t name(thread *t __attribute__((unused)), frame *top __attribute__((unused)), \
                  uint32_t a __attribute__((unused)), uint32_t b __attribute__((unused)))

static inline uint32_t chunk_of(const block *b)
{
    return b->address - SIZE_WORD;
}

static inline uint32_t payload_of(const block *b)
{
    return b->address + (b->managed ? OBJECT_HEADER : 0);
}

static inline block *block_at(uint32_t chunk)
{
    return block_find(chunk + SIZE_WORD, 0);
}

static inline block *live_at(uint32_t chunk)
{
    block *b = block_at(chunk);
    return b && b->state == BLOCK_LIVE ? b : NULL;
}

/* A word of the guest's, or 0 if a wild pointer leads outside its memory. */
static inline uint32_t peek(uint64_t address)
{
    return address + 4 <= guest_size() ? guest_load32(address) : 0;
}

/* With its size word. */
static inline uint32_t chunk_bytes(uint32_t chunk)
{
    return (peek(chunk) & ~(uint32_t)TAGS) + SIZE_WORD;
}

/* assemblyscript.c: says what class the blocks logged from now on have. */
void as_log_class(thread *t, uint32_t class_id);

/* assemblyscript_findings.c. These report nothing under `heap`. */

/* A fault of the runtime. `known` is the block concerned, or NULL; `bytes` the size claimed. */
void as_report(thread *t, frame *top, ws_finding_kind kind, uint32_t chunk, const block *known,
               uint32_t bytes);
void as_report_free(thread *t, frame *top, uint32_t chunk);
/* Reports a live block other than `own` in that range of bytes. */
void as_check_overlap(thread *t, frame *top, const block *own, uint32_t from, uint32_t to);

#endif
