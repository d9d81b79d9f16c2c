/* All that `heap` and `check` need to know of a module before they change it. */
#ifndef WS_RECOGNIZE_RECOGNITION_H
#define WS_RECOGNIZE_RECOGNITION_H

#include "recognize/family.h"
#include "recognize/memory_map.h"
#include "recognize/named.h"

/* What a function is, as bits. */
typedef enum ws_func_part {
    WS_PART_ENTRY = 1 << 0,
    WS_PART_INTERNAL = 1 << 1,    /* the allocator's own, so neither checked nor on stacks */
    WS_PART_TRANSPARENT = 1 << 2, /* passes requests on, as operator new does: not on stacks */
    WS_PART_INLINES = 1 << 3,     /* the program's, with allocator code inlined */
    WS_PART_RESIZES = 1 << 4,     /* allocates, copies and frees: a realloc inlined whole */
    WS_PART_REACHES = 1 << 5,     /* an entry, by direct calls that return */
    /* libc's. */
    WS_PART_SCANS = 1 << 7,  /* a string function that reads whole words */
    WS_PART_COPIES = 1 << 8, /* memcpy or memmove */
    WS_PART_FILLS = 1 << 9,
    WS_PART_MEMCPY = 1 << 10, /* this and the next may not be given ranges that overlap */
    WS_PART_STRCPY = 1 << 11,
    /* AssemblyScript's. */
    WS_PART_RUNTIME = 1 << 12,        /* has code of the runtime, which is not checked */
    WS_PART_CHECKS_POINTER = 1 << 13, /* the runtime's checkUsedBlock */
    WS_PART_FIELD = 1 << 14,          /* has the name of a getter or a setter */
} ws_func_part;

/* How an AssemblyScript heap is seen. */
typedef enum ws_as_route {
    WS_AS_NONE,   /* the module is not AssemblyScript's, or allocates nothing */
    WS_AS_RTRACE, /* through the `rtrace` imports */
    WS_AS_NAMES,  /* through the runtime's functions */
    WS_AS_WALK,   /* only at the end */
} ws_as_route;

typedef struct ws_as_module {
    ws_as_route route;
    bool whole; /* the runtime's functions have names, and none is inlined */
    bool stub;
    uint32_t onstore; /* the import, or WS_NONE */
} ws_as_module;

typedef struct ws_recognition {
    ws_facts facts;
    ws_memory_map map;
    uint32_t *parts; /* by function */

    /* The toolchain's allocator, then --allocator or a second one. Either may have no entries. */
    ws_family families[WS_MAX_FAMILIES];
    ws_named_vec wrappers; /* transparent functions that know more of a block than the entries */
    bool pairs_seen;       /* every call of `new` and `delete` goes through those */
    bool inlined;          /* the program has code of an allocator that changes its state */
    const char *unwatched; /* the name of a heap for which there was no room, or NULL */
    const char *collector; /* the language, if it manages its heap itself */
    ws_as_module as;

    ws_u32_vec mains;           /* where a program starts; none for a library */
    ws_u32_vec possible_mains;  /* minified exports with the type of main */
    ws_u32_vec private_statics; /* that only the allocator uses */
    uint32_t heap_base;         /* see ws_heap_config */
} ws_recognition;

static inline bool ws_is(const ws_recognition *r, uint32_t func, uint32_t any_of_parts)
{
    return (r->parts[func] & any_of_parts) != 0;
}

#endif
