/* Totals and trees, against a search through every stack. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "analysis/derived/tree.h"

enum { SAMPLES = 300, DEPTH = 7, START = 1000 };

/* A stack is a string with a letter for each function, outermost first. */
static char stacks[SAMPLES][DEPTH + 1];

static uint32_t next_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

static uint32_t call(ws_profile *profile, uint32_t stack, char letter, uint32_t address)
{
    uint32_t function = ws_profile_function(profile, WS_FUNCTION_NATIVE, (char[]){letter, 0}, NULL);
    uint32_t location = ws_profile_location(profile, function, address);
    ws_profile_set_frames(profile, location, &(ws_source_frame){NULL, {"x.c", address + 1}}, 1);
    return ws_profile_stack(profile, stack, location);
}

/* Sample N has the weight N + 1, at N nanoseconds. */
static bool build_random(ws_analysis *analysis, ws_error *err)
{
    (void)err;
    ws_profile_metric(&analysis->profile, "time", WS_UNIT_TIME);
    uint32_t seed = 1;
    for (uint64_t i = 0; i < SAMPLES; i++) {
        uint32_t stack = WS_NONE;
        for (uint32_t at = 0, depth = 1 + next_random(&seed) % DEPTH; at < depth; at++) {
            stacks[i][at] = (char)('a' + next_random(&seed) % 3);
            stack = call(&analysis->profile, stack, stacks[i][at], next_random(&seed) % 2);
        }
        ws_profile_add(&analysis->profile, (ws_sample){stack, WS_NONE, WS_NONE, START + i},
                       &(uint64_t){i + 1});
    }
    return true;
}

static bool build_deep(ws_analysis *analysis, ws_error *err)
{
    (void)err;
    ws_profile_metric(&analysis->profile, "calls", "calls");
    for (uint32_t i = 0, stack = WS_NONE; i < 100000; i++) {
        stack = call(&analysis->profile, stack, 'a', 0);
        ws_profile_add(&analysis->profile, (ws_sample){stack, WS_NONE, WS_NONE}, &(uint64_t){1});
    }
    return true;
}

static ws_selection select_from(const ws_tool *tool, const ws_read_options *options)
{
    static const uint8_t header[WS_FILE_HEADER_SIZE] = WS_FILE_MAGIC "\1";
    ws_error err;
    ws_recording *recording = ws_recording_of((ws_bytes){header, sizeof header}, "test", &err);
    recording->start_time = START;
    ws_selection selection;
    assert_true(ws_select(&selection, ws_analysis_of(recording, tool, options), &err));
    return selection;
}

static void release(ws_selection *selection)
{
    ws_analysis_close(selection->analysis);
    ws_selection_free(selection);
}

static const ws_tool random_tool = {"random", .analyzer = &(const ws_analyzer){build_random}};

static ws_function_total search(ws_tree_kind kind, const char *run)
{
    ws_function_total found = {0};
    for (size_t i = 0; i < SAMPLES; i++) {
        ws_str stack = ws_str_of(stacks[i]);
        bool ends = ws_str_ends(stack, run), has = strstr(stacks[i], run) != NULL;
        if (kind == WS_TOP_DOWN) {
            has = ws_str_starts(stack, run);
            ends = ws_str_is(stack, run);
        }
        found.self += ends ? i + 1 : 0;
        found.total += (kind == WS_BOTTOM_UP ? ends : has) ? i + 1 : 0;
    }
    return found;
}

static void check_tree(ws_profile *profile, const ws_tree *tree, ws_tree_kind kind)
{
    char(*runs)[DEPTH + 2] = ws_alloc(tree->nodes.len, sizeof *runs);
    bool upwards = kind == WS_BOTTOM_UP || kind == WS_CALLERS;
    for (size_t i = 0; i < tree->nodes.len; i++) {
        const ws_tree_node *node = &tree->nodes.items[i];
        size_t len = strlen(runs[i]), children = 0;
        for (int letter = 'a'; letter <= 'c'; letter++) {
            char run[DEPTH + 2] = {0};
            memcpy(run + upwards, runs[i], len);
            run[upwards ? 0 : len] = (char)letter;
            ws_function_total expected = search(kind, run);
            children += expected.total > 0;
            for (uint32_t at = node->first_child; at < node->first_child + node->child_count;
                 at++) {
                const ws_tree_node *child = &tree->nodes.items[at];
                if (ws_function_name(profile, child->function)[0] != letter)
                    continue;
                assert_int_equal(child->self, expected.self);
                assert_int_equal(child->total, expected.total);
                uint64_t by_line = 0;
                for (uint32_t line = 0; line < child->line_count; line++)
                    by_line += tree->lines.items[child->first_line + line].self;
                assert_int_equal(by_line, expected.self);
                memcpy(runs[at], run, sizeof run);
            }
        }
        assert_int_equal(node->child_count, children);
    }
    free(runs);
}

static void recursion_is_counted_once_in_every_tree(void **state)
{
    (void)state;
    ws_selection selection = select_from(&random_tool, NULL);
    for (ws_tree_kind kind = WS_TOP_DOWN; kind <= WS_CALLERS; kind++) {
        ws_tree tree = ws_tree_of(&selection, (ws_tree_options){kind, 0, SIZE_MAX, SIZE_MAX});
        check_tree(selection.profile, &tree, kind);
        ws_tree_free(&tree);
    }
    ws_function_totals totals = {0};
    ws_total_functions(&selection, &totals);
    assert_int_equal(totals.len, 3);
    WS_EACH (total, &totals) {
        ws_function_total expected =
            search(WS_CALLEES, ws_function_name(selection.profile, total->function));
        assert_int_equal(total->self, expected.self);
        assert_int_equal(total->total, expected.total);
    }
    WS_FREE(&totals);
    release(&selection);
}

static void a_time_range_includes_its_start_and_not_its_end(void **state)
{
    (void)state;
    ws_read_options range = {.from = {true, 10}, .to = {true, 12}};
    ws_selection selection = select_from(&random_tool, &range);
    assert_int_equal(selection.total, 11 + 12);
    release(&selection);
}

static void focus_keeps_the_stacks_that_have_the_function(void **state)
{
    (void)state;
    ws_read_options options = {.focus = "b"};
    ws_selection selection = select_from(&random_tool, &options);
    ws_tree tree = ws_tree_of(&selection, (ws_tree_options){WS_TOP_DOWN, 0, SIZE_MAX, SIZE_MAX});
    assert_int_equal(tree.nodes.items[0].child_count, 1);
    assert_int_equal(tree.nodes.items[1].total, search(WS_CALLEES, "b").total);
    ws_tree_free(&tree);
    release(&selection);
}

static void a_very_deep_stack_needs_no_deep_recursion(void **state)
{
    (void)state;
    static const ws_analyzer analyzer = {build_deep};
    static const ws_tool deep_tool = {"deep", .analyzer = &analyzer};
    ws_selection selection = select_from(&deep_tool, NULL);
    ws_tree tree = ws_tree_of(&selection, (ws_tree_options){WS_TOP_DOWN, 0, SIZE_MAX, SIZE_MAX});
    assert_int_equal(WS_LAST(&tree.nodes).depth, 100000);
    assert_int_equal(tree.nodes.items[1].total, 100000);
    ws_tree_free(&tree);
    release(&selection);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_is_counted_once_in_every_tree),
        cmocka_unit_test(a_time_range_includes_its_start_and_not_its_end),
        cmocka_unit_test(focus_keeps_the_stacks_that_have_the_function),
        cmocka_unit_test(a_very_deep_stack_needs_no_deep_recursion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
