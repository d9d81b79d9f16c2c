/* What the pass of `heap` and `check` tells analysis. docs/formats/heap.md has the format. */
#ifndef WS_PLANS_HEAP_H
#define WS_PLANS_HEAP_H

#include "base/buf.h"
#include "format/heap_config.h"

enum {
    WS_PLAN_WATCHED = 1 << 0,    /* it has an allocator */
    WS_PLAN_FREES_SEEN = 1 << 1, /* and every free is seen */
    WS_PLAN_PROGRAM = 1 << 2,    /* it has a main function; otherwise it is a library */
    WS_PLAN_INLINED = 1 << 3,    /* some of the allocator is inlined */
    WS_PLAN_COLLECTED = 1 << 4,  /* its language has a collector, which `allocator` names */
    WS_PLAN_NO_MEMORY = 1 << 5,
    WS_PLAN_RED_ZONES = 1 << 6, /* `check` can give its blocks red zones */
    WS_PLAN_ASSEMBLYSCRIPT = 1 << 8,
    WS_PLAN_WALKED = 1 << 9,       /* its heap is only listed at the end */
    WS_PLAN_PAUSES_SEEN = 1 << 10, /* each step of its collector is */
    WS_PLAN_GO = 1 << 11,
    WS_PLAN_TINYGO = 1 << 12,
    WS_PLAN_WASM_GC = 1 << 13,
    WS_PLAN_NO_FREES = WS_PLAN_TINYGO | WS_PLAN_WASM_GC, /* its blocks have no addresses either */
    WS_PLAN_TRACED = WS_PLAN_GO | WS_PLAN_NO_FREES,      /* by src/probes/collected */
};

/* A function of the allocator that is watched. */
typedef struct ws_plan_entry {
    uint32_t func;
    uint32_t family;   /* 0 or 1 */
    uint32_t role;     /* ws_entry_role */
    uint32_t evidence; /* ws_evidence */
    ws_str params;     /* a letter each */
} ws_plan_entry;

typedef struct ws_heap_plan {
    uint32_t flags;
    uint32_t module_tag; /* as in the module's WS_EVENT_START */
    ws_str allocator;
    uint32_t leaks;      /* ws_leak_mode */
    ws_str suppressions; /* the rules, one a line */
    uint32_t entry_count;
    ws_plan_entry entries[WS_MAX_ENTRIES];
    ws_str resources; /* their names, each between two newlines */
} ws_heap_plan;

typedef enum ws_leak_mode { WS_LEAKS_LOST, WS_LEAKS_LIVE, WS_LEAKS_NONE } ws_leak_mode;

void ws_heap_plan_write(const ws_heap_plan *plan, ws_buf *out);
/* The result borrows from `bytes`. */
bool ws_heap_plan_read(ws_heap_plan *plan, ws_bytes bytes);

/* The name at a position in a plan's `resources`, and what the ledger knows it by. */
ws_str ws_resource_at(ws_str resources, size_t position);
uint32_t ws_resource_hash(ws_str name);

#endif
