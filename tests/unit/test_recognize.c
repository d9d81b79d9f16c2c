/* Each stage of recognition, on small modules. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "engine/library.h"
#include "engine/scratch.h"
#include "recognize/recognize.h"
#include "recognize/toolchain.h"

/* An allocator in pieces, so that a test can replace one. Function 0 allocates, and 1 frees. It
 * keeps one list of freed blocks, at 2048, and each block's size 8 bytes before it. */
#define MEMORY "(memory 1)"
#define GROW                                    \
    "(if (i32.eqz (i32.load (i32.const 2052)))" \
    "  (then (i32.store (i32.const 2052) (i32.shl (memory.grow (i32.const 64)) (i32.const 16)))))"
#define ALLOC_WITH(prelude)                                                                   \
    "(func $alloc (param $size i32) (result i32) (local $at i32)" prelude                     \
    "  (local.set $size (i32.and (i32.add (local.get $size) (i32.const 15)) (i32.const -8)))" \
    "  (if (local.tee $at (i32.load (i32.const 2048))) (then"                                 \
    "    (if (i32.eq (i32.load (local.get $at)) (local.get $size)) (then"                     \
    "      (i32.store (i32.const 2048) (i32.load offset=4 (local.get $at)))"                  \
    "      (return (i32.add (local.get $at) (i32.const 8)))))))"                              \
    "  (i32.store (local.tee $at (i32.load (i32.const 2052))) (local.get $size))"             \
    "  (i32.store (i32.const 2052) (i32.add (local.get $at) (local.get $size)))"              \
    "  (i32.add (local.get $at) (i32.const 8)))"
#define ALLOC ALLOC_WITH(GROW)
#define FREE_BODY                                                    \
    "(local.set 0 (i32.sub (local.get 0) (i32.const 8)))"            \
    "(i32.store offset=4 (local.get 0) (i32.load (i32.const 2048)))" \
    "(i32.store (i32.const 2048) (local.get 0))"
#define FREE "(func $free (param i32)" FREE_BODY ")"
#define USER "(func (export \"run\") (param i32 f32) (call $free (call $alloc (local.get 0))))"

typedef struct subject {
    wasm_byte_vec_t bytes;
    ws_module *module;
    ws_symbols *symbols;
    ws_recognition found;
} subject;

static subject current;

static int forget(void **state)
{
    (void)state;
    if (!current.module)
        return 0;
    ws_recognition_free(&current.found);
    ws_symbols_free(current.symbols);
    ws_module_free(current.module);
    ws_wt.wasm_byte_vec_delete(&current.bytes);
    current = (subject){0};
    return 0;
}

/* The text's names are kept only with `named`. */
static const ws_recognition *recognize(const char *text, bool named)
{
    ws_error err;
    forget(NULL);
    assert_true(ws_wasmtime_load(&err));
    assert_null(ws_wt.wasmtime_wat2wasm(text, strlen(text), &current.bytes));
    char *section = memmem(current.bytes.data, current.bytes.size, "\4name", 5);
    if (section && !named)
        section[1] = 'x';
    current.module =
        ws_module_decode((ws_bytes){(uint8_t *)current.bytes.data, current.bytes.size}, &err);
    assert_non_null(current.module);
    current.symbols = ws_symbols_new(current.module);
    ws_recognize_request request = {current.module, current.symbols, &ws_wasmtime_scratch,
                                    &(ws_text_vec){0}};
    assert_true(ws_recognize(&current.found, &request, &err));
    return &current.found;
}

/* Each entry as its index and its parameters, such as "0:s 1:p". */
static void expect_entries(const char *text, const char *expected)
{
    ws_buf listed = {0};
    const ws_recognition *found = recognize(text, false);
    WS_EACH (entry, &found->families[0].entries)
        ws_buf_printf(&listed, "%s%u:%s", listed.len ? " " : "", entry->func, entry->params);
    assert_string_equal(ws_buf_text(&listed), expected);
    ws_buf_free(&listed);
}

static void facts_list_statics_and_tell_calls_that_return(void **state)
{
    (void)state;
    const ws_facts *facts =
        &recognize("(module (memory 1) (func $fail (param i32)) (func $method (param i32) (call "
                   "$inner (local.get 0)))"
                   "(func $inner (param i32) (drop (i32.load offset=3000 (local.get 0))))"
                   "(func (param i32) (i32.store (i32.const 2048) (local.get 0))"
                   "  (i32.store (i32.const 2052) (i32.const 7)) (call $method (i32.const 4096))"
                   "  (call $fail (local.get 0)) unreachable))",
                   false)
             ->facts;
    const ws_func_facts *f = &facts->funcs[3];
    assert_int_equal(f->callees.len, 2);
    assert_true(f->returning.len == 1 && f->returning.items[0] == 1);
    assert_true(f->stores.len == 2 && f->variables.len == 1 && f->variables.items[0] == 2048);
    assert_int_equal(facts->funcs[2].self, 4096);
    assert_true(ws_set_has(&facts->funcs[2].loads, WS_STATIC_ARRAY | 3000));
}

static void the_map_has_the_stack_and_the_constants(void **state)
{
    (void)state;
    const char *text =
        "(module (memory 2) (global $__stack_pointer (mut i32) (i32.const 67584))"
        "(data $.rodata (i32.const 1024) \"constant\") (data $.data (i32.const 1040) \"x\"))";
    ws_memory_map map = recognize(text, true)->map;
    assert_true(map.null_end == 1024 && map.stack_low == 2048 && map.stack_top == 67584);
    assert_true(map.constants_start == 1024 && map.constants_end == 1032);
    assert_int_equal(recognize(text, false)->map.constants_end, 0);
}

static void an_unnamed_allocator_is_found_and_padded(void **state)
{
    (void)state;
    expect_entries("(module" MEMORY ALLOC FREE USER ")", "0:s 1:p");
    const ws_family *family = &current.found.families[0];
    assert_true(family->tried && family->treatment.red_zone > 0);
    assert_true(ws_set_has(&family->state, 2048) && ws_set_has(&family->state, 2052));
}

static void a_parameter_is_a_size_only_if_the_free_needs_it(void **state)
{
    (void)state;
    expect_entries("(module" MEMORY ALLOC "(func $free (export \"f\") (param i32 i32)" FREE_BODY
                   "))",
                   "0:s 1:p_");
    expect_entries("(module" MEMORY ALLOC "(func $free (export \"f\") (param i32 i32)" FREE_BODY
                   "(i32.store (local.get 0)"
                   "  (i32.and (i32.add (local.get 1) (i32.const 15)) (i32.const -8)))))",
                   "0:s 1:po");
}

static void what_never_reuses_a_block_is_no_allocator(void **state)
{
    (void)state;
    expect_entries("(module" MEMORY ALLOC
                   "(func $free (param i32) (i32.store (i32.const 2048) (i32.const 0)))" USER ")",
                   "");
}

static void what_counts_in_larger_units_is_no_allocator(void **state)
{
    (void)state;
    expect_entries("(module" MEMORY ALLOC_WITH(
                       GROW "(local.set $size (i32.shl (local.get $size) (i32.const 2)))") FREE USER
                   ")",
                   "");
}

static void a_trial_that_loops_traps_or_recurses_ends(void **state)
{
    (void)state;
    expect_entries(
        "(module" MEMORY ALLOC_WITH(GROW "(loop (br_if 0 (local.get $size)))") FREE USER ")", "");
    expect_entries("(module" MEMORY ALLOC_WITH(GROW "(if (local.get $size) (then unreachable))")
                       FREE USER ")",
                   "");
    expect_entries("(module" MEMORY ALLOC_WITH(GROW "(drop (call $alloc (local.get $size)))")
                       FREE USER ")",
                   "");
}

static void the_constructors_run_first(void **state)
{
    (void)state;
    expect_entries(
        "(module" MEMORY ALLOC_WITH("(drop (memory.size))") FREE USER
        "(func (export \"a\") (i32.store (i32.const 2052) (i32.const 65536)) unreachable))",
        "0:s 1:p");
}

static void a_module_that_needs_javascript_is_tried_without_it(void **state)
{
    (void)state;
    expect_entries("(module (import \"env\" \"memory\" (memory 1 99 shared))"
                   "(import \"env\" \"log\" (func $log (param externref))) (tag $oops)" ALLOC_WITH(
                       "try (call $log (ref.null extern)) catch_all (throw $oops) end" GROW)
                       FREE USER ")",
                   "1:s 2:p");
}

static void a_name_is_believed_unless_the_trial_refutes_it(void **state)
{
    (void)state;
    expect_entries(
        "(module (import \"env\" \"take\" (func $take (param i32) (result i32)))" MEMORY
        "(func (export \"malloc\") (param i32) (result i32) (call $take (local.get 0))))",
        "1:s");
    expect_entries("(module" MEMORY "(func (export \"malloc\") (param i32) (result i32) (i32.add "
                   "(local.get 0) (i32.const 4096))))",
                   "");
}

static void an_inlined_free_is_followed_but_not_put_off(void **state)
{
    (void)state;
    const ws_recognition *found =
        recognize("(module" MEMORY ALLOC FREE USER "(func (export \"drop\") (param i32 f32)"
                  "  (i32.store offset=4 (local.get 0) (i32.load (i32.const 2048)))"
                  "  (i32.store (i32.const 2048) (local.get 0))))",
                  false);
    assert_true(ws_is(found, 3, WS_PART_INLINES));
    assert_true(found->families[0].treatment.flags & WS_FAMILY_FREES_SEEN);
    assert_false(found->families[0].treatment.flags & WS_FAMILY_QUARANTINE);
}

static void other_inlined_code_leaves_the_heap_as_it_is(void **state)
{
    (void)state;
    const ws_recognition *found =
        recognize("(module" MEMORY ALLOC FREE USER "(func (export \"reset\") (param f32)"
                  "  (i32.store (i32.const 2048) (i32.const 0))))",
                  false);
    assert_int_equal(found->families[0].entries.len, 2);
    assert_int_equal(found->families[0].treatment.flags, 0);
}

static void a_collected_heap_is_not_searched(void **state)
{
    (void)state;
    const ws_recognition *found =
        recognize("(module (import \"gojs\" \"debug\" (func))" MEMORY ALLOC FREE USER ")", false);
    assert_string_equal(found->collector, "Go");
    assert_string_equal(ws_toolchain_of(current.module)->name, "Go");
    assert_int_equal(found->families[0].entries.len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_list_statics_and_tell_calls_that_return),
        cmocka_unit_test(the_map_has_the_stack_and_the_constants),
        cmocka_unit_test(an_unnamed_allocator_is_found_and_padded),
        cmocka_unit_test(a_parameter_is_a_size_only_if_the_free_needs_it),
        cmocka_unit_test(what_never_reuses_a_block_is_no_allocator),
        cmocka_unit_test(what_counts_in_larger_units_is_no_allocator),
        cmocka_unit_test(a_trial_that_loops_traps_or_recurses_ends),
        cmocka_unit_test(the_constructors_run_first),
        cmocka_unit_test(a_module_that_needs_javascript_is_tried_without_it),
        cmocka_unit_test(a_name_is_believed_unless_the_trial_refutes_it),
        cmocka_unit_test(an_inlined_free_is_followed_but_not_put_off),
        cmocka_unit_test(other_inlined_code_leaves_the_heap_as_it_is),
        cmocka_unit_test(a_collected_heap_is_not_searched),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
