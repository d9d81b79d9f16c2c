#include "engine/env_imports.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "os/clock.h"

enum { TRACE_VALUES = 5 };

/* A string is UTF-16, behind its length in bytes. */
static void put_string(ws_buf *out, wasmtime_caller_t *caller, wasmtime_val_raw_t pointer)
{
    uint32_t address = (uint32_t)pointer.i32, length = 0;
    wasmtime_extern_t memory = {0};
    const uint8_t *data = NULL;
    size_t size = 0;
    if (ws_wasmtime_caller_memory(caller, &memory))
        data = ws_wasmtime_memory_data(ws_wt.wasmtime_caller_context(caller), &memory, &size);
    if (data && address >= sizeof length && address <= size) {
        memcpy(&length, data + address - sizeof length, sizeof length);
        ws_buf_put_utf16(out, (ws_bytes){data + address, WS_MIN(length, size - address)});
    } else {
        ws_buf_put_text(out, address ? "(unreadable)" : "null");
    }
    ws_wt.wasmtime_extern_delete(&memory);
}

static wasm_trap_t *print_line(int fd, ws_buf *line)
{
    ws_buf_put_u8(line, '\n');
    ws_write_all(fd, line->data, line->len);
    ws_buf_free(line);
    return NULL;
}

/* (message, file, line, column) */
static wasm_trap_t *env_abort(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                              size_t count)
{
    (void)context, (void)count;
    ws_buf text = {0}, shown = {0};
    ws_buf_put_text(&text, "abort");
    if (values[0].i32) {
        ws_buf_put_text(&text, ": ");
        put_string(&text, caller, values[0]);
    }
    if (values[1].i32) {
        ws_buf_put_text(&text, " in ");
        put_string(&text, caller, values[1]);
        ws_buf_printf(&text, "(%d:%d)", values[2].i32, values[3].i32);
    }
    ws_buf_put_printable(&shown, (ws_str){(const char *)text.data, text.len});
    wasm_trap_t *trap = ws_wasmtime_trap(ws_buf_text(&shown));
    ws_buf_free(&text);
    ws_buf_free(&shown);
    return trap;
}

/* (message, how many of the numbers count, five numbers) */
static wasm_trap_t *env_trace(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                              size_t count)
{
    (void)context, (void)count;
    ws_buf line = {0};
    ws_buf_put_text(&line, "trace: ");
    put_string(&line, caller, values[0]);
    for (int i = 0; i < WS_MIN(values[1].i32, TRACE_VALUES); i++)
        ws_buf_printf(&line, "%s %.16g", i ? "," : "", values[2 + i].f64);
    return print_line(STDERR_FILENO, &line);
}

static wasm_trap_t *env_log(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                            size_t count)
{
    (void)context, (void)count;
    ws_buf line = {0};
    put_string(&line, caller, values[0]);
    return print_line(STDOUT_FILENO, &line);
}

static wasm_trap_t *env_seed(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                             size_t count)
{
    (void)context, (void)caller, (void)count;
    values[0].f64 = (double)ws_now();
    return NULL;
}

wasmtime_func_unchecked_callback_t ws_env_import(const ws_module *module, const ws_import *import)
{
    if (import->kind != WS_FUNC || !ws_str_is(import->module, "env"))
        return NULL;
    const struct {
        const char *name;
        ws_types params, results;
        wasmtime_func_unchecked_callback_t callback;
    } known[] = {
        {"abort", WS_TYPES(WS_I32, WS_I32, WS_I32, WS_I32), WS_NO_TYPES, env_abort},
        {"trace", WS_TYPES(WS_I32, WS_I32, WS_F64, WS_F64, WS_F64, WS_F64, WS_F64), WS_NO_TYPES,
         env_trace},
        {"console.log", WS_TYPES(WS_I32), WS_NO_TYPES, env_log},
        {"seed", WS_NO_TYPES, WS_TYPES(WS_F64), env_seed},
    };
    const ws_type_def *type = ws_func_type(module, import->index);
    for (size_t i = 0; i < WS_COUNT_OF(known); i++) {
        if (ws_str_is(import->name, known[i].name) &&
            ws_types_equal(type->params, known[i].params) &&
            ws_types_equal(type->results, known[i].results))
            return known[i].callback;
    }
    return NULL;
}
