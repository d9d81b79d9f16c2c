/* The WASI table, and the ranges that the WASI layer reports from a run in the embedded engine. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "engine/engine.h"
#include "engine/library.h"
#include "probes/wasi_layer.h"

/* Each hook appends (its letter, address, length) to a stream, as three u64. */
enum { ROW_SIZE = 24 };

static uint32_t add_hook(ws_probe *probe, uint32_t entry, char letter)
{
    const uint32_t cursor = entry + offsetof(ws_region, end);
    uint32_t type = ws_add_type(probe->rw, WS_TYPES(WS_I64, WS_I64, WS_I32), WS_NO_TYPES);
    uint32_t func = ws_add_func(probe->rw, type, "hook");
    ws_emitter *e = ws_begin_func(probe->rw, func);
    uint32_t at = ws_emit_local(e, WS_I32);
    ws_emit_i32(e, cursor);
    ws_emit_mem(e, WS_OP_I32_LOAD, probe->memory, 0);
    ws_emit_tee(e, at);
    ws_emit_i64(e, (uint64_t)letter);
    ws_emit_mem(e, WS_OP_I64_STORE, probe->memory, 0);
    for (uint32_t param = 0; param < 2; param++) {
        ws_emit_get(e, at);
        ws_emit_get(e, param);
        ws_emit_mem(e, WS_OP_I64_STORE, probe->memory, 8 + 8 * param);
    }
    ws_emit_i32(e, cursor);
    ws_emit_get(e, at);
    ws_emit_op_i32(e, WS_OP_I32_ADD, ROW_SIZE);
    ws_emit_mem(e, WS_OP_I32_STORE, probe->memory, 0);
    ws_end_func(e);
    return func;
}

static bool log_ranges(ws_probe *probe, ws_error *err)
{
    uint32_t buffer = ws_probe_reserve(probe, WS_PAGE);
    uint32_t entry = ws_probe_region(probe, 0, WS_REGION_STREAM, buffer, buffer);
    ws_wasi_wrap(probe, &(ws_wasi_hooks){add_hook(probe, entry, 'r'), add_hook(probe, entry, 'm'),
                                         add_hook(probe, entry, 'w')});
    return ws_rewriter_bodies(probe->rw, NULL, NULL, err);
}

static void collect(void *context, ws_origin origin, uint32_t region, uint64_t position,
                    ws_bytes bytes)
{
    (void)origin, (void)region, (void)position;
    ws_buf_put(context, bytes.data, bytes.len);
}

static void run(const ws_instrumented *made, ws_buf *log)
{
    ws_error err;
    ws_module *module = ws_module_decode(ws_buf_bytes(&made->module), &err);
    ws_engine_options options = {.modules = &(ws_engine_module){module, &made->layout},
                                 .module_count = 1,
                                 .args = (char *[]){"name", "x", NULL},
                                 .stack_size = 1 << 20,
                                 .hooks = {.context = log, .stream = collect}};
    ws_engine *engine = ws_engine_new(&options, &err);
    assert_non_null(engine);
    ws_writer *writer = ws_writer_create("test_wasi.wscope", NULL, &err);
    assert_non_null(ws_engine_run(engine, writer, &err));
    ws_engine_free(engine);
    ws_writer_discard(writer);
    ws_module_free(module);
}

/* Memory holds three iovecs at 16: (100, 3), (200, 0) and (300, 9). */
static void expect_ranges(const char *name, const char *arguments, const char *expected)
{
    ws_buf text = {0}, log = {0};
    ws_buf_printf(&text, "(module (func (import \"" WS_WASI_MODULE "\" \"%s\") (param", name);
    for (const char *at = arguments; (at = strchr(at, '.')); at++)
        ws_buf_printf(&text, " %.3s", at - 3);
    ws_buf_printf(&text,
                  ") (result i32)) (memory (export \"memory\") 1) (data (i32.const 16) "
                  "\"d\\00\\00\\00\\03\\00\\00\\00\\c8\\00\\00\\00\\00\\00\\00\\00,\\01\\00\\00"
                  "\\09\") (func (export \"_start\") %s call 0 drop))",
                  arguments);
    ws_error err;
    wasm_byte_vec_t binary;
    assert_true(ws_wasmtime_load(&err));
    assert_null(ws_wt.wasmtime_wat2wasm((const char *)text.data, text.len, &binary));
    ws_module *module = ws_module_decode((ws_bytes){(uint8_t *)binary.data, binary.size}, &err);
    ws_probe_request request = {&(ws_pass){"ranges", NULL, log_ranges}, .shared_memory = true};
    ws_instrumented made;
    assert_true(ws_instrument(module, &request, &made, &err));
    run(&made, &log);

    text.len = 0;
    for (size_t at = 0; at < log.len; at += ROW_SIZE) {
        unsigned long long row[3];
        memcpy(row, log.data + at, sizeof row);
        ws_buf_printf(&text, "%s%c%llu+%llu", at ? " " : "", (char)row[0], row[1], row[2]);
    }
    assert_string_equal(ws_buf_text(&text), expected);
    ws_instrumented_free(&made);
    ws_module_free(module);
    ws_wt.wasm_byte_vec_delete(&binary);
    ws_buf_free(&text);
    ws_buf_free(&log);
}

static void a_read_may_fill_every_buffer_and_writes_what_it_got(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "ab", 2), 2);
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    expect_ranges("fd_read", "i32.const 0 i32.const 16 i32.const 3 i32.const 8",
                  "r16+24 m100+3 m300+9 m8+4 w100+2 w8+4");
}

static void a_call_that_fails_reads_but_writes_nothing(void **state)
{
    (void)state;
    expect_ranges("fd_write", "i32.const 77 i32.const 16 i32.const 3 i32.const 8",
                  "r16+24 r100+3 r300+9 m8+4");
    expect_ranges("path_filestat_get",
                  "i32.const 77 i32.const 0 i32.const 16 i32.const 1 i32.const 64", "r16+1 m64+64");
}

static void an_array_out_of_bounds_is_not_followed(void **state)
{
    (void)state;
    expect_ranges("fd_write", "i32.const 77 i32.const 16 i32.const -1 i32.const 8",
                  "r16+34359738360 m8+4");
}

static void arguments_and_events_have_their_real_sizes(void **state)
{
    (void)state;
    expect_ranges("args_get", "i32.const 64 i32.const 128", "m64+8 m128+7 w64+8 w128+7");
    expect_ranges("poll_oneoff", "i32.const 512 i32.const 1024 i32.const 1 i32.const 8",
                  "r512+48 m1024+32 m8+4 w1024+32 w8+4");
    expect_ranges("random_get", "i32.const 64 i32.const 5", "m64+5 w64+5");
}

static void values_are_printed_by_name(void **state)
{
    (void)state;
    static const struct {
        ws_wasi_kind kind;
        uint64_t value;
        bool unstable;
        const char *text;
    } cases[] = {
        {WS_ARG_ERRNO, 44, false, "ENOENT"},  {WS_ARG_ERRNO, 76, false, "ENOTCAPABLE"},
        {WS_ARG_ERRNO, 77, false, "77"},      {WS_ARG_OFLAGS, 0x19, false, "O_CREAT|O_TRUNC|0x10"},
        {WS_ARG_OFLAGS, 0, false, "0"},       {WS_ARG_WHENCE, 0, false, "SEEK_SET"},
        {WS_ARG_WHENCE, 0, true, "SEEK_CUR"}, {WS_ARG_FD, UINT32_MAX, false, "-1"},
    };
    for (size_t i = 0; i < WS_COUNT_OF(cases); i++) {
        ws_buf text = {0};
        ws_wasi_print(&text, cases[i].kind, cases[i].value, cases[i].unstable);
        assert_string_equal(ws_buf_text(&text), cases[i].text);
        ws_buf_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_may_fill_every_buffer_and_writes_what_it_got),
        cmocka_unit_test(a_call_that_fails_reads_but_writes_nothing),
        cmocka_unit_test(an_array_out_of_bounds_is_not_followed),
        cmocka_unit_test(arguments_and_events_have_their_real_sizes),
        cmocka_unit_test(values_are_printed_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
