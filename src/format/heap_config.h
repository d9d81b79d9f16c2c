/* What recognition, the pass and the run-time of `heap` and `check` agree on. None of it is
 * recorded. */
#ifndef WS_FORMAT_HEAP_CONFIG_H
#define WS_FORMAT_HEAP_CONFIG_H

#include "format/heap.h"

/* The shadow has a bit for each of the first 2^32 bytes of guest memory: 1 if it is out of bounds.
 * So one load tests any access exactly, aligned or not. Only touched pages cost memory. */
enum { WS_SHADOW = 0x40000, WS_SHADOW_BYTES = (1 << 29) + (1 << 14) };
enum { WS_SPARE_BYTES = 4 << 20 };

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
 * `stack`: the run-time's cache of the id of the stack that ends here.
 *
 * Dynamically linked modules share their frames. They store WS_FRAME_TAGGED and their tag in
 * `stack`. Those without a main function add WS_FRAME_LIBRARY to `site`, so that it is never taken
 * for a place in another module's. */
typedef struct ws_heap_frame {
    uint32_t site, stack;
} ws_heap_frame;

#define WS_FRAME_TAGGED UINT32_C(0x80000000)
#define WS_FRAME_LIBRARY UINT32_C(0x40000000)

/* An allocator's entry point, as one u32: its ws_entry_role, and these. */
enum {
    WS_ENTRY_ROLE = 7,
    WS_ENTRY_ZEROES = 1 << 3,      /* it clears the new bytes */
    WS_ENTRY_OUT = 1 << 4,         /* it stores the block at `out`, and returns an errno */
    WS_ENTRY_COUNTED = 1 << 5,     /* it has a count: a factor of the size, or a string's limit */
    WS_ENTRY_NEVER_EMPTY = 1 << 6, /* a size of 0 is no block */
    WS_ENTRY_SIZED = 1 << 7,       /* it is told the block's size again */
    WS_ENTRY_ALIGNED = 1 << 8,     /* it is told an alignment, in bytes */
    WS_ENTRY_LOCKS = 1 << 9,       /* it takes the allocator's lock itself */
    WS_ENTRY_INDEX_SHIFT = 16,     /* 8 bits */
    WS_ENTRY_FAMILY_SHIFT = 24,    /* a wrapper has its ws_heap_interface here */
};

/* What the run-time may assume of an allocator, and do to it. */
enum {
    /* The word before a block has the size of its chunk, with dlmalloc's flags; or that size alone,
     * repeated in the chunk's last word, as in emmalloc. */
    WS_FAMILY_DLMALLOC = 1 << 0,
    WS_FAMILY_FOOTERS = 1 << 1,
    WS_FAMILY_HEADERS = WS_FAMILY_DLMALLOC | WS_FAMILY_FOOTERS,
    WS_FAMILY_GUESSED = 1 << 2, /* it could not be tried, so its first block must confirm it */
    WS_FAMILY_QUARANTINE = 1 << 3,
    WS_FAMILY_FREES_SEEN = 1 << 4, /* every free is seen */
    WS_FAMILY_ALLOCS_SEEN = 1 << 5,
    WS_FAMILY_FIXED_ZONE = 1 << 6, /* its red zones do not grow with the block */
    WS_FAMILY_VALIDATES = 1 << 7,  /* inlined code compares the sizes of a block and its chunk */
    WS_FAMILY_PRIMED = 1 << 8,     /* it gave out blocks before the module was saved */
    /* Inlined code may resize a block unseen, up to 4 bytes less than the next power of two. */
    WS_FAMILY_ELASTIC = 1 << 9,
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
    WS_MODE_TIGHT = 1 << 6,       /* the memory cannot grow far, and a failed malloc may abort */
    WS_MODE_PAIRS = 1 << 7,       /* every call of `new` and `delete` is seen */
    /* AssemblyScript, and what kind of build. */
    WS_MODE_ASSEMBLYSCRIPT = 1 << 8,
    WS_MODE_RTRACE = 1 << 9,
    WS_MODE_BUMP = 1 << 10,    /* the stub runtime */
    WS_MODE_INLINED = 1 << 11, /* some of the runtime's code is taken for the program's */
    WS_MODE_JS = 1 << 12,      /* the host is JavaScript */
};

enum { WS_MAX_MAINS = 3 };

/* The start of an instance's state. The pass fills it in; all its members are u32. An address that
 * is not known is 0. */
typedef struct ws_heap_config {
    uint32_t mode, module_tag;
    uint32_t quarantine;  /* bytes */
    uint32_t zone_budget; /* bytes, for all red zones together */
    uint32_t heap_room;   /* the most bytes that the heap can ever take */
    uint32_t halts;       /* 1 << kind, for each that ends the run */
    uint32_t js_stacks;   /* how many JavaScript stacks are taken before sampling starts */
    uint32_t events;      /* how many the log gets before it is cut, or WS_ALL_EVENTS */
    uint32_t spare;       /* WS_SPARE_BYTES of probe memory for the heap's first tables, or 0 */
    uint32_t null_end;
    uint32_t stack_low, stack_top; /* of the main thread */
    uint32_t data_start, data_end;
    uint32_t constants_start, constants_end;
    uint32_t heap_base; /* from here up, what is not a block is the allocator's own */
    uint32_t witness;   /* a variable of the allocator that is 0 only before its first use */
    uint32_t mains[WS_MAX_MAINS][2]; /* offset and size of the functions that a program starts in */
    ws_heap_family families[WS_MAX_FAMILIES];
} ws_heap_config;

/* An access, as one u64: its offset in the module, then these from bit 32 up. */
enum {
    WS_SITE_BYTES = 31,
    WS_SITE_WRITES = 1 << 5,
    WS_SITE_SCANS = 1 << 6,       /* reads whole aligned words of a string */
    WS_SITE_HEADER = 1 << 7,      /* reads a chunk's flags */
    WS_SITE_SIZE = 1 << 8,        /* reads a chunk's size */
    WS_SITE_ALLOCATOR = 1 << 9,   /* may be inlined allocator code, so is never a finding */
    WS_SITE_LOADS_DATA = 1 << 10, /* a memory.init, which may write constants */
    WS_SITE_FIXED = 1 << 11,      /* its address is a constant */
    WS_SITE_DISTANCE_SHIFT = 12,  /* from the address that comes with it */
};

#endif
