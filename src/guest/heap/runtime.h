/* The run-time of `heap` and `check`. Statics belong to the heap, and so to all its instances;
 * a `thread` belongs to one instance. */
#ifndef WS_GUEST_HEAP_RUNTIME_H
#define WS_GUEST_HEAP_RUNTIME_H

#include "guest/abi.h"
#include "guest/heap/shared.h"

/* For what every allocation runs. Not every engine inlines, and a call is dear. */
#define HOT __attribute__((always_inline))
#define COLD __attribute__((noinline))

typedef ws_heap_frame frame;

typedef struct stack_node {
    uint32_t parent, site, id;
    struct stack_node *next; /* the one that was asked for after it, last time */
} stack_node;

typedef struct seen_finding {
    uint32_t stack;
    uint16_t kind, number; /* number + 1; 0 in a free slot */
} seen_finding;

typedef struct thread {
    ws_heap_config config;
    uint8_t *base;
    ws_guest_region *events;
    uint32_t root;
    frame *busy; /* the frame that marks the allocator call under way */
    stack_node **stacks, *last_asked, *spare_stack;
    uint32_t stack_mask, stack_count;
    double time;
    uint32_t time_stride, time_due;
    uint32_t notes;
    uint32_t last_block, last_size, last_request, last_header, half_resize; /* for inlined.c */
    uint32_t finding_count;
    seen_finding *seen;
    bool first, overflowed;
} thread;

typedef enum block_state { BLOCK_UNUSED, BLOCK_LIVE, BLOCK_FREED } block_state;

typedef struct block {
    uint32_t address, size;
    uint32_t allocated, freed; /* stacks */
    struct block *chain;       /* in its bucket, or among the unused */
    union {
        struct {
            uint8_t align_log, free_entry;
        };
        uint32_t serial; /* AssemblyScript: the order of allocation */
    };
    uint32_t extent; /* AssemblyScript: the bytes of its chunk */
    union {
        uint16_t red_zone;
        uint16_t class_id; /* AssemblyScript, if `managed` */
    };
    uint8_t state;
    uint8_t family : 1;
    bool managed : 1;
    bool waiting : 1; /* in the quarantine */
    bool held : 1;    /* by the host or by libc, so no leak */
    bool damaged : 1; /* its chunk's header may be overwritten: the allocator never gets it back */
} block;

_Static_assert(sizeof(block) == 32, "two fill a cache line");
_Static_assert(WS_MAX_FAMILIES == 2, "a block's family is one bit");

/* Calls an entry point of the guest's allocator, which takes what it needs of these. */
uint64_t WS_GUEST_IMPORT(call_entry)(uint32_t index, uint64_t pointer, uint64_t size,
                                     uint64_t count, uint64_t align, uint64_t old_size);
uint32_t WS_GUEST_IMPORT(guest_stack_pointer)(void);
void WS_GUEST_IMPORT(guest_copy)(uint32_t to, uint32_t from, uint32_t bytes);
void WS_GUEST_IMPORT(guest_zero)(uint32_t to, uint32_t bytes);

/* ---- log.c ---- */

void log_event(thread *t, ws_heap_event_kind kind, uint32_t stack, uint32_t address, uint32_t size);
/* An event with a payload of whole 16-byte units. */
void log_long(thread *t, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
              const void *payload, uint32_t bytes);
void log_note(thread *t, ws_heap_note note);
void log_time(thread *t);
/* Logs the memory's size if it changed, and blames `stack`. */
void log_memory(thread *t, uint32_t stack);
/* Zeroed probe memory that is never given back, or NULL. */
void *take_memory(thread *t, uint32_t bytes);
/* These guard the blocks and the shadow. Never call the guest in between. */
void lock(const thread *t);
void unlock(const thread *t);

/* Reads the clock if that is due. */
static inline void tick(thread *t)
{
    if (t->time_due-- <= 1)
        log_time(t);
}

static inline frame *first_frame(const thread *t)
{
    return (frame *)(t->base + WS_AT_FRAMES);
}

/* An exception that leaves the allocator leaves `busy` set, but the mark soon goes. */
enum { ALLOCATOR_MARK = 1 };
static inline bool in_allocator(const thread *t, const frame *top)
{
    return t->busy && t->busy < top && t->busy->site == ALLOCATOR_MARK;
}

/* ---- stacks.c ---- */

/* Gives the instance its root and its table. False without memory. */
bool stacks_start(thread *t);
/* The id of the stack whose frames lie below `top`, and of `parent` with one more. */
uint32_t stack_below(thread *t, frame *top);
uint32_t stack_child(thread *t, uint32_t parent, uint32_t site);

/* ---- shadow.c ---- */

void shadow_set(uint32_t address, uint32_t bytes, bool poisoned);
/* How many bytes come before the first poisoned one. */
uint32_t shadow_clean(uint32_t address, uint32_t bytes);

static inline bool is_poisoned(uint32_t address)
{
    return ((const uint8_t *)WS_SHADOW)[address >> 3] >> (address & 7) & 1;
}

/* ---- blocks.c ---- */

/* Adds a live block in place of any other of that family and address. NULL without memory. */
block *block_add(thread *t, uint32_t address, uint32_t size, uint32_t family);
block *block_find(uint32_t address, uint32_t family);
void block_remove(block *b);
/* The block that holds an address, or else the one most likely meant; NULL if none is close. */
block *block_near(uint32_t address);
/* Each block in turn. Start with NULL. */
block *block_next(const block *b);
uint32_t block_count(void);
/* Makes a record that has left both the table and the quarantine ready for another block. */
void block_recycle(block *b);
/* Reads a block's place in the table into the cache. */
void block_warm_up(const block *b);

/* ---- quarantine.c ---- */

/* Without memory, the block stays freed for ever. */
void quarantine_push(thread *t, block *b);
uint64_t quarantine_bytes(void);
/* The oldest freed block, once they exceed `limit` bytes. It stays in the table. */
block *quarantine_pop(uint32_t limit);

/* ---- findings.c ---- */

/* Counts a finding, logs it if it is new, and halts if asked to. Call it without the lock. */
void report(thread *t, uint32_t stack, const ws_heap_finding *finding);
/* Fills in the block that `first_bad` is in or near, and gives it. Call it with the lock. */
block *attribute(ws_heap_finding *finding);

/* ---- assemblyscript*.c ---- */

/* Logs the newest block, if that is still to do. */
void as_flush(thread *t);
/* Fills in the kind and the block of a bad access. False if it is no fault after all. */
bool as_attribute(const thread *t, ws_heap_finding *finding);

/* ---- allocator.c ---- */

extern bool heap_distrusted, heap_ran_out;

/* Inlined code has resized the block at `was`, or cut the one at `address` from it. */
void heap_adjusted(thread *t, uint32_t stack, uint32_t was, uint32_t address, uint32_t bytes);

/* dlmalloc's header is the word before a block. */
enum { CHUNK_IN_USE = 2 };
static inline uint32_t chunk_size(uint32_t address)
{
    return guest_load32(address - 4) & ~7u;
}

/* The shadow is clean again, and there is no guard. */
void forget_fences(void);

/* ---- rewind.c ---- */

/* Whether that has ever happened. Blocks from before it are unknown. */
extern bool heap_rewound;
/* For the heap's first instance. It watches only a quarantine under JavaScript, without threads. */
void rewind_start(const thread *t);
bool rewind_is_watched(void);
void rewind_watch_guard(uint32_t address);
void rewind_stamp(void);
/* If the memory has been put back, forgets all blocks and returns true. */
bool rewind_noticed(thread *t);
/* A stray access is about to happen. It must neither read the count nor be taken for a rewind. */
void rewind_make_way(uint32_t address, uint32_t bytes);

/* ---- inlined.c ---- */

/* Whether a header is a live block's. If its size is read, the program may use the whole chunk. */
bool header_read(const thread *t, uint32_t header, bool size);

#endif
