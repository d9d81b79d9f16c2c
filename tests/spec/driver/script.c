#include "script.h"

#include <string.h>

#include "base/file.h"
#include "values.h"
#include "wasm/legacy_exceptions.h"

typedef struct slot {
    wasmtime_instance_t instance;
    bool instantiated;
    probed *probed; /* NULL if the module runs as it is */
} slot;

typedef struct script {
    const char *dir;
    const spec_pass *pass;
    wasm_engine_t *engine;
    wasmtime_context_t *context;
    wasmtime_linker_t *linker;
    slot *slots; /* one for each command; those of modules are used */
} script;

enum { MAX_VALUES = 1000 };

static json_t *outcome(const char *is, const char *why)
{
    return json_pack("{ss ss*}", "is", is, "why", why);
}

/* Takes the error. Its last line is the cause, and those before it say where. */
static json_t *error_outcome(const char *is, wasmtime_error_t *error)
{
    wasm_name_t message;
    wasmtime_error_message(error, &message);
    ws_str rest = ws_str_trim((ws_str){message.data, message.size}), line = {"", 0};
    while (rest.len)
        ws_str_split(&rest, '\n', &line);
    line = ws_str_trim(line);
    json_t *result = json_pack("{ss ss%}", "is", is, "why", line.data, line.len);
    wasm_name_delete(&message);
    wasmtime_error_delete(error);
    return result;
}

/* Takes the trap. */
static json_t *trap_outcome(const script *s, wasm_trap_t *trap)
{
    wasmtime_exnref_t exception;
    wasmtime_trap_code_t code;
    json_t *result;
    if (wasmtime_context_take_exception(s->context, &exception))
        result = outcome("exception", NULL);
    else if (!wasmtime_trap_code(trap, &code))
        result = outcome("trap", "raised by the host");
    else if (code == WASMTIME_TRAP_CODE_STACK_OVERFLOW)
        result = outcome("exhaustion", NULL);
    else
        result = json_pack("{ss so}", "is", "trap", "why", json_sprintf("trap code %d", code));
    wasm_trap_delete(trap);
    return result;
}

static json_t *instantiate(const script *s, const wasmtime_module_t *module, bool stubs, slot *into)
{
    wasm_trap_t *trap = NULL;
    wasmtime_error_t *error =
        into->probed ? probed_link(into->probed, s->engine, s->context, s->linker) : NULL;
    if (!error && stubs)
        error =
            wasmtime_linker_define_unknown_imports_as_default_values(s->linker, s->context, module);
    if (!error)
        error = wasmtime_linker_instantiate(s->linker, s->context, module, &into->instance, &trap);
    if (!error && !trap && into->probed)
        error = probed_start(into->probed, &into->instance, &trap);
    /* The start function threw. If the exception stayed, a later trap would be taken for it. */
    wasmtime_exnref_t exception;
    if (error && wasmtime_context_take_exception(s->context, &exception)) {
        wasmtime_error_delete(error);
        return outcome("exception", NULL);
    }
    if (error)
        return error_outcome("unlinkable", error);
    if (trap)
        return trap_outcome(s, trap);
    into->instantiated = true;
    return outcome("ok", NULL);
}

/* As the embedded engine runs legacy exceptions. */
static bool compile_translated(const script *s, ws_bytes bytes, wasmtime_module_t **compiled)
{
    ws_error ignored;
    ws_buf translated = {0};
    ws_module *module = ws_module_decode(bytes, &ignored);
    bool ok = module && ws_translate_exceptions(module, &translated, NULL, &ignored);
    wasmtime_error_t *error =
        ok ? wasmtime_module_new(s->engine, translated.data, translated.len, compiled) : NULL;
    if (error)
        wasmtime_error_delete(error);
    ws_module_free(module);
    ws_buf_free(&translated);
    return ok && !error;
}

static json_t *load_bytes(const script *s, const json_t *command, ws_bytes bytes, slot *into)
{
    wasmtime_module_t *module;
    wasmtime_error_t *error = wasmtime_module_new(s->engine, bytes.data, bytes.len, &module);
    if (error && compile_translated(s, bytes, &module)) {
        wasmtime_error_delete(error);
        error = NULL;
    }
    if (error)
        return error_outcome("uncompiled", error);
    json_t *result = json_is_true(json_object_get(command, "instantiate"))
                         ? instantiate(s, module, json_object_get(command, "stubs"), into)
                         : outcome("ok", NULL);
    wasmtime_module_delete(module);
    return result;
}

char *script_module_path(const char *dir, const json_t *entry)
{
    return ws_format("%s/%s", dir, json_string_value(json_object_get(entry, "file")));
}

static json_t *load(const script *s, const json_t *command, size_t index)
{
    char *path = script_module_path(s->dir, command);
    slot *into = &s->slots[index];
    ws_error err;
    ws_file file;
    if (!ws_file_open(&file, path, &err))
        spec_die(&err);
    bool rewrite = s->pass && !json_object_get(command, "host");
    if (rewrite)
        into->probed = probed_create(s->pass, path, index, &err);
    json_t *result =
        load_bytes(s, command, into->probed ? probed_bytes(into->probed) : file.bytes, into);
    if (rewrite && !into->probed)
        json_object_set_new(result, "refused", json_string_nocheck(err.message));
    ws_file_close(&file);
    free(path);
    return result;
}

static json_t *returned(const script *s, const wasmtime_val_t *results, size_t count)
{
    json_t *values = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(values, value_to_json(s->context, &results[i]));
    return json_pack("{ss so}", "is", "ok", "values", values);
}

static json_t *invoke(const script *s, const slot *in, const wasmtime_func_t *func,
                      const json_t *json_args)
{
    static wasmtime_val_t args[MAX_VALUES], results[MAX_VALUES];
    size_t arg_count = WS_MIN(json_array_size(json_args), MAX_VALUES);
    for (size_t i = 0; i < arg_count; i++)
        if (!value_from_json(s->context, json_array_get(json_args, i), &args[i]))
            return outcome("unsupported", "the C API cannot make such an argument");

    wasm_functype_t *type = wasmtime_func_type(s->context, func);
    if (json_is_integer(json_args))
        arg_count = values_from_seed(type, (unsigned)json_integer_value(json_args), args);
    size_t count = wasm_functype_results(type)->size;
    wasm_functype_delete(type);

    wasm_trap_t *trap = NULL;
    wasmtime_error_t *error =
        wasmtime_func_call(s->context, func, args, arg_count, results, count, &trap);
    if (in->probed)
        probed_called(in->probed, trap);
    if (error)
        return error_outcome("unsupported", error);
    return trap ? trap_outcome(s, trap) : returned(s, results, count);
}

static json_t *use_export(const script *s, const slot *in, const json_t *command)
{
    const json_t *field = json_object_get(command, "field");
    wasmtime_extern_t item;
    if (!wasmtime_instance_export_get(s->context, &in->instance, json_string_value(field),
                                      json_string_length(field), &item))
        return outcome("unsupported", "no such export");
    if (item.kind == WASMTIME_EXTERN_FUNC)
        return invoke(s, in, &item.of.func, json_object_get(command, "args"));
    if (item.kind != WASMTIME_EXTERN_GLOBAL)
        return json_pack("{ss so}", "is", "ok", "values", storage_to_json(s->context, &item));
    wasmtime_val_t value;
    wasmtime_global_get(s->context, &item.of.global, &value);
    return returned(s, &value, 1);
}

static json_t *perform(const script *s, const json_t *command, size_t index)
{
    if (json_object_get(command, "file"))
        return load(s, command, index);
    const slot *in = &s->slots[json_integer_value(json_object_get(command, "instance"))];
    if (!in->instantiated)
        return outcome("unsupported", "its module was not instantiated");
    const json_t *as = json_object_get(command, "as");
    if (!as)
        return use_export(s, in, command);
    wasmtime_error_t *error = wasmtime_linker_define_instance(
        s->linker, s->context, json_string_value(as), json_string_length(as), &in->instance);
    return error ? error_outcome("unsupported", error) : outcome("ok", NULL);
}

/* The modules are many and tiny, so the engine is set to compile them as quickly as it can. */
static wasm_engine_t *new_engine(void)
{
    wasm_config_t *config = wasm_config_new();
    wasmtime_config_cranelift_opt_level_set(config, WASMTIME_OPT_LEVEL_NONE);
    wasmtime_config_parallel_compilation_set(config, false);
    wasmtime_config_native_unwind_info_set(config, false);
    wasmtime_config_memory_init_cow_set(config, false);
    wasmtime_config_shared_memory_set(config, true);
    wasmtime_config_wasm_wide_arithmetic_set(config, true);
    return wasm_engine_new_with_config(config);
}

json_t *script_run(const char *dir, const json_t *commands, const spec_pass *pass)
{
    size_t count = json_array_size(commands);
    script s = {.dir = dir, .pass = pass, .engine = new_engine()};
    wasmtime_store_t *store = wasmtime_store_new(s.engine, NULL, NULL);
    s.context = wasmtime_store_context(store);
    s.linker = wasmtime_linker_new(s.engine);
    wasmtime_linker_allow_shadowing(s.linker, true);
    s.slots = ws_alloc(count, sizeof *s.slots);

    json_t *outcomes = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(outcomes, perform(&s, json_array_get(commands, i), i));

    for (size_t i = 0; i < count; i++)
        probed_finish(s.slots[i].probed);
    free(s.slots);
    wasmtime_linker_delete(s.linker);
    wasmtime_store_delete(store);
    wasm_engine_delete(s.engine);
    return outcomes;
}
