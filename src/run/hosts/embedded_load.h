/* From the file that the user named, a core module or a component, to what the engine runs. */
#ifndef WS_RUN_HOSTS_EMBEDDED_LOAD_H
#define WS_RUN_HOSTS_EMBEDDED_LOAD_H

#include "engine/engine.h"
#include "run/instrument.h"

/* Starts zeroed. */
typedef struct ws_load {
    ws_input input;
    ws_buf chunks; /* that describe its modules in the recording */

    /* Private. */
    ws_buf spliced;
    WS_VEC(struct ws_loaded_part) parts;
    WS_VEC(ws_engine_module) modules;
} ws_load;

/* Instruments `load->input`, which is open, and sets the members of `engine` that say what to run.
 */
bool ws_load_job(ws_load *load, ws_instrument_job job, ws_engine_options *engine, ws_error *err);
/* Closes the input too. */
void ws_load_free(ws_load *load);

#endif
