#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cursor.h"
#include "base/json.h"
#include "base/map.h"
#include "os/parallel.h"

static ws_cursor cursor_on(const char *bytes, size_t len)
{
    return ws_cursor_of((ws_bytes){(const uint8_t *)bytes, len}, 100);
}

static void lebs_read_back_at_every_boundary(void **state)
{
    (void)state;
    for (unsigned bit = 0; bit < 64; bit++) {
        for (uint64_t value = (UINT64_C(1) << bit) - 1; value <= UINT64_C(1) << bit; value++) {
            ws_buf buf = {0};
            ws_buf_put_uleb(&buf, value);
            ws_buf_put_sleb(&buf, (int64_t)value);
            ws_buf_put_sleb(&buf, (int64_t)~value);
            ws_cursor c = ws_cursor_of(ws_buf_bytes(&buf), 0);
            assert_int_equal(ws_cursor_uleb(&c), value);
            assert_int_equal(ws_cursor_sleb(&c), value);
            assert_int_equal(ws_cursor_sleb(&c), ~value);
            assert_null(c.error);
            assert_int_equal(ws_cursor_left(&c), 0);
            ws_buf_free(&buf);
        }
    }
}

static void a_cursor_keeps_its_first_error_and_offset(void **state)
{
    (void)state;
    ws_cursor c = cursor_on("\x01\x80", 2);
    assert_int_equal(ws_cursor_uleb32(&c), 1);
    assert_int_equal(ws_cursor_uleb32(&c), 0);
    ws_cursor_fail(&c, "later");
    assert_string_equal(c.error, "unexpected end of input");
    assert_int_equal(c.error_at, 102);

    c = cursor_on("\xff\xff\xff\xff\x1f", 5);
    ws_cursor_uleb32(&c);
    assert_string_equal(c.error, "integer too large");
    c = cursor_on("\x05\x00", 2);
    assert_int_equal(ws_cursor_count(&c), 0);
    assert_non_null(c.error);
}

static void a_map_agrees_with_an_array_through_removals(void **state)
{
    (void)state;
    enum { KEYS = 500 };
    uint64_t expected[KEYS] = {0}, seed = 1;
    ws_map map = {0};
    for (uint64_t round = 1; round < 50000; round++) {
        seed = seed * 6364136223846793005U + 1;
        uint64_t key = (seed >> 33) % KEYS;
        const uint64_t *found = ws_map_find(&map, key << 40);
        assert_int_equal(found ? *found : 0, expected[key]);
        expected[key] = seed >> 63 ? round : 0;
        if (expected[key])
            *ws_map_at(&map, key << 40, NULL) = round;
        else
            assert_int_equal(ws_map_remove(&map, key << 40), found != NULL);
    }
    ws_map_free(&map);
}

static void text_from_a_module_cannot_steer_a_terminal_or_a_page(void **state)
{
    (void)state;
    const char *hostile = "a\x1b[2J\n\xc2\x9b\xff</script>\xc3\xa9";
    ws_buf buf = {0};
    ws_buf_put_printable(&buf, ws_str_of(hostile));
    assert_string_equal(ws_buf_text(&buf), "a\\x1b[2J\\x0a\\u{009b}\\xff</script>\xc3\xa9");
    buf.len = 0;
    ws_json_text(&(ws_json){.out = &buf}, NULL, hostile);
    assert_string_equal(ws_buf_text(&buf),
                        "\"a\\u001b[2J\\n\\u009b\\ufffd\\u003c/script>\xc3\xa9\"");
    ws_buf_free(&buf);
}

static void json_integers_become_strings_where_a_double_would_round(void **state)
{
    (void)state;
    ws_buf buf = {0};
    ws_json json = {.out = &buf};
    ws_json_array(&json, NULL);
    ws_json_exact(&json, NULL, -9007199254740991);
    ws_json_exact(&json, NULL, 9007199254740993);
    ws_json_i64(&json, NULL, INT64_MIN);
    ws_json_double(&json, NULL, 0.1);
    ws_json_array_end(&json);
    assert_string_equal(ws_buf_text(&buf),
                        "[-9007199254740991,\"9007199254740993\",-9223372036854775808,0.1]");
    ws_buf_free(&buf);
}

static void text_files_may_have_a_bom_crlf_and_comments(void **state)
{
    (void)state;
    ws_str rest = ws_str_of("\xef\xbb\xbf# note\r\n\r\n  first \r\nlast"), line;
    size_t number = 0;
    assert_true(ws_str_next_line(&rest, &line, &number) && ws_str_is(line, "first"));
    assert_int_equal(number, 3);
    assert_true(ws_str_next_line(&rest, &line, &number) && ws_str_is(line, "last"));
    assert_false(ws_str_next_line(&rest, &line, &number));
}

static void sizes_take_units_and_refuse_overflow(void **state)
{
    (void)state;
    uint64_t bytes = 0;
    assert_true(ws_str_to_size(ws_str_of("64 MiB"), &bytes));
    assert_int_equal(bytes, 64 << 20);
    assert_true(ws_str_to_size(ws_str_of("0x1b"), &bytes));
    assert_int_equal(bytes, 27);
    const char *const bad[] = {"", "M", "-1", "1.5G", "18446744073709551616", "17179869184G"};
    for (size_t i = 0; i < WS_COUNT_OF(bad); i++)
        assert_false(ws_str_to_size(ws_str_of(bad[i]), &bytes));
}

static void globs_backtrack_and_leave_brackets_alone(void **state)
{
    (void)state;
    assert_true(ws_str_glob(ws_str_of("*a?c*d"), ws_str_of("abxabcabcd")));
    assert_true(ws_str_glob(ws_str_of("func[1*]"), ws_str_of("func[12]")));
    assert_false(ws_str_glob(ws_str_of("a*b"), ws_str_of("abc")));
}

static void tally(void *counts, size_t item, size_t worker)
{
    ((int *)counts)[item] += worker < WS_MAX_WORKERS;
}

static void each_parallel_job_runs_once(void **state)
{
    (void)state;
    int counts[1000] = {0};
    ws_parallel(WS_COUNT_OF(counts), tally, counts);
    for (size_t i = 0; i < WS_COUNT_OF(counts); i++)
        assert_int_equal(counts[i], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lebs_read_back_at_every_boundary),
        cmocka_unit_test(a_cursor_keeps_its_first_error_and_offset),
        cmocka_unit_test(a_map_agrees_with_an_array_through_removals),
        cmocka_unit_test(text_from_a_module_cannot_steer_a_terminal_or_a_page),
        cmocka_unit_test(json_integers_become_strings_where_a_double_would_round),
        cmocka_unit_test(text_files_may_have_a_bom_crlf_and_comments),
        cmocka_unit_test(sizes_take_units_and_refuse_overflow),
        cmocka_unit_test(globs_backtrack_and_leave_brackets_alone),
        cmocka_unit_test(each_parallel_job_runs_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
