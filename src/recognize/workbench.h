/* A scratch instance of part of a module, on which trials call functions. */
#ifndef WS_RECOGNIZE_WORKBENCH_H
#define WS_RECOGNIZE_WORKBENCH_H

#include "recognize/facts.h"
#include "recognize/scratch.h"

/* Start with only `facts` and `engine` set. Without an engine, nothing ever runs. */
typedef struct ws_workbench {
    const ws_facts *facts;
    const ws_scratch_engine *engine;
    uint32_t constructors; /* the function that sets up what is loaded, or WS_NONE */

    /* Private. */
    ws_scratch *scratch;
    ws_map kept;
    ws_u32_vec roots, indirect;
    uint32_t relocations;
    uint32_t compiled_insns, restarts, failed_calls;
    bool stale, bare;
} ws_workbench;

/* Makes these functions callable, in place of any others. */
void ws_workbench_load(ws_workbench *bench, const ws_u32_vec *funcs);
/* Whether to leave the constructors out from now on. They can take long to compile. */
void ws_workbench_skip_constructors(ws_workbench *bench, bool skip);
/* Starts a new instance, and runs its start function and its constructors. Returns false if there
 * can be no instance, or the budget for the whole module is spent. */
bool ws_workbench_restart(ws_workbench *bench);
/* As ws_scratch_engine.call, with fixed fuel. */
bool ws_workbench_call(ws_workbench *bench, uint32_t func, uint64_t values[WS_SCRATCH_MAX_VALUES]);
/* Whether a call has failed for lack of a function in the table, which the next restart adds. */
static inline bool ws_workbench_wants_retry(const ws_workbench *bench)
{
    return bench->stale;
}
/* Bytes of the instance's memory, valid until the next call. NULL if they lie outside it. */
uint8_t *ws_workbench_bytes(const ws_workbench *bench, uint64_t address, uint64_t count);
void ws_workbench_free(ws_workbench *bench);

#endif
