#include "engine/program.h"

#include "engine/wasi_config.h"

bool ws_program_open(ws_program *program, wasmtime_memory_creator_t *memories, ws_error *err)
{
    if (!ws_wasmtime_load(err))
        return false;
    program->wasmtime = ws_wasmtime_engine(program->options.stack_size, memories);
    program->owned_store = ws_wt.wasmtime_store_new(program->wasmtime, NULL, NULL);
    program->store = ws_wt.wasmtime_store_context(program->owned_store);
    return ws_wasi_configure(program->store, &program->options, err);
}
