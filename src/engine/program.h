/* What engine.c asks of the thing that it runs, which is a core module or a component. */
#ifndef WS_ENGINE_PROGRAM_H
#define WS_ENGINE_PROGRAM_H

#include "engine/engine.h"
#include "engine/probe_host.h"
#include "engine/trap.h"

/* The first member of each kind's own struct. */
typedef struct ws_program {
    ws_engine_options options;
    wasm_engine_t *wasmtime;
    wasmtime_store_t *owned_store;
    wasmtime_context_t *store;
    ws_bytes image;               /* of the compiled code, where it runs */
    struct ws_baseline *baseline; /* NULL if it starts on optimised code */

    /* From `connect` on. */
    ws_writer *writer;
    ws_spool *spool;
    ws_origin origin;

    /* A host for each instrumented instance. The array never moves, because the guest's thread may
     * add to it while another thread saves. The engine frees it and the hosts. */
    ws_probe_host **probes;
    _Atomic size_t probe_count;
} ws_program;

typedef struct ws_program_kind {
    size_t size;
    /* Checks what it needs, calls ws_program_open, and compiles. */
    bool (*prepare)(ws_program *program, ws_error *err);
    bool (*connect)(ws_program *program, ws_error *err);
    /* On the guest's thread: instantiates it and calls its entry point. Returns whether there came
     * to be an instance. */
    bool (*call)(ws_program *program, ws_unwound *unwound);
    /* After a call that returned. */
    void (*returned)(ws_program *program, ws_outcome *outcome);
    /* After one that did not: whether the guest asked to exit. */
    bool (*exited)(const ws_program *program, const ws_unwound *unwound, int *status);
    /* `stack` has the engine's offsets, innermost first. */
    void (*record_trap)(const ws_program *program, const char *cause, const ws_u32_vec *stack);
    /* Before the store goes. */
    void (*release)(ws_program *program);
} ws_program_kind;

extern const ws_program_kind ws_module_program, ws_component_program;

/* Loads Wasmtime, and makes the engine and a store with WASI. `memories` may be NULL. */
bool ws_program_open(ws_program *program, wasmtime_memory_creator_t *memories, ws_error *err);

#endif
