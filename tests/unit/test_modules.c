#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "analysis/modules/attach.h"
#include "analysis/modules/modules.h"
#include "base/output.h"

#define BYTES(text) ((ws_bytes){(const uint8_t *)(text), sizeof(text) - 1})
#define HEADER_AND_TYPE \
    "\0asm\1\0\0\0"     \
    "\1\4\1\x60\0\0"
#define ONE_FUNC                     \
    BYTES(HEADER_AND_TYPE "\3\2\1\0" \
                          "\12\5\1\3\0\0\13")
#define TWO_FUNCS                      \
    BYTES(HEADER_AND_TYPE "\3\3\2\0\0" \
                          "\12\7\2\2\0\13\2\0\13")
enum { UNREACHABLE_AT = 23 }; /* in ONE_FUNC */

typedef struct fixture {
    char symbols[32];
    ws_buf file;
    ws_recording *recording;
    ws_modules *modules;
} fixture;

static int set_up(void **state)
{
    fixture *f = *state = ws_alloc(1, sizeof *f);
    strcpy(f->symbols, "/tmp/wasmscope-symbols-XXXXXX");
    ws_put_file_header(&f->file);
    ws_put_module_chunk(&f->file, WS_CHUNK_MODULE, UINT64_C(1) << 32, ONE_FUNC);
    ws_put_module_info(&f->file, UINT64_C(1) << 32, "index.wasm", NULL);
    ws_put_module_chunk(&f->file, WS_CHUNK_MODULE, UINT64_C(2) << 32, TWO_FUNCS);
    ws_put_module_info(&f->file, UINT64_C(2) << 32, "index.wasm", NULL);
    return close(mkstemp(f->symbols));
}

static int tear_down(void **state)
{
    fixture *f = *state;
    unlink(f->symbols);
    ws_modules_free(f->modules);
    ws_recording_close(f->recording);
    ws_buf_free(&f->file);
    free(f);
    return 0;
}

static void write_symbols(fixture *f, ws_bytes contents)
{
    ws_error err;
    assert_true(ws_file_write(f->symbols, contents, 0600, &err));
}

static void open_recording(fixture *f)
{
    ws_error err;
    f->recording = ws_recording_of(ws_buf_bytes(&f->file), "test", &err);
    assert_non_null(f->recording);
    f->modules = ws_modules_new(f->recording);
}

static void symbols_apply_to_the_module_that_they_match(void **state)
{
    fixture *f = *state;
    ws_error err;
    open_recording(f);
    write_symbols(f, BYTES("0:a\n1:b\n2:c\n"));
    assert_false(ws_modules_use_symbols(f->modules, f->symbols, &err));
    assert_non_null(strstr(err.message, "does not match any of the 2 modules"));
    write_symbols(f, BYTES("0:first\n1:second\n"));
    assert_true(ws_modules_use_symbols(f->modules, f->symbols, &err));
    assert_string_equal(ws_symbols_name(ws_modules_get(f->modules, 0)->symbols, 0), "func[0]");
    assert_string_equal(ws_symbols_name(ws_modules_get(f->modules, 1)->symbols, 0), "first");
    assert_string_equal(ws_modules_name(f->modules, 1), "index.wasm#00000002");
}

static void attach(fixture *f, ws_bytes contents)
{
    ws_error err;

    ws_module_debug debug;
    ws_module *module = ws_module_decode(ONE_FUNC, &err);
    write_symbols(f, contents);
    const char *path = f->symbols;
    assert_true(ws_module_debug_open(&debug, module, NULL, &(ws_text_vec){&path, 1}, &err));
    ws_module_debug_put(&debug, UINT64_C(1) << 32, &f->file);
    ws_module_debug_close(&debug);
    ws_module_free(module);

    unlink(f->symbols);
}

static void attached_files_place_a_trap_after_they_are_gone(void **state)
{
    fixture *f = *state;
    attach(f, BYTES("0:fail\n"));
    attach(f, BYTES("{\"sources\": [\"/src/a.c\"], \"mappings\": \"uBAIA\"}"));
    open_recording(f);
    const ws_recorded_frame recorded[] = {{0, UNREACHABLE_AT}, {WS_NONE, 1}};
    ws_stack_frames frames = {0};
    ws_modules_trap_frames(f->modules, &(ws_recorded_trap){.frames = recorded, .frame_count = 2},
                           &frames);
    assert_int_equal(frames.len, 1);
    assert_string_equal(frames.items[0].source.function, "fail");
    assert_string_equal(frames.items[0].source.at.file, "/src/a.c");
    assert_int_equal(frames.items[0].source.at.line, 5);
    WS_FREE(&frames);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(symbols_apply_to_the_module_that_they_match, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(attached_files_place_a_trap_after_they_are_gone, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
