#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "analysis/samples/tables.h"
#include "sampler/space.h"
#include "symbols/jit.h"

static void feed(ws_jit *jit, const char *text, uint64_t time)
{
    ws_jit_feed(jit, (ws_bytes){(const uint8_t *)text, strlen(text)}, time);
}

static const char *name_at(const ws_jit *jit, uint64_t address, uint64_t time)
{
    uint32_t code = ws_jit_find(jit, address, time);
    return code == WS_NONE ? "none" : jit->codes.items[code].name;
}

static void a_perf_map_may_grow_and_reuse_addresses(void **state)
{
    (void)state;
    ws_jit jit = {0};
    feed(&jit, "1000 9000 big one\nnonsense\nffffffffffffffff 9 wraps\n0x20000 0x1", 10);
    feed(&jit, "0 split\n13f8 10 small\n", 20);
    assert_string_equal(name_at(&jit, 0x1400, 5), "big one");
    assert_string_equal(name_at(&jit, 0x1400, 15), "big one");
    assert_string_equal(name_at(&jit, 0x1400, 25), "small");
    assert_string_equal(name_at(&jit, 0x1408, 25), "big one");
    assert_string_equal(name_at(&jit, 0x2000f, 25), "split");
    assert_string_equal(name_at(&jit, 0x20010, 25), "none");
    assert_int_equal(jit.codes.len, 3);
    ws_jit_free(&jit);
}

static void put_record(ws_buf *out, uint32_t kind, const uint64_t *words, size_t count,
                       const char *text)
{
    ws_buf_put_u32(out, kind);
    ws_buf_put_u32(out, (uint32_t)(16 + 8 * count + strlen(text) + 1));
    ws_buf_put_u64(out, 100 + out->len);
    ws_buf_put(out, words, 8 * count);
    ws_buf_put(out, text, strlen(text) + 1);
}

static ws_buf small_jitdump(void)
{
    ws_buf dump = {0};
    ws_buf_put(&dump, (uint32_t[10]){0x4a695444, 1, 40}, 40);
    put_record(&dump, 2, (uint64_t[]){0x1000, 1, 0x1008, 7}, 4, "a.js");
    put_record(&dump, 0, (uint64_t[]){0, 0x1000, 0x1000, 0x20, 1}, 5, "f");
    put_record(&dump, 1, (uint64_t[]){0, 0x5000, 0x1000, 0x5000, 0x20, 1}, 6, "");
    return dump;
}

static void jitdump_gives_lines_and_moves_a_byte_at_a_time(void **state)
{
    (void)state;
    ws_buf dump = small_jitdump();
    ws_jit jit = {.is_dump = true};
    for (size_t i = 0; i < dump.len; i++)
        ws_jit_feed(&jit, (ws_bytes){dump.data + i, 1}, 0);
    assert_string_equal(name_at(&jit, 0x5010, 999), "f");
    assert_null(ws_jit_line_at(&jit, 0, 0x1004).file);
    assert_string_equal(ws_jit_line_at(&jit, 0, 0x1010).file, "a.js");
    assert_int_equal(ws_jit_line_at(&jit, 0, 0x1010).line, 7);
    ws_jit_free(&jit);
    ws_buf_free(&dump);
}

static void v8_gives_lines_64_bytes_past_their_code(void **state)
{
    (void)state;
    ws_buf dump = {0};
    ws_buf_put(&dump, (uint32_t[10]){0x4a695444, 1, 40, 0, 0xdeadbeef}, 40);
    put_record(&dump, 2, (uint64_t[]){0x1000, 1, 0x1048, 7}, 4, "a.js");
    put_record(&dump, 0, (uint64_t[]){0, 0x1000, 0x1000, 0x20, 1}, 5, "f");
    ws_jit jit = {.is_dump = true};
    ws_jit_feed(&jit, ws_buf_bytes(&dump), 0);
    assert_int_equal(ws_jit_line_at(&jit, 0, 0x1007).line, 0);
    assert_int_equal(ws_jit_line_at(&jit, 0, 0x1008).line, 7);
    ws_jit_free(&jit);
    ws_buf_free(&dump);
}

static void a_damaged_jitdump_never_names_an_address_outside_its_code(void **state)
{
    (void)state;
    ws_buf dump = small_jitdump();
    for (size_t bit = 0; bit < 8 * dump.len; bit++) {
        ws_jit jit = {.is_dump = true};
        dump.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        ws_jit_feed(&jit, ws_buf_bytes(&dump), 0);
        dump.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        uint32_t code = ws_jit_find(&jit, 0x1010, 999);
        if (code != WS_NONE) {
            assert_true(0x1010 - jit.codes.items[code].start < jit.codes.items[code].size);
            ws_jit_line_at(&jit, code, 0x1010);
        }
        ws_jit_free(&jit);
    }
    ws_buf_free(&dump);
}

static void v8_names_lose_their_tier(void **state)
{
    (void)state;
    ws_jit_name name = ws_jit_parse_name(ws_str_of("JS:*get size file:///my app/a.js:3:14"));
    assert_int_equal(name.kind, WS_JIT_SCRIPT);
    assert_true(ws_str_is(name.function, "get size"));
    assert_true(ws_str_is(name.script, "/my app/a.js"));
    assert_int_equal(name.line, 3);
    assert_int_equal(ws_jit_parse_name(ws_str_of("JS:~ node:fs:1:1")).function.len, 0);
    name = ws_jit_parse_name(ws_str_of("JS:a-1-12-liftoff"));
    assert_int_equal(name.kind, WS_JIT_WASM);
    assert_true(ws_str_is(name.function, "a-1"));
    assert_int_equal(name.index, 12);
    assert_int_equal(ws_jit_parse_name(ws_str_of("py::f:a.py")).kind, WS_JIT_OTHER);
    name = ws_jit_parse_name(ws_str_of("JS:wasm-to-js-<anonymous>-none"));
    assert_int_equal(name.kind, WS_JIT_WRAPPER);
    assert_true(ws_str_is(name.function, "[wasm-to-js]"));
    assert_int_equal(ws_jit_parse_name(ws_str_of("Stub:js-to-wasm:i:i")).kind, WS_JIT_WRAPPER);
}

static void a_mapping_splits_the_one_under_it(void **state)
{
    (void)state;
    ws_space space = {0};
    ws_space_add(&space, (ws_mapping){100, 200, 1000, .image = 1});
    ws_space_add(&space, (ws_mapping){120, 150, .image = 2});
    assert_int_equal(ws_space_find(&space, 119)->image, 1);
    assert_int_equal(ws_space_find(&space, 120)->image, 2);
    assert_int_equal(ws_space_find(&space, 150)->offset, 1050);
    assert_null(ws_space_find(&space, 200));
    ws_space_add(&space, (ws_mapping){90, 199, .image = 3});
    assert_int_equal(space.mappings.len, 2);
    ws_space_free(&space);
}

/* Returns whether the tables were taken as whole. */
static bool read_and_check(ws_bytes payload)
{
    ws_buf file = {0};
    ws_error err;
    ws_put_file_header(&file);
    ws_put_chunk(&file, &(ws_chunk_head){.type = WS_CHUNK_SAMPLES}, payload, false);
    ws_recording *recording = ws_recording_of(ws_buf_bytes(&file), "test", &err);
    ws_sample_tables tables = {0};
    ws_sample_tables_read(&tables, recording, 0);
    WS_EACH (named, &tables.places) {
        assert_true(named->place.image < tables.images.len);
        assert_true(named->first_frame + named->frame_count <= tables.frames.len);
    }
    WS_EACH (stack, &tables.stacks) {
        assert_true(stack->place < tables.places.len);
        assert_true(stack->parent == WS_NONE || stack->parent < stack - tables.stacks.items);
    }
    WS_EACH (sample, &tables.samples)
        assert_true(sample->stack < tables.stacks.len);
    bool whole = !tables.stopped;
    ws_sample_tables_free(&tables);
    ws_recording_close(recording);
    ws_buf_free(&file);
    return whole;
}

static void damaged_tables_keep_every_index_in_range(void **state)
{
    (void)state;
    // clang-format off
    uint8_t payload[] = {
        WS_TABLE_IMAGES, 12, WS_IMAGE_FILE, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 'a',
        WS_TABLE_PLACES, 3, 0, 16, 0,
        WS_TABLE_STACKS, 4, 0, 0, 1, 0,
        WS_TABLE_SAMPLES, 5, 1, 1, 5, 1, 9,
        WS_TABLE_NAMES, 7, 0, 16, 1, 1, 'f', 0, 0,
        99, 1, 0,
    };
    // clang-format on
    assert_true(read_and_check((ws_bytes){payload, sizeof payload}));
    size_t refused = 0;
    for (size_t bit = 0; bit < 8 * sizeof payload; bit++) {
        payload[bit / 8] ^= (uint8_t)(1 << bit % 8);
        refused += !read_and_check((ws_bytes){payload, sizeof payload});
        payload[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(refused > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_perf_map_may_grow_and_reuse_addresses),
        cmocka_unit_test(jitdump_gives_lines_and_moves_a_byte_at_a_time),
        cmocka_unit_test(v8_gives_lines_64_bytes_past_their_code),
        cmocka_unit_test(a_damaged_jitdump_never_names_an_address_outside_its_code),
        cmocka_unit_test(v8_names_lose_their_tier),
        cmocka_unit_test(a_mapping_splits_the_one_under_it),
        cmocka_unit_test(damaged_tables_keep_every_index_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
