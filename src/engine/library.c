#include "engine/library.h"

#include <assert.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "engine/image.h"
#include "os/process.h"

#define LIBRARY "libwasmtime.so"
#define HOW_TO_MEND "set WASMSCOPE_WASMTIME to the libwasmtime.so of Wasmtime " WASMTIME_VERSION

ws_wasmtime ws_wt;

static char *find_library(ws_error *err)
{
    const char *named = getenv("WASMSCOPE_WASMTIME");
    if (named && *named)
        return ws_strdup(named);
    char *path = ws_installed_library(LIBRARY);
    if (!path)
        ws_fail(err, "the engine is not installed: there is no lib/wasmscope/" LIBRARY
                     " beside this program or one level up");
    return path;
}

static bool bind_functions(void *library, ws_error *err)
{
    static const struct {
        const char *name;
        void *slot;
    } functions[] = {
#define WS_WASMTIME(name) {#name, (void *)&ws_wt.name},
#include "engine/library.def"
#undef WS_WASMTIME
    };
    for (size_t i = 0; i < WS_COUNT_OF(functions); i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address)
            return ws_fail(err, "it has no function %s", functions[i].name);
        memcpy(functions[i].slot, (const void *)&address, sizeof address);
    }
    return true;
}

wasmtime_module_t *ws_wasmtime_empty_module(wasm_engine_t *engine, ws_error *err)
{
    static const uint8_t empty[] = {0, 'a', 's', 'm', 1, 0, 0, 0};
    wasmtime_module_t *module = NULL;
    wasmtime_error_t *error = ws_wt.wasmtime_module_new(engine, empty, sizeof empty, &module);
    if (error)
        ws_wasmtime_fail(error, err);
    return module;
}

wasmtime_module_t *ws_wasmtime_text_module(wasm_engine_t *engine, const char *text, ws_error *err)
{
    wasm_byte_vec_t binary;
    wasmtime_module_t *module = NULL;
    wasmtime_error_t *error = ws_wt.wasmtime_wat2wasm(text, strlen(text), &binary);
    if (!error) {
        error = ws_wt.wasmtime_module_new(engine, (uint8_t *)binary.data, binary.size, &module);
        ws_wt.wasm_byte_vec_delete(&binary);
    }
    if (error)
        ws_wasmtime_fail(error, err);
    return module;
}

/* The API has no call for its version, but each compiled module names it. */
static bool check_version(ws_error *err)
{
    wasm_engine_t *engine = ws_wt.wasm_engine_new();
    wasmtime_module_t *module = ws_wasmtime_empty_module(engine, err);
    wasm_byte_vec_t image = {0};
    wasmtime_error_t *error = module ? ws_wt.wasmtime_module_serialize(module, &image) : NULL;
    if (module)
        ws_wt.wasmtime_module_delete(module);
    ws_wt.wasm_engine_delete(engine);
    if (error || !module)
        return error && ws_wasmtime_fail(error, err);
    ws_bytes bytes = {(const uint8_t *)image.data, image.size};
    ws_cursor c = ws_cursor_of(ws_image_section(bytes, ".wasmtime.engine"), 0);
    ws_cursor_u8(&c);
    ws_str version = ws_cursor_name(&c), rest = version, major = {0};
    uint64_t number = 0;
    bool ok = ws_str_split(&rest, '.', &major) && ws_str_to_u64(major, &number) &&
              number == WASMTIME_VERSION_MAJOR;
    if (!ok)
        ws_fail(err, "this is Wasmtime %.*s", WS_STR_ARGS(version));
    ws_wt.wasm_byte_vec_delete(&image);
    return ok;
}

bool ws_wasmtime_load(ws_error *err)
{
    static bool loaded;
    char *path = loaded ? NULL : find_library(err);
    if (!path)
        return loaded || ws_advise(err, HOW_TO_MEND);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        ws_fail(err, "cannot load the engine: %s", dlerror());
    else if (bind_functions(library, err) && check_version(err))
        loaded = true;
    else
        ws_fail_in(err, "cannot use %s as the engine", path);
    free(path);
    return loaded || ws_advise(err, HOW_TO_MEND);
}

static wasm_config_t *new_config(size_t stack_size, wasmtime_memory_creator_t *memories)
{
    wasm_config_t *config = ws_wt.wasm_config_new();
    ws_wt.wasmtime_config_wasm_threads_set(config, true);
    ws_wt.wasmtime_config_shared_memory_set(config, true);
    ws_wt.wasmtime_config_wasm_memory64_set(config, true);
    ws_wt.wasmtime_config_wasm_wide_arithmetic_set(config, true);
    ws_wt.wasmtime_config_wasm_branch_hinting_set(config, true);
    /* Stacks are walked by frame pointer, and registering unwind tables slows every start. */
    ws_wt.wasmtime_config_native_unwind_info_set(config, false);
    ws_wt.wasmtime_config_max_wasm_stack_set(config, stack_size);
    /* Unused, but Wasmtime aborts unless it is the larger. */
    ws_wt.wasmtime_config_async_stack_size_set(config, stack_size + WS_PAGE);
    if (memories) {
        ws_wt.wasmtime_config_host_memory_creator_set(config, memories);
        /* Wasmtime can map a module's data only into memories of its own. */
        ws_wt.wasmtime_config_memory_init_cow_set(config, false);
    }
    return config;
}

wasm_engine_t *ws_wasmtime_engine(size_t stack_size, wasmtime_memory_creator_t *memories)
{
    wasm_config_t *config = new_config(stack_size, memories);
    ws_wt.wasmtime_config_wasm_function_references_set(config, true);
    ws_wt.wasmtime_config_wasm_gc_set(config, true);
    ws_wt.wasmtime_config_wasm_exceptions_set(config, true);
    return ws_wt.wasm_engine_new_with_config(config);
}

wasm_engine_t *ws_wasmtime_baseline_engine(size_t stack_size, wasmtime_memory_creator_t *memories)
{
    wasm_config_t *config = new_config(stack_size, memories);
    ws_wt.wasmtime_config_strategy_set(config, WASMTIME_STRATEGY_WINCH);
    ws_wt.wasmtime_config_wasm_exceptions_set(config, false);
    ws_wt.wasmtime_config_epoch_interruption_set(config, true);
    /* For the trampolines, which Cranelift still makes. */
    ws_wt.wasmtime_config_cranelift_opt_level_set(config, WASMTIME_OPT_LEVEL_NONE);
    return ws_wt.wasm_engine_new_with_config(config);
}

bool ws_wasmtime_fail(wasmtime_error_t *error, ws_error *err)
{
    wasm_name_t message;
    ws_wt.wasmtime_error_message(error, &message);
    ws_buf text = {0};
    ws_str rest = {message.data, message.size}, line;
    while (ws_str_split(&rest, '\n', &line)) {
        line = ws_str_trim(line);
        if (line.len && !ws_str_is(line, "Caused by:"))
            ws_buf_printf(&text, "%s%.*s", text.len ? ": " : "", WS_STR_ARGS(line));
    }
    ws_fail(err, "%s", ws_buf_text(&text));
    ws_buf_free(&text);
    ws_wt.wasm_byte_vec_delete(&message);
    ws_wt.wasmtime_error_delete(error);
    return false;
}

static wasm_valtype_vec_t number_types(ws_types types)
{
    wasm_valtype_vec_t vec;
    ws_wt.wasm_valtype_vec_new_uninitialized(&vec, types.len);
    for (size_t i = 0; i < types.len; i++) {
        assert(types.items[i] >= WS_F64 && types.items[i] <= WS_I32);
        /* Both numberings go i32, i64, f32, f64. */
        vec.data[i] = ws_wt.wasm_valtype_new((wasm_valkind_t)(WS_I32 - types.items[i]));
    }
    return vec;
}

wasmtime_extern_t ws_wasmtime_func(wasmtime_context_t *store, ws_types params, ws_types results,
                                   wasmtime_func_unchecked_callback_t callback, void *context)
{
    wasm_valtype_vec_t in = number_types(params), out = number_types(results);
    wasm_functype_t *type = ws_wt.wasm_functype_new(&in, &out);
    wasmtime_extern_t item = {.kind = WASMTIME_EXTERN_FUNC};
    ws_wt.wasmtime_func_new_unchecked(store, type, callback, context, NULL, &item.of.func);
    ws_wt.wasm_functype_delete(type);
    return item;
}

wasm_trap_t *ws_wasmtime_trap(const char *message)
{
    return ws_wt.wasmtime_trap_new(message, strlen(message));
}

bool ws_wasmtime_memory(wasm_engine_t *engine, wasmtime_context_t *store, ws_limits limits,
                        wasmtime_extern_t *memory, ws_error *err)
{
    enum { PAGE_BITS = 16 };
    wasm_memorytype_t *type = NULL;
    wasmtime_error_t *error = ws_wt.wasmtime_memorytype_new(
        limits.min, limits.has_max, limits.max, limits.is64, limits.shared, PAGE_BITS, &type);
    if (!error) {
        error = limits.shared
                    ? ws_wt.wasmtime_sharedmemory_new(engine, type, &memory->of.sharedmemory)
                    : ws_wt.wasmtime_memory_new(store, type, &memory->of.memory);
        ws_wt.wasm_memorytype_delete(type);
    }
    if (error)
        return ws_wasmtime_fail(error, err) || ws_fail_in(err, "cannot create a memory");
    memory->kind = limits.shared ? WASMTIME_EXTERN_SHAREDMEMORY : WASMTIME_EXTERN_MEMORY;
    return true;
}

uint8_t *ws_wasmtime_memory_data(wasmtime_context_t *store, const wasmtime_extern_t *memory,
                                 size_t *size)
{
    if (memory->kind == WASMTIME_EXTERN_SHAREDMEMORY) {
        *size = ws_wt.wasmtime_sharedmemory_data_size(memory->of.sharedmemory);
        return ws_wt.wasmtime_sharedmemory_data(memory->of.sharedmemory);
    }
    *size = ws_wt.wasmtime_memory_data_size(store, &memory->of.memory);
    return ws_wt.wasmtime_memory_data(store, &memory->of.memory);
}

bool ws_wasmtime_caller_memory(wasmtime_caller_t *caller, wasmtime_extern_t *memory)
{
    return ws_wt.wasmtime_caller_export_get(caller, "memory", strlen("memory"), memory) &&
           (memory->kind == WASMTIME_EXTERN_MEMORY || memory->kind == WASMTIME_EXTERN_SHAREDMEMORY);
}

bool ws_wasmtime_export(wasmtime_context_t *store, const wasmtime_instance_t *instance,
                        const char *name, wasmtime_func_t *func)
{
    wasmtime_extern_t item;
    if (!ws_wt.wasmtime_instance_export_get(store, instance, name, strlen(name), &item))
        return false;
    bool found = item.kind == WASMTIME_EXTERN_FUNC;
    if (found)
        *func = item.of.func;
    ws_wt.wasmtime_extern_delete(&item);
    return found;
}
