/* Links the run-time of `--host exports`, and gives it what guest/host_exports/state.h lists. */
#ifndef WS_PROBES_HOST_EXPORTS_RUNTIME_H
#define WS_PROBES_HOST_EXPORTS_RUNTIME_H

#include "base/map.h"
#include "probes/link.h"

/* Set the first three, and leave the rest zero. */
typedef struct ws_piece_runtime {
    ws_probe *probe;
    uint32_t memory;       /* where pieces are made */
    uint32_t saved_memory; /* WS_NONE if there is no probe memory */

    ws_linked linked;
    ws_map globals;         /* by a hash of the name */
    WS_VEC(ws_str) helpers; /* the names of the other imports */
    ws_u32_vec helper_funcs;
} ws_piece_runtime;

/* Before the pass. */
bool ws_piece_runtime_link(ws_piece_runtime *runtime, ws_error *err);
/* The global behind get_NAME and set_NAME. */
uint32_t ws_piece_variable(const ws_piece_runtime *runtime, const char *name);
/* After the pass. `unwind` is a function () -> (). */
void ws_piece_runtime_serve(const ws_piece_runtime *runtime, ws_str path, uint32_t unwind);
void ws_piece_runtime_free(ws_piece_runtime *runtime);

#endif
