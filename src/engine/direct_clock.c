/* For a function with no parameters, Cranelift's calling convention is C's. So this takes a
 * function of a small module, and has Wasmtime's record of it point at ours. */
#include "engine/direct_clock.h"

#include "engine/compile.h"
#include "engine/image.h"
#include "engine/trap.h"
#include "os/fine_clock.h"

/* How that record begins, in the one major version that ws_wasmtime_load accepts. */
typedef struct func_ref {
    uintptr_t from_host, from_wasm;
} func_ref;

static bool redirect(wasmtime_context_t *store, const wasmtime_module_t *module,
                     const wasmtime_func_t *func)
{
    ws_code_map code = ws_code_map_of(ws_compiled_image(module));
    func_ref *ref = ws_wt.wasmtime_func_to_raw(store, func);
    /* The module's one function comes first in its code. */
    if (!ref || ref->from_wasm != (uintptr_t)code.text.data ||
        !ws_code_map_holds(&code, ref->from_host))
        return false;
    ws_fine_clock_start();
    ref->from_wasm = (uintptr_t)ws_fine_clock_read;
    return true;
}

wasmtime_extern_t ws_direct_clock(wasm_engine_t *engine, wasmtime_context_t *store,
                                  wasmtime_extern_t plain)
{
    static const char text[] = "(module (func (import \"\" \"\") (result f64))"
                               "  (func (export \"now\") (result f64) (call 0)))";
    wasmtime_module_t *module = ws_wasmtime_text_module(engine, text, &(ws_error){0});
    if (!module)
        return plain;
    wasmtime_instance_t instance;
    wasmtime_extern_t direct = {.kind = WASMTIME_EXTERN_FUNC};
    ws_unwound unwound = {0};
    unwound.error = ws_wt.wasmtime_instance_new(store, module, &plain, 1, &instance, &unwound.trap);
    bool done = !ws_unwound_is_set(&unwound) &&
                ws_wasmtime_export(store, &instance, "now", &direct.of.func) &&
                redirect(store, module, &direct.of.func);
    ws_unwound_free(&unwound);
    ws_wt.wasmtime_module_delete(module);
    return done ? direct : plain;
}
