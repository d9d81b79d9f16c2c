#include "engine/compile.h"

#include <unistd.h>

#include "base/cache.h"
#include "engine/image.h"
#include "os/cache.h"
#include "wasm/body.h"

#define SHELF "compiled"

/* Smaller modules compile in about the time that it takes to load them. */
enum { SMALLEST_CACHED = 4096 };

/* One of the two is made. */
typedef struct compilation {
    wasm_engine_t *engine;
    bool is_component, is_baseline;
    wasmtime_module_t *module;
    wasmtime_component_t *component;
    ws_bytes image; /* of a component */
} compilation;

static bool succeeded(wasmtime_error_t *error)
{
    if (error)
        ws_wt.wasmtime_error_delete(error);
    return !error;
}

static bool load_file(compilation *c, const char *path)
{
    return succeeded(c->is_component
                         ? ws_wt.wasmtime_component_deserialize_file(c->engine, path, &c->component)
                         : ws_wt.wasmtime_module_deserialize_file(c->engine, path, &c->module));
}

static bool load_bytes(compilation *c, ws_bytes image)
{
    return succeeded(
        c->is_component
            ? ws_wt.wasmtime_component_deserialize(c->engine, image.data, image.len, &c->component)
            : ws_wt.wasmtime_module_deserialize(c->engine, image.data, image.len, &c->module));
}

/* Wasmtime itself refuses code made for another processor or with other settings. */
static bool from_cache(compilation *c, ws_cache_key key)
{
    ws_cache_entry entry;
    if (!ws_cache_get(SHELF, key, &entry))
        return false;
    /* The file system may forbid running its files. */
    bool found = load_file(c, entry.path) || load_bytes(c, entry.bytes);
    if (found && c->is_component)
        c->image = ws_image_in_memory(entry.bytes);
    ws_cache_close(&entry);
    return found;
}

/* `key` is NULL for what is not worth caching. */
static void keep_component(compilation *c, const ws_cache_key *key)
{
    wasm_byte_vec_t copy;
    if (!succeeded(ws_wt.wasmtime_component_serialize(c->component, &copy)))
        return;
    ws_bytes bytes = {(const uint8_t *)copy.data, copy.size};
    if (key)
        ws_cache_put(SHELF, *key, bytes);
    c->image = ws_image_in_memory(bytes);
    ws_wt.wasm_byte_vec_delete(&copy);
}

static bool compile_anew(compilation *c, ws_bytes bytes, ws_error *err)
{
    wasmtime_error_t *error =
        c->is_component
            ? ws_wt.wasmtime_component_new(c->engine, bytes.data, bytes.len, &c->component)
            : ws_wt.wasmtime_module_new(c->engine, bytes.data, bytes.len, &c->module);
    return !error || ws_wasmtime_fail(error, err) ||
           ws_fail_in(err, "the engine cannot compile it");
}

static ws_cache_key key_of(const compilation *c, ws_bytes bytes)
{
    ws_cache_key key = {0};
    ws_cache_mix_text(&key, WS_VERSION " " WASMTIME_VERSION);
    if (c->is_baseline)
        ws_cache_mix_text(&key, "baseline");
    ws_cache_mix(&key, bytes);
    return key;
}

bool ws_compile_is_kept(ws_bytes bytes)
{
    return bytes.len >= SMALLEST_CACHED;
}

bool ws_compile_can_keep(void)
{
    char *dir = ws_cache_dir(SHELF, &(ws_error){0});
    bool writable = dir && access(dir, W_OK | X_OK) == 0;
    free(dir);
    return writable;
}

static bool compile(compilation *c, ws_bytes bytes, ws_error *err)
{
    bool cached = ws_compile_is_kept(bytes);
    ws_cache_key key = key_of(c, bytes);
    if (cached && from_cache(c, key))
        return true;
    if (!compile_anew(c, bytes, err))
        return false;
    /* To serialise a module would only copy its image. */
    if (c->is_component)
        keep_component(c, cached ? &key : NULL);
    else if (cached)
        ws_cache_put(SHELF, key, ws_compiled_image(c->module));
    return true;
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

/* Our own account of a failure is clearer than the engine's. Returns false if we have one. */
static bool check_bodies(const ws_module *module, ws_error *err)
{
    ws_error ours;
    bool ok = ws_module_each_body(module, refuse_legacy_exceptions, NULL, &ours);
    if (!ok)
        *err = ours;
    return ok;
}

wasmtime_module_t *ws_compile(wasm_engine_t *engine, const ws_module *module, ws_error *err)
{
    compilation c = {engine};
    if (!compile(&c, module->bytes, err))
        check_bodies(module, err);
    return c.module;
}

wasmtime_module_t *ws_compile_recall(wasm_engine_t *engine, ws_bytes bytes)
{
    compilation c = {engine};
    from_cache(&c, key_of(&c, bytes));
    return c.module;
}

wasmtime_module_t *ws_compile_baseline(wasm_engine_t *engine, ws_bytes bytes, bool *is_new)
{
    compilation c = {engine, .is_baseline = true};
    *is_new = !from_cache(&c, key_of(&c, bytes)) && compile_anew(&c, bytes, &(ws_error){0});
    return c.module;
}

void ws_compile_keep_baseline(const wasmtime_module_t *compiled, ws_bytes bytes)
{
    if (ws_compile_is_kept(bytes))
        ws_cache_put(SHELF, key_of(&(compilation){.is_baseline = true}, bytes),
                     ws_compiled_image(compiled));
}

ws_bytes ws_compiled_image(const wasmtime_module_t *module)
{
    void *begin, *end;
    ws_wt.wasmtime_module_image_range(module, &begin, &end);
    return (ws_bytes){begin, (size_t)((uint8_t *)end - (uint8_t *)begin)};
}

/* The offsets in an error must be those of the user's file. */
static void explain_failure(compilation *c, ws_bytes bytes, const ws_component *original,
                            ws_error *err)
{
    WS_EACH (part, &original->parts) {
        if (!check_bodies(part->module, err)) {
            ws_part_fail(part, err);
            return;
        }
    }
    if (bytes.data != original->bytes.data && compile_anew(c, original->bytes, err)) {
        ws_wt.wasmtime_component_delete(c->component);
        ws_fail_in(err, "once it is instrumented");
    }
}

wasmtime_component_t *ws_compile_component(wasm_engine_t *engine, ws_bytes bytes,
                                           const ws_component *original, ws_bytes *image,
                                           ws_error *err)
{
    compilation c = {engine, true};
    if (!compile(&c, bytes, err)) {
        explain_failure(&c, bytes, original, err);
        return NULL;
    }
    *image = c.image;
    if (image->len)
        return c.component;
    ws_wt.wasmtime_component_delete(c.component);
    ws_fail_as(err, WS_ERROR_SYSTEM,
               "cannot find the component's compiled code in /proc/self/maps");
    return NULL;
}
