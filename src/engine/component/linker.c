#include "engine/component/linker.h"

#include <string.h>

enum { MISSING_LISTED = 6 };

static bool is_supplied(ws_str import)
{
    static const char *const packages[] = {"wasi:cli/", "wasi:clocks/", "wasi:filesystem/",
                                           "wasi:io/",  "wasi:random/", "wasi:sockets/",
                                           "wasi:http/"};
    bool known = false;
    for (size_t i = 0; i < WS_COUNT_OF(packages); i++)
        known |= ws_str_starts(import, packages[i]);
    return known && ws_str_glob(ws_str_of("*@0.2.*"), import) &&
           !ws_str_glob(ws_str_of("*@0.2.*-*"), import);
}

bool ws_component_imports_check(const ws_component *component, ws_error *err)
{
    ws_buf list = {0};
    size_t missing = 0;
    bool later_wasi = false;
    WS_EACH (import, &component->imports) {
        if (is_supplied(*import))
            continue;
        later_wasi |= ws_str_glob(ws_str_of("wasi:*@0.3*"), *import);
        if (missing++ < MISSING_LISTED)
            ws_buf_printf(&list, "%s%.*s", list.len ? ", " : "", (int)WS_MIN(import->len, 80),
                          import->data);
    }
    if (missing > MISSING_LISTED)
        ws_buf_printf(&list, " and %zu more", missing - MISSING_LISTED);
    if (missing) {
        ws_fail_as(err, WS_ERROR_UNSUPPORTED,
                   "it imports %s%s, and the embedded engine has WASI 0.2 only", ws_buf_text(&list),
                   later_wasi ? " of WASI 0.3" : "");
        ws_advise(err, later_wasi ? "build it for WASI 0.2 (wasm32-wasip2)"
                                  : "compose it with a component that provides them (wac plug), or "
                                    "convert it with `jco transpile` and watch: -- node app.js");
    }
    ws_buf_free(&list);
    return !missing;
}

static wasmtime_error_t *deny_request(void *context, wasmtime_context_t *store,
                                      const wasmtime_component_func_type_t *type,
                                      wasmtime_component_val_t *args, size_t arg_count,
                                      wasmtime_component_val_t *results, size_t result_count)
{
    (void)context, (void)store, (void)type, (void)args, (void)arg_count;
    static const char denied[] = "HTTP-request-denied";
    wasmtime_component_val_t code = {.kind = WASMTIME_COMPONENT_VARIANT};
    code.of.variant.discriminant = (wasm_name_t){strlen(denied), (char *)denied};
    wasmtime_component_val_t failure = {WASMTIME_COMPONENT_RESULT, .of.result = {false, &code}};
    if (result_count)
        ws_wt.wasmtime_component_val_clone(&failure, results);
    return NULL;
}

/* Wasmtime denies all of wasi:sockets, and its C API has no way to allow them. Its wasi:http is
 * always open. An interface under the very name that the component imports takes the place of
 * Wasmtime's. */
static wasmtime_error_t *deny_http(wasmtime_component_linker_t *linker, ws_str import)
{
    ws_wt.wasmtime_component_linker_allow_shadowing(linker, true);
    wasmtime_component_linker_instance_t *root = ws_wt.wasmtime_component_linker_root(linker),
                                         *handler;
    wasmtime_error_t *error = ws_wt.wasmtime_component_linker_instance_add_instance(
        root, import.data, import.len, &handler);
    if (!error) {
        error = ws_wt.wasmtime_component_linker_instance_add_func(
            handler, "handle", strlen("handle"), deny_request, NULL, NULL);
        ws_wt.wasmtime_component_linker_instance_delete(handler);
    }
    ws_wt.wasmtime_component_linker_instance_delete(root);
    return error;
}

wasmtime_component_linker_t *ws_component_linker(const ws_program *program, ws_error *err)
{
    wasmtime_component_linker_t *linker = ws_wt.wasmtime_component_linker_new(program->wasmtime);
    wasmtime_error_t *error = ws_wt.wasmtime_component_linker_add_wasip2(linker);
    ws_wt.wasmtime_context_set_wasi_http(program->store);
    if (!error)
        error = ws_wt.wasmtime_component_linker_add_wasi_http(linker);
    WS_EACH (import, &program->options.component->imports) {
        if (!error && !program->options.network &&
            ws_str_starts(*import, "wasi:http/outgoing-handler@"))
            error = deny_http(linker, *import);
    }
    if (!error)
        return linker;
    ws_wt.wasmtime_component_linker_delete(linker);
    ws_wasmtime_fail(error, err);
    return NULL;
}
