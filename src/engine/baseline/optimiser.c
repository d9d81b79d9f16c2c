#include "engine/baseline/optimiser.h"

#include <unistd.h>

#include "base/cache.h"
#include "engine/compile.h"

char *ws_optimiser_lock(void)
{
    char *dir = ws_cache_dir("locks", &(ws_error){0});
    bool usable = dir && access(dir, W_OK) == 0 && ws_compile_can_keep();
    char *path = usable ? ws_format("%s/optimiser", dir) : NULL;
    free(dir);
    return path;
}

void ws_optimiser_start(ws_helper *optimiser, ws_bytes module, const char *lock)
{
    if (ws_compile_is_kept(module))
        ws_helper_start(optimiser, WS_OPTIMISE_COMMAND, module, lock);
}

bool ws_optimiser_main(ws_error *err)
{
    enum { ANY_STACK = 1 << 20 }; /* the code does not depend on it */
    ws_file input;
    if (!ws_helper_begin(&input))
        return ws_fail_usage(err, "only wasmscope itself can start this command");
    ws_module *module = ws_module_decode(input.bytes, err);
    wasmtime_module_t *compiled = NULL;
    if (module && ws_wasmtime_load(err)) {
        wasm_engine_t *engine = ws_wasmtime_engine(ANY_STACK, NULL);
        if ((compiled = ws_compile(engine, module, err)))
            ws_wt.wasmtime_module_delete(compiled);
        ws_wt.wasm_engine_delete(engine);
    }
    ws_module_free(module);
    ws_file_close(&input);
    return compiled;
}
