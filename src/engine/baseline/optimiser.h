/* The process that puts a module's optimised code in the cache. A thread would not do: Wasmtime
 * cannot be told to stop compiling, and the work may have to outlast the run. */
#ifndef WS_ENGINE_BASELINE_OPTIMISER_H
#define WS_ENGINE_BASELINE_OPTIMISER_H

#include "os/helper.h"

#define WS_OPTIMISE_COMMAND "optimise"

/* The path of the optimisers' lock, to free(). NULL if there is no cache to write to. */
char *ws_optimiser_lock(void);
/* Does nothing for a module that the cache would not keep. */
void ws_optimiser_start(ws_helper *optimiser, ws_bytes module, const char *lock);
/* What that process does. */
bool ws_optimiser_main(ws_error *err);

#endif
