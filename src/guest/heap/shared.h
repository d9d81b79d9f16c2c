/* What the pass and the run-time of `heap` and `check` agree on. */
#ifndef WS_GUEST_HEAP_SHARED_H
#define WS_GUEST_HEAP_SHARED_H

#include "format/heap.h"

/* The shadow has a bit for each of the first 2^32 bytes of guest memory: 1 if it is out of bounds.
 * So one load tests any access exactly, aligned or not. Only touched pages cost memory. */
enum { WS_SHADOW = 0x40000, WS_SHADOW_BYTES = (1 << 29) + (1 << 14) };

/* An instance's block of probe memory. */
enum {
    WS_AT_THREAD = 0x1000,
    WS_AT_COUNTS = 0x8000,
    WS_AT_EVENTS = 0x10000,
    WS_AT_C_STACK_TOP = 0x54000,
    WS_AT_FRAMES = 0x60000,
    WS_INSTANCE_BYTES = 0x160000,
    WS_EVENT_BYTES = 0x40000,
    WS_FRAMES_LIMIT = WS_INSTANCE_BYTES - 64,
};

/* A function that calls stores the call's offset in its frame as one u64, which also clears
 * `stack`: the run-time's cache of the id of the stack that ends here. */
typedef struct ws_heap_frame {
    uint32_t site, stack;
} ws_heap_frame;

typedef enum ws_entry_role {
    WS_ROLE_ALLOC,
    WS_ROLE_REALLOC,
    WS_ROLE_FREE,
    WS_ROLE_USABLE_SIZE,
} ws_entry_role;

/* An allocator's entry point, as one u32: its role, its index << 8, and these. */
enum {
    WS_ENTRY_ROLE = 3,
    WS_ENTRY_ZEROES = 1 << 2,
    WS_ENTRY_OUT = 1 << 3,      /* it stores the block at `out`, and returns an errno */
    WS_ENTRY_COUNTED = 1 << 4,  /* its size is a product */
    WS_ENTRY_RUST = 1 << 5,     /* a size of 0 is no block */
    WS_ENTRY_SIZED = 1 << 6,    /* it is told the block's size and alignment again */
    WS_ENTRY_INDEX_SHIFT = 8,   /* 8 bits */
    WS_ENTRY_FAMILY_SHIFT = 16, /* 0 for the toolchain's allocator */
};

/* What the run-time may assume of an allocator, and do to it. */
enum {
    WS_FAMILY_DLMALLOC = 1 << 0, /* a block's chunk size is in the word before it */
    WS_FAMILY_GUESSED = 1 << 1,  /* to be confirmed by how it behaves */
    WS_FAMILY_QUARANTINE = 1 << 2,
    WS_FAMILY_FREES_SEEN = 1 << 3, /* every free is seen */
    WS_FAMILY_ALLOCS_SEEN = 1 << 4,
    WS_FAMILY_FIXED_ZONE = 1 << 5, /* it checks sizes, and tolerates no larger red zone */
    WS_FAMILY_PRIMED = 1 << 6,     /* it gave out blocks before the module was saved */
};
enum { WS_MAX_FAMILIES = 2, WS_MAX_ENTRIES = 64 };

typedef struct ws_heap_family {
    uint32_t flags;
    uint32_t red_zone;                   /* 0 leaves requests as they are */
    uint32_t alloc, aligned_alloc, free; /* entries, or UINT32_MAX */
} ws_heap_family;

enum {
    WS_MODE_CHECK = 1 << 0,
    WS_MODE_SHARED = 1 << 1, /* other instances may join the heap */
    WS_MODE_THREADS = 1 << 2,
    WS_MODE_LEAKS = 1 << 3,
    WS_MODE_WIDE = 1 << 4,
    WS_MODE_RETURN_AREA = 1 << 5, /* the glue has results written near address 0 */
    WS_MODE_TIGHT = 1 << 16,      /* the memory cannot grow far, and a failed malloc may abort */
    /* AssemblyScript, and what kind of build. */
    WS_MODE_ASSEMBLYSCRIPT = 1 << 8,
    WS_MODE_RTRACE = 1 << 9,
    WS_MODE_BUMP = 1 << 10,    /* the stub runtime */
    WS_MODE_INLINED = 1 << 11, /* some of the runtime's code is taken for the program's */
};

/* The start of an instance's state. The pass fills it in; all its members are u32. */
typedef struct ws_heap_config {
    uint32_t mode, module_tag;
    uint32_t quarantine; /* bytes */
    uint32_t halts;      /* 1 << kind, for each that ends the run */
    uint32_t null_end;
    uint32_t stack_low, stack_top; /* both 0 if unknown */
    uint32_t mains[3][2];          /* offset and size of the functions that a program starts in */
    ws_heap_family families[WS_MAX_FAMILIES];
} ws_heap_config;

/* An access, as one u64: its offset in the module, then these from bit 32 up. */
enum {
    WS_SITE_BYTES = 31,
    WS_SITE_WRITES = 1 << 5,
    WS_SITE_SCANS = 1 << 6,      /* reads whole aligned words of a string */
    WS_SITE_HEADER = 1 << 7,     /* reads a chunk's flags */
    WS_SITE_SIZE = 1 << 8,       /* reads a chunk's size */
    WS_SITE_ALLOCATOR = 1 << 9,  /* may be inlined allocator code, so is never a finding */
    WS_SITE_DISTANCE_SHIFT = 10, /* from the address that comes with it */
};

#endif
