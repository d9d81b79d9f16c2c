#include "engine/compile.h"

#include "engine/cache.h"
#include "wasm/body.h"

#define SHELF "compiled"

/* Smaller modules compile in about the time that it takes to load them. */
enum { SMALLEST_CACHED = 4096 };

/* Wasmtime itself refuses code made for another processor or with other settings. */
static wasmtime_module_t *from_cache(wasm_engine_t *engine, ws_cache_key key)
{
    ws_cache_entry entry;
    if (!ws_cache_get(SHELF, key, &entry))
        return NULL;
    wasmtime_module_t *compiled = NULL;
    wasmtime_error_t *error = ws_wt.wasmtime_module_deserialize_file(engine, entry.path, &compiled);
    if (error) {
        /* The file system may forbid running its files. */
        ws_wt.wasmtime_error_delete(error);
        error =
            ws_wt.wasmtime_module_deserialize(engine, entry.bytes.data, entry.bytes.len, &compiled);
    }
    if (error)
        ws_wt.wasmtime_error_delete(error);
    ws_cache_close(&entry);
    return compiled;
}

static void to_cache(const wasmtime_module_t *compiled, ws_cache_key key)
{
    wasm_byte_vec_t image;
    wasmtime_error_t *error = ws_wt.wasmtime_module_serialize(compiled, &image);
    if (error) {
        ws_wt.wasmtime_error_delete(error);
        return;
    }
    ws_cache_put(SHELF, key, (ws_bytes){(const uint8_t *)image.data, image.size});
    ws_wt.wasm_byte_vec_delete(&image);
}

static bool refuse_legacy_exceptions(void *context, const ws_body *body, size_t worker,
                                     ws_error *err)
{
    (void)context, (void)worker;
    return !(body->features & 1U << WS_FEATURE_LEGACY_EH) ||
           ws_fail(err, "it uses the legacy form of exceptions, which the embedded engine lacks") ||
           ws_advise(err, "run it under Node (put `-- node app.js` in place of the module), or "
                          "convert it with `wasm-opt --translate-to-exnref`");
}

wasmtime_module_t *ws_compile(wasm_engine_t *engine, const ws_module *module, ws_error *err)
{
    bool cached = module->bytes.len >= SMALLEST_CACHED;
    ws_cache_key key = {0};
    ws_cache_mix_text(&key, WS_VERSION " " WASMTIME_VERSION);
    ws_cache_mix(&key, module->bytes);
    wasmtime_module_t *compiled = cached ? from_cache(engine, key) : NULL;
    if (compiled)
        return compiled;
    wasmtime_error_t *error =
        ws_wt.wasmtime_module_new(engine, module->bytes.data, module->bytes.len, &compiled);
    if (error) {
        ws_wasmtime_fail(error, err);
        ws_fail_in(err, "the engine cannot compile it");
        /* Our own account of the cause is clearer, if we have one. */
        ws_error ours;
        if (!ws_module_each_body(module, refuse_legacy_exceptions, NULL, &ours))
            *err = ours;
        return NULL;
    }
    if (cached)
        to_cache(compiled, key);
    return compiled;
}
