/* The run-time of `heap` and `check`. Statics belong to the heap, and so to all its instances;
 * a `thread` belongs to one instance. Each file uses only those that are listed before it here. */
#ifndef WS_GUEST_HEAP_RUNTIME_H
#define WS_GUEST_HEAP_RUNTIME_H

#include "format/callers.h"
#include "format/heap_config.h"
#include "guest/ledger/ledger.h"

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

/* What a wrapper such as operator delete was told, while it is under way. */
typedef struct wrapper_call {
    uint32_t code; /* as an entry's; 0 if there is none */
    uint32_t size, align, old_size;
} wrapper_call;

typedef struct stack_room {
    uint32_t low, top; /* both 0 if unknown */
} stack_room;

/* A live block, in a search for leaks. */
typedef enum span_mark { UNREACHED, REACHED, DIRECT, INDIRECT } span_mark;
typedef struct span {
    uint32_t address, size;
    uint8_t mark;
    bool held;    /* JavaScript or libc may have it */
    bool outside; /* the module's own roots do not reach it */
} span;

typedef struct thread {
    ws_heap_config config;
    uint8_t *base;
    frame *frames;
    ws_guest_region *events;
    ledger_writer ledger;
    uint32_t root;
    frame *busy; /* the frame that marks the allocator call under way */
    stack_node **stacks, *last_asked, *spare_stack;
    uint32_t stack_mask, stack_count;
    double time;
    uint32_t time_stride, time_due;
    uint32_t notes;
    uint32_t last_block, last_size;
    uint32_t last_request, last_header, half_resize, resized; /* for inlined.c */
    wrapper_call via;
    stack_room room;     /* of the guest's stack that is in use */
    stack_room overflow; /* what has been taken below a stack */
    uint32_t finding_count;
    seen_finding *seen;
    uint32_t callers, callers_crossing, callers_taken; /* for callers.c */
    uint32_t bare_stack, called_stack;
    uint32_t entry_pointer, calls_under_way; /* for stack_leaks.c */
    struct lowerings *lowerings;
    bool callers_untaken; /* the host has no stack for the current call, so it is not asked */
    bool first, resizing;
} thread;

typedef enum block_state { BLOCK_UNUSED, BLOCK_LIVE, BLOCK_FREED } block_state;

typedef struct block {
    uint32_t address, size;
    uint32_t allocated, freed; /* stacks */
    struct block *chain;       /* in its bucket */
    union {
        struct {
            uint32_t align;            /* as the allocator was last told it, or 0 */
            uint8_t free_entry;        /* its index */
            uint8_t interface;         /* ws_heap_interface */
            uint8_t wrapper_align_log; /* plus 1; 0 if the wrapper was told none */
            bool free_locks : 1;
            bool exact : 1;     /* `size` is what the allocator was asked for */
            bool passed_on : 1; /* and what the wrapper was asked for */
        };
        struct {             /* AssemblyScript */
            uint32_t serial; /* the order of allocation */
            uint32_t extent; /* the bytes of its chunk */
        };
    };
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
    bool sealed : 1;  /* see seals.c */
    bool unseen : 1;  /* it was lost before JavaScript could learn of it */
} block;

_Static_assert(sizeof(block) == 32, "two fill a cache line");
_Static_assert(WS_MAX_FAMILIES == 2, "a block's family is one bit");

/* Calls an entry point of the guest's allocator, which takes what it needs of these. */
uint64_t WS_GUEST_IMPORT(call_entry)(uint32_t index, uint64_t pointer, uint64_t size,
                                     uint64_t count, uint64_t align, uint64_t old_size);
uint32_t WS_GUEST_IMPORT(guest_stack_pointer)(void);
uint32_t WS_GUEST_IMPORT(host_callers)(uint32_t take);
void WS_GUEST_IMPORT(guest_copy)(uint32_t to, uint32_t from, uint32_t bytes);
void WS_GUEST_IMPORT(guest_zero)(uint32_t to, uint32_t bytes);

/* ---- log.c ---- */

void log_event(thread *t, ws_heap_event_kind kind, uint32_t stack, uint32_t address, uint32_t size);
/* An event with a payload of whole 16-byte units. */
void log_long(thread *t, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
              const void *payload, uint32_t bytes);
/* `change` is the event's `size`, and `name` the hash of the resource's name. */
void log_handle(thread *t, uint32_t stack, uint32_t handle, uint32_t change, uint32_t name);
void log_note(thread *t, ws_heap_note note);
void log_time(thread *t);
/* Logs the memory's size if it changed, and blames `stack`. */
void log_memory(thread *t, uint32_t stack);
/* Zeroed probe memory that is never given back, or NULL. */
void *take_memory(thread *t, uint32_t bytes);
/* These guard the blocks and the shadow. Never call the guest in between. If the lock cannot be
 * had, the heap is distrusted from then on. */
bool lock(thread *t) __attribute__((warn_unused_result));
void unlock(const thread *t);
/* Counts an instance. Returns whether it is the heap's first. */
bool log_join(thread *t);
bool log_memory_grew(void);
/* Logs what an allocation or a resize gave. False if there is no block to keep track of. */
bool log_result(thread *t, uint32_t stack, ws_heap_event_kind kind, uint64_t address,
                uint64_t bytes);
void log_free(thread *t, uint32_t stack, uint32_t address);

extern bool heap_distrusted, heap_ran_out;
/* The last block that was said to reach past 4 GiB, as emmalloc says of some absurd requests. */
extern uint32_t heap_untracked;
extern uint32_t heap_id;

static inline bool checking(const thread *t)
{
    return t->config.mode & WS_MODE_CHECK && !heap_distrusted;
}

/* Reads the clock if that is due. */
static inline void tick(thread *t)
{
    if (t->time_due-- <= 1)
        log_time(t);
}

static inline frame *first_frame(const thread *t)
{
    return t->frames;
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

/* ---- callers.c ---- */

/* Control has passed between JavaScript and the module. `all_over` if no call is left. */
void callers_changed(thread *t, bool all_over);
/* `stack` as called from the current JavaScript, which may be left out to save time. The more
 * `bytes` are at stake, the less likely that is. */
uint32_t stack_sampled(thread *t, uint32_t stack, uint32_t bytes);
/* The same, never left out. `stack` may have come from either function. */
uint32_t stack_in_full(thread *t, uint32_t stack);
/* The stack that the last call of these was given. */
uint32_t last_bare_stack(const thread *t);

/* ---- shadow.c ---- */

void shadow_set(uint32_t address, uint32_t bytes, bool poisoned);
/* Poisons the bytes from `from` to `to`, except those of the block within them. */
void shadow_fence(uint32_t from, uint32_t address, uint32_t bytes, uint32_t to);
/* How many bytes come before the first poisoned one. */
uint32_t shadow_clean(uint32_t address, uint32_t bytes);
/* Whether none is, from `first` to `last` inclusive. Quicker where that is likely. */
bool shadow_is_clean(uint32_t first, uint32_t last);

static inline bool is_poisoned(uint32_t address)
{
    return ((const uint8_t *)WS_SHADOW)[address >> 3] >> (address & 7) & 1;
}

static inline void shadow_warm_up(uint32_t address)
{
    ws_guest_touch((const uint8_t *)WS_SHADOW + (address >> 3));
}

/* ---- blocks.c ---- */

/* Adds a live block in place of any other of that family and address. NULL without memory. */
block *block_add(thread *t, uint32_t address, uint32_t size, uint32_t family);
block *block_find(uint32_t address, uint32_t family);
/* The same in either family. */
block *block_starting_at(uint32_t address);
void block_remove(block *b);
/* The block that holds an address, or else the one most likely meant; NULL if none is close. */
block *block_near(uint32_t address);
/* Each block in turn. Start with NULL. */
block *block_next(const block *b);
uint32_t block_count(void);
/* Makes a record that has left both the table and the quarantine ready for another block. */
void block_recycle(block *b);
/* Reads into the cache an address's place in the table, and its record if it is `live`. Call it
 * with the lock, or without threads. */
void block_warm_up(uint32_t address, bool live);

/* ---- quarantine.c ---- */

/* Without memory, the block stays freed for ever. */
void quarantine_push(thread *t, block *b);
uint64_t quarantine_bytes(void);
/* Whether it is time to bring it down to its limit. */
bool quarantine_is_full(const thread *t);
/* The oldest freed block, while they exceed `limit` bytes; otherwise NULL. */
block *quarantine_oldest(uint32_t limit);
/* Takes that block out. It stays in the table. */
void quarantine_pop(void);

/* ---- findings.c ---- */

/* Counts a finding, logs it if it is new, and halts if asked to. Call it without the lock. */
void report(thread *t, uint32_t stack, const ws_heap_finding *finding);
/* The same where repeats are those with the same `key`, and `stack` may be 0. */
void report_once(thread *t, uint32_t key, uint32_t stack, const ws_heap_finding *finding);
/* The same for an instruction, or with `site` 0 for the innermost call. */
void report_at(thread *t, frame *top, uint32_t site, const ws_heap_finding *finding);
void describe_block(ws_heap_finding *finding, const block *b);
/* Fills in the block that `first_bad` is in or near, and gives it. Call it with the lock. */
block *attribute(ws_heap_finding *finding);

/* ---- seals.c ---- */

/* Call the next four with the lock. */
void seal_live(const thread *t, block *b);
bool live_seal_is_intact(const block *b);
void seal_freed(const block *b);
/* Whether JavaScript has written where it must not. If so, it fills in `finding`, once. */
bool seal_is_broken(block *b, ws_noticed when, ws_heap_finding *finding);
/* The module itself is writing out of bounds there. */
void seals_excuse(uint32_t address, uint32_t bytes);
/* Reports a broken seal of the live block at that address. */
void check_seal(thread *t, uint32_t stack, uint32_t address, uint32_t family);
void check_all_seals(thread *t);

/* ---- fences.c ---- */

enum { MIN_ALIGN = 8, CHUNK_IN_USE = 2 };

/* For a family with headers: the bytes of a block's chunk, and how many of them it may use. */
static inline uint32_t chunk_size(uint32_t flags, uint32_t address)
{
    return guest_load32(address - 4) & (flags & WS_FAMILY_DLMALLOC ? ~7u : ~3u);
}

static inline uint32_t chunk_room(uint32_t flags, uint32_t address)
{
    return chunk_size(flags, address) - (flags & WS_FAMILY_DLMALLOC ? 4 : 8);
}

/* The red zone for a new block: 0 once red zones take more than their share of the memory. */
uint32_t red_zone_for(thread *t, const ws_heap_family *family, uint64_t bytes);
/* The bytes of the live blocks, with their red zones. */
uint64_t fenced_bytes(void);
/* Call the next four with the lock. */
/* Adds a live block, and poisons what surrounds it. NULL without memory. */
block *add_fenced(thread *t, uint32_t family, uint32_t address, uint32_t bytes, uint32_t red_zone);
/* A block stops being live. */
void drop_fences(const block *b);
/* Lets the program use all of a block's chunk. */
void open_chunk(const thread *t, block *b);
void forget_fences(void);

/* ---- rewind.c ---- */

/* Whether the host has ever put the memory back. Blocks from before that are unknown. */
extern bool heap_rewound;
/* Whether the heap has a guard: a block of ours, before all others. */
extern bool heap_guarded;
/* For the heap's first instance. It watches only a quarantine under JavaScript, without threads. */
void rewind_start(const thread *t);
bool rewind_is_watched(void);
void rewind_watch_guard(uint32_t address);
void rewind_stamp(void);
/* If the memory has been put back, forgets all blocks and returns true. */
bool rewind_noticed(thread *t);
/* A stray access is about to happen. It must neither read the count nor be taken for a rewind. */
void rewind_make_way(uint32_t address, uint32_t bytes);

/* ---- stack_limits.c ---- */

void stack_limits_start(thread *t, uint32_t statics_end);
/* Whether an address that is out of bounds belongs to a stack frame. */
bool is_in_frame(const thread *t, uint32_t address);

/* ---- stack_leaks.c ---- */

/* After a call from JavaScript that was not nested in another. */
void watch_stack_pointer(thread *t, frame *top, bool threw);
void report_stack_leak_at_end(thread *t);

/* ---- leaks.c ---- */

/* Call it before the first allocation. */
void remember_static_data(thread *t);
/* Whether the host called for what is being allocated, and so may be the one that holds it. */
bool is_for_host(const thread *t);
/* An interim search holds until it is withdrawn. Any other is the last. */
void find_leaks(thread *t, frame *top, bool interim);
void withdraw_interim_search(thread *t);
void forget_global_roots(void);
/* Marks those of `list` that `words`, or the memory below `end`, lead to. It sorts `list`, and
 * needs as many words of `scratch`. */
void mark_reached(const thread *t, span *list, uint32_t count, uint32_t *scratch,
                  const uint32_t *words, uint32_t word_count, uint64_t end);

/* ---- unseen.c ---- */

/* A block has been allocated in a call from the host. */
void unseen_add(thread *t, const block *b);
/* JavaScript may by now know of any block. */
WS_GUEST_EXPORT void heap_expose(void);
/* The call is over: sets `unseen` in the blocks that it has lost. */
void unseen_settle(const thread *t);

/* ---- frees.c ---- */

/* One call to the allocator. */
typedef struct call {
    thread *t;
    const ws_heap_family *family;
    uint32_t entry, stack;
    uint64_t pointer, size, count, align, old_size;
} call;

static inline uint32_t index_of(uint32_t entry)
{
    return entry >> WS_ENTRY_INDEX_SHIFT & 0xff;
}

static inline uint32_t family_of(uint32_t entry)
{
    return entry >> WS_ENTRY_FAMILY_SHIFT;
}

static inline uint64_t forward(const call *c)
{
    return call_entry(index_of(c->entry), c->pointer, c->size, c->count, c->align, c->old_size);
}

/* The caller of an entry that takes no lock may hold it already, and that of one that does holds
 * none. So only an entry of the same sort can stand in for another. */
static inline bool may_call(const call *c, uint32_t entry)
{
    return entry != UINT32_MAX && !((entry ^ c->entry) & WS_ENTRY_LOCKS);
}

typedef enum verdict { KNOWN, UNKNOWN, BAD } verdict;

/* Looks at a pointer that is to be freed or resized, and reports a bad one or a mismatch. */
verdict examine(const call *c, block *copy);
/* Marks a block as freed. With a `free_entry` other than UINT32_MAX it goes into the quarantine. */
void retire(const call *c, uint32_t free_entry);
/* Gives the allocator the oldest blocks of the quarantine, down to `limit` bytes. False if none. */
bool release(const call *c, uint32_t limit);
uint64_t deallocate(call *c);
/* The same for a call that is usual. If anything is odd about the block, it does nothing and gives
 * false. */
bool deallocate_usual(thread *t, uint32_t entry, uint32_t stack, uint32_t address, uint32_t align,
                      uint32_t old_size);

/* ---- inlined.c ---- */

/* Whether a header is a live block's. If its size is read, the program may use the whole chunk. */
bool header_read(thread *t, uint32_t header, bool size);

/* ---- assemblyscript*.c ---- */

/* Logs the newest block, if that is still to do. */
void as_flush(thread *t);
/* Fills in the kind and the block of a bad access. False if it is no fault after all. */
bool as_attribute(const thread *t, ws_heap_finding *finding);

/* ---- accesses.c ---- */

WS_GUEST_EXPORT void check_range(thread *t, frame *top, uint64_t address, uint64_t bytes,
                                 uint64_t access);
/* The length of a string in the guest's memory, or `most` if it is no shorter. */
uint32_t guest_length(uint32_t address, uint64_t most);

/* allocator.c and lifetime.c use all of these. */

#endif
