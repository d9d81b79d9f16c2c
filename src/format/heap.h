/* What the run-time of `heap` and `check` records. docs/formats/heap.md describes it for readers.
 */
#ifndef WS_FORMAT_HEAP_H
#define WS_FORMAT_HEAP_H

#include <stdbool.h>
#include <stdint.h>

enum { WS_HEAP_REGION_EVENTS, WS_HEAP_REGION_COUNTS };
enum { WS_HEAP_MAX_FINDINGS = 4096, WS_HEAP_MAX_STACKS = 1 << 22 };

/* The numbers are in recordings: only append. The comments give `address` and `size`. */
typedef enum ws_heap_event_kind {
    WS_EVENT_START,  /* the heap's id, or 0; the module's tag. The stack is the instance's root */
    WS_EVENT_STACK,  /* its parent; the offset of its call */
    WS_EVENT_TIME,   /* the low and high halves of the clock */
    WS_EVENT_MEMORY, /* pages before; pages now. Stack 0 if the guest did not cause it */
    WS_EVENT_ALLOC,  /* the block; the bytes requested */
    WS_EVENT_FREE,   /* the block */
    WS_EVENT_RESIZE_FROM, /* the block. RESIZE_TO follows on the same instance */
    WS_EVENT_RESIZE_TO,   /* the block, or 0 if it failed; the bytes requested */
    WS_EVENT_ADJUST,      /* inlined allocator code resized what may be a block; its size */
    WS_EVENT_FAILED,      /* 0; the bytes requested */
    WS_EVENT_FINDING,     /* its number; how many 16-byte units follow: a ws_heap_finding */
    WS_EVENT_LOST,        /* a block that nothing reaches; 1 if another lost block points to it */
    WS_EVENT_SCANNED,     /* 1 for a library. Leaks were sought; the stack is what was running */
    WS_EVENT_NOTE,        /* a ws_heap_note */
    WS_EVENT_MARK,        /* the number of its MARK chunk */
    WS_EVENT_EXTRA,       /* a subtype; how many 16-byte units follow */
    /* AssemblyScript's. A block's address is that of its payload. */
    WS_EVENT_CLASS,     /* the class of the blocks that follow, or WS_UNMANAGED */
    WS_EVENT_PAYLOAD,   /* a block; its size, which changed without the allocator */
    WS_EVENT_MOVED,     /* the new block; the old. Between the one's ALLOC and the other's FREE */
    WS_EVENT_COLLECTOR, /* a ws_collector_step; the collector's total of bytes */
    WS_EVENT_FOUND,     /* a block met in a walk of the heap; its size */
    WS_EVENT_WALKED,    /* the bytes walked; 1 if that was the whole heap */
    /* The instance's last ALLOC and the FREE just before this were one inlined resize. */
    WS_EVENT_JOINED,
    /* A handle; twice the position of its resource's name in the plan, plus 1 if it is now owned.
     */
    WS_EVENT_HANDLE,
    WS_EVENT_HELD, /* a block that the module cannot reach, and JavaScript may hold */
    /* See format/ledger.h. */
    WS_EVENT_CUT,     /* from here on, most events are only in the ledger */
    WS_EVENT_LEVEL,   /* the bytes that are live; the most that were since the last such event */
    WS_EVENT_RESUMED, /* the ledger could not go on, so the log has every event again */
    /* 1: a search for leaks follows, though the instance may run again. 0: it has run since. */
    WS_EVENT_INTERIM,
} ws_heap_event_kind;

/* In place of a call's offset, a WS_EVENT_STACK may have this bit and a number from the host's
 * `callers` (wasm/layout.h). It is then its parent, as called from that JavaScript. */
#define WS_SITE_CALLERS UINT32_C(0x80000000)
/* Or it has this bit alone of the two, and the low bits of a module's tag. It is then its parent,
 * and its children are calls in that module, whichever instance logs them. */
#define WS_SITE_MODULE UINT32_C(0x40000000)
#define WS_SITE_TAG (WS_SITE_MODULE - 1)

typedef enum ws_collector_step {
    WS_COLLECTOR_STARTS,
    WS_COLLECTOR_YIELDS,
    WS_COLLECTOR_COLLECTED
} ws_collector_step;

#define WS_UNMANAGED UINT32_MAX

/* ws_heap_finding.detail in an AssemblyScript heap. The colour comes with WS_HAS_HEADER. */
enum { WS_DETAIL_SIZE_WORD, WS_DETAIL_COLOUR, WS_DETAIL_CLASS };
enum { WS_HAS_HEADER = 4 };

/* The numbers are in recordings: only append. */
typedef enum ws_entry_role {
    WS_ROLE_ALLOC,
    WS_ROLE_REALLOC,
    WS_ROLE_FREE,
    WS_ROLE_USABLE_SIZE,
    WS_ROLE_RESIZE,    /* resizes a block in place, or gives 0 */
    WS_ROLE_DUPLICATE, /* strdup */
    WS_ROLE_COUNT
} ws_entry_role;

/* Why a function is taken for an entry. The numbers are in recordings: only append. */
typedef enum ws_evidence { WS_BY_NAME, WS_BY_TRIAL, WS_BY_SHAPE, WS_BY_OPTION } ws_evidence;

/* The functions through which a program asked for a block, or gave it back. */
typedef enum ws_heap_interface {
    WS_VIA_MALLOC,
    WS_VIA_NEW,
    WS_VIA_NEW_ARRAY,
    WS_VIA_RUST,
    WS_VIA_UNKNOWN,
} ws_heap_interface;

/* ws_heap_finding.detail of a mismatched free: a ws_mismatch, and what the allocation and the free
 * each had for it. That of an overlapping copy starts with the source. That of a stack overflow
 * starts with 1 if the stack is a block of the heap. */
enum { WS_DETAIL_MISMATCH, WS_DETAIL_ALLOCATED_WITH, WS_DETAIL_FREED_WITH };
enum { WS_DETAIL_SOURCE = 0, WS_DETAIL_IN_HEAP = 0 };
/* That of an overflow or a use after free starts with a ws_noticed, unless it is AssemblyScript's.
 * That of a stack leak starts with the number of calls. */
enum { WS_DETAIL_NOTICED = 0, WS_DETAIL_CALLS = 0 };
typedef enum ws_noticed {
    WS_NOTICED_AT_ONCE, /* the module's own access; the rest are JavaScript's writes */
    WS_NOTICED_AT_FREE,
    WS_NOTICED_AT_REUSE,
    WS_NOTICED_AT_END,
    WS_NOTICED_AT_READ, /* only under --deep */
} ws_noticed;
typedef enum ws_mismatch { WS_WRONG_FUNCTION, WS_WRONG_SIZE, WS_WRONG_ALIGNMENT } ws_mismatch;

typedef enum ws_heap_note {
    WS_NOTE_WRONG_GUESS,
    WS_NOTE_UNKNOWN_FREE,
    WS_NOTE_FINDINGS_FULL,
    WS_NOTE_STACKS_FULL,
    WS_NOTE_OUT_OF_MEMORY,
    WS_NOTE_HIGH_ADDRESS,
    WS_NOTE_REWOUND,
    WS_NOTE_GREW_ITSELF,
    WS_NOTE_ZONES_SPENT,
    WS_NOTE_LOCK_LOST,
    WS_NOTE_CORRUPTED,
    WS_NOTE_COUNT
} ws_heap_note;

typedef struct ws_heap_event {
    uint32_t head; /* stack << 8 | kind */
    uint32_t address, size;
    uint32_t order; /* among the instances of one heap; 0 while there is only one */
} ws_heap_event;

/* The numbers are in recordings: only append. */
typedef enum ws_finding_kind {
    WS_HEAP_OVERFLOW,
    WS_USE_AFTER_FREE,
    WS_DOUBLE_FREE,
    WS_INVALID_FREE,
    WS_NULL_ACCESS,
    WS_STACK_OVERFLOW,
    WS_LEAK,
    /* Faults of AssemblyScript's runtime. `address` and `bytes` are a chunk's, as its header has
     * them, and `first_bad` the bytes that the known block's chunk had. */
    WS_DUPLICATE_ALLOC,
    WS_ORPHANED_RESIZE,
    WS_ORPHANED_MOVE,
    WS_ORPHANED_VISIT,
    WS_SIZE_MISMATCH,
    WS_BLOCK_OVERLAP,
    WS_MISMATCHED_FREE,
    WS_OVERLAPPING_COPY,
    WS_WRITE_TO_CONSTANT,
    WS_STACK_LEAK, /* `address` is the stack pointer, and `bytes` what is missing */
    /* Those of `check --deep`. */
    WS_UNINITIALISED,
    WS_STACK_BUFFER_OVERFLOW,
    WS_GLOBAL_BUFFER_OVERFLOW,
    WS_USE_AFTER_RETURN,
    WS_USE_AFTER_SCOPE,
    WS_FINDING_KINDS
} ws_finding_kind;

/* How many calls that each left the stack pointer lower are a WS_STACK_LEAK: at the end of the run,
 * once they hold half the stack, and once they hold seven eighths of it. */
enum { WS_LEAKING_AT_END = 8, WS_LEAKING_AT_HALF = 32, WS_LEAKING_NEAR_LIMIT = 4 };

static inline bool ws_is_stack_leak(uint32_t calls, uint32_t lost, uint32_t stack_size)
{
    return (calls >= WS_LEAKING_AT_HALF && lost >= stack_size / 2) ||
           (calls >= WS_LEAKING_NEAR_LIMIT && lost >= stack_size - stack_size / 8);
}

typedef enum ws_action { WS_READS, WS_WRITES, WS_FREES, WS_PUSHES } ws_action;

typedef struct ws_heap_finding {
    uint32_t kind, action;
    uint32_t address, bytes;
    uint32_t first_bad;
    uint32_t block, block_size; /* the nearest, or the stack's room; both 0 if there is none */
    uint32_t allocated, freed;  /* stacks, or 0 */
    uint32_t detail[3];         /* for kinds that have more to say */
} ws_heap_finding;

#endif
