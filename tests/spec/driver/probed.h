/* A module of a script after a pass, made and served by the same code as in a real run. */
#ifndef SPEC_PROBED_H
#define SPEC_PROBED_H

#include "engine/library.h"

#include "run/instrument.h"

typedef struct spec_pass {
    ws_arguments arguments;
    ws_tool_options options;
    bool single_memory;
    ws_host host;
    const char *out; /* gets N.wasm and N.wscope for the module of command N */
} spec_pass;

typedef struct probed probed;

/* Instruments the module and writes N.wasm. NULL, with the reason, if the pass refuses it. */
probed *probed_create(const spec_pass *pass, const char *path, size_t index, ws_error *refusal);
ws_bytes probed_bytes(const probed *module);

/* Starts the recording, and defines the host's imports in the linker. */
wasmtime_error_t *probed_link(probed *module, wasm_engine_t *engine, wasmtime_context_t *store,
                              wasmtime_linker_t *linker);
/* Straight after instantiation. */
wasmtime_error_t *probed_start(probed *module, const wasmtime_instance_t *instance,
                               wasm_trap_t **trap);
/* Says how the latest call into the instance ended. */
void probed_called(probed *module, wasm_trap_t *trap);
/* Ends the recording, if there is one, and frees the module. Accepts NULL. */
void probed_finish(probed *module);

/* For faults of the harness's own: prints the error and exits. */
_Noreturn void spec_die(const ws_error *err);

#endif
