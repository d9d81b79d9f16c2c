/* What `check --deep` adds to each instance of a trace. docs/formats/deep.md has the format. */
#ifndef WS_PLANS_DEEP_H
#define WS_PLANS_DEEP_H

#include "base/vec.h"
#include "plans/heap.h"

/* The first has the events of format/heap.h. The second is written last. */
enum { WS_DEEP_REGION_EVENTS = 16, WS_DEEP_REGION_RESULTS };

/* How much was checked. The numbers are in recordings: only append. */
enum {
    WS_DEEP_VALUES = 1 << 0,  /* for uninitialised values */
    WS_DEEP_FRAMES = 1 << 1,  /* the variables on the stack */
    WS_DEEP_STATICS = 1 << 2, /* those in static data */
    WS_DEEP_HAS_DWARF = 1 << 3,
    WS_DEEP_FOREIGN = 1 << 4,   /* the host may write to the memory unseen */
    WS_DEEP_THREADS = 1 << 5,   /* so may other threads */
    WS_DEEP_CUT_SHORT = 1 << 6, /* the end of the run was not reached */
    /* Of the program's own functions that ran, some: */
    WS_DEEP_OPTIMISED = 1 << 7,
    WS_DEEP_RUST = 1 << 8,
    WS_DEEP_NO_SOURCE = 1 << 9,    /* have a source that was not at hand */
    WS_DEEP_UNDESCRIBED = 1 << 10, /* have a frame and no DWARF */
};

/* ws_heap_finding.detail of an uninitialised value starts with one of these. */
typedef enum ws_use {
    WS_USE_BRANCH,
    WS_USE_ADDRESS,
    WS_USE_HOST,
    WS_USE_RESULT,
    WS_USE_SIZE,
    WS_USE_STATUS,
    WS_USES
} ws_use;

/* What a finding's block is. The numbers are in recordings: only append. */
typedef enum ws_storage {
    WS_IN_HEAP,
    WS_IN_FRAME,
    WS_IN_ALLOCA,
    WS_IN_STATICS,
    WS_IN_TEMPORARY,
    WS_STORAGES
} ws_storage;

typedef struct ws_deep_finding {
    ws_heap_finding basic;
    uint32_t stack;
    uint64_t step, count;
    ws_storage storage;
    ws_str name, file; /* of the variable; either may be empty */
    uint32_t line;
    ws_str callee; /* the import that was given an uninitialised value */
} ws_deep_finding;

typedef WS_VEC(ws_deep_finding) ws_deep_finding_vec;

typedef struct ws_deep_results {
    ws_heap_plan plan;
    uint32_t scope; /* WS_DEEP_ bits */
    uint64_t steps; /* that were checked */
    ws_deep_finding_vec findings;
} ws_deep_results;

void ws_deep_results_write(const ws_deep_results *results, ws_buf *out);
/* The result borrows from `bytes`. Free `findings` whether or not this succeeds. */
bool ws_deep_results_read(ws_deep_results *results, ws_bytes bytes);

#endif
