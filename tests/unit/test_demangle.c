#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "symbols/abbreviate.h"
#include "symbols/demangle.h"

static void expect(const char *name, const char *readable)
{
    ws_buf out = {0};
    ws_demangle(&out, ws_str_of(name));
    assert_string_equal(ws_buf_text(&out), readable ? readable : name);
    ws_buf_free(&out);
}

static void mangled_names_become_readable(void **state)
{
    (void)state;
    expect("_ZNK3geo5Point3dotERKS0_", "geo::Point::dot(geo::Point const&) const");
    expect("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    expect("_RNvCs1234_7___rustc12___rust_alloc", "__rustc::__rust_alloc");
    expect("_$LT$T$u20$as$u20$core..any..Any$GT$::type_id::h0123456789abcdef",
           "<T as core::any::Any>::type_id");
    expect("<a::B as c::D>::run::h0123456789abcdef", "<a::B as c::D>::run");
    expect("words::main::h0123456789abcdef (.llvm.42)", "words::main");
}

static void plain_names_are_left_alone(void **state)
{
    (void)state;
    const char *names[] = {"RC4", "f", "i", "Ss", "_Reset", "_Z", "_R", "ZN1aE", "a::hash", ""};
    for (size_t i = 0; i < WS_COUNT_OF(names); i++)
        expect(names[i], NULL);
}

/* Each level names the one before it twice. */
static void expect_doubling_left_alone(const char *start)
{
    enum { LEVELS = 34 };
    ws_buf name = {0};
    ws_buf_printf(&name, "%s1A", start);
    for (int i = 0; i < LEVELS; i++)
        ws_buf_put_text(&name, i ? "S_I" : "I");
    ws_buf_put_text(&name, "iiE");
    for (int i = 0; i + 1 < LEVELS; i++)
        ws_buf_printf(&name, "S%c_E", i < 10 ? '0' + i : 'A' + i - 10);
    expect(ws_buf_text(&name), NULL);
    ws_buf_free(&name);
}

static void hostile_names_are_left_alone(void **state)
{
    (void)state;
    expect_doubling_left_alone("_Z1f");
    expect_doubling_left_alone("_Z1fDp");
    expect("_RNvB_1a", NULL);
    expect("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f", NULL);
    const char *starts[] = {"_Z1f", "_RINvC1a1b"};
    for (size_t i = 0; i < WS_COUNT_OF(starts); i++) {
        ws_buf deep = {0};
        ws_buf_put_text(&deep, starts[i]);
        while (deep.len < 8000)
            ws_buf_put_u8(&deep, 'P');
        ws_buf_put_text(&deep, i ? "uE" : "i");
        expect(ws_buf_text(&deep), NULL);
        ws_buf_free(&deep);
    }
}

static void parameter_lists_can_be_cut_off(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"void ns::f<int, a b>(int (*)(char)) const", "ns::f<int, a b>"},
        {"(anonymous namespace)::g()", "(anonymous namespace)::g"},
        {"operator new(unsigned long)", "operator new"},
        {"A::operator()(int) [clone .cold]", "A::operator()"},
        {"<T as U>::f", "<T as U>::f"},
        {"main", "main"},
    };
    for (size_t i = 0; i < WS_COUNT_OF(cases); i++)
        assert_true(ws_str_is(ws_name_without_params(ws_str_of(cases[i][0])), cases[i][1]));
}

static void long_names_lose_what_tells_least(void **state)
{
    (void)state;
    static const char sort[] =
        "void std::__2::sort[abi:nn19]<std::__2::pair<int, a::B>*>(a::B*, int)";
    static const char hash[] = "<core::hash::sip::Hasher<S> as core::hash::Hasher>::write";
    static const struct {
        const char *name;
        size_t width;
        const char *expected;
    } cases[] = {
        {sort, 80, sort},
        {sort, 60, "void std::sort<std::pair<int, a::B>*>(a::B*, int)"},
        {sort, 40, "std::sort<pair<int, B>*>(B*, int)"},
        {sort, 30, "std::sort<pair<…>*>(B*, int)"},
        {sort, 25, "std::sort<…>(B*, int)"},
        {sort, 15, "std::sort<…>(…)"},
        {sort, 1, "…sort<…>(…)"},
        {hash, 40, "<Hasher<S> as Hasher>::write"},
        {hash, 20, "Hasher<…>::write"},
        {"m::<impl core::ops::Index<I> for [T]>::index", 20, "m::[T]::index"},
        {"a::Box<int>::operator<(a::Box<int> const&) const", 24, "a::Box<…>::operator<(…)"},
        {"a::Box<long long>::operator->() const", 24, "a::Box<…>::operator->()"},
        {"std::rt::lang_start::{{closure}}", 10, "…lang_start::{{closure}}"},
        {"~lib/map/Map<i32,~lib/string/String>#set", 12, "…Map<…>#set"},
        {"a_plain_name_that_is_long", 5, "a_plain_name_that_is_long"},
        {"unclosed<<<(", 5, "unclosed<…>"},
    };
    for (size_t i = 0; i < WS_COUNT_OF(cases); i++) {
        ws_buf out = {0};
        ws_name_abbreviate(&out, ws_str_of(cases[i].name), cases[i].width);
        assert_string_equal(ws_buf_text(&out), cases[i].expected);
        assert_true(ws_name_answers_to(ws_str_of(cases[i].name), ws_str_of(cases[i].expected)));
        ws_buf_free(&out);
    }
    assert_true(ws_name_answers_to(ws_str_of(sort), ws_str_of("sort")));
    assert_true(ws_name_answers_to(ws_str_of("main.fib"), ws_str_of("fib")));
    assert_false(ws_name_answers_to(ws_str_of(sort), ws_str_of("ort")));
    assert_false(ws_name_answers_to(ws_str_of(sort), ws_str_of("pair")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mangled_names_become_readable),
        cmocka_unit_test(plain_names_are_left_alone),
        cmocka_unit_test(hostile_names_are_left_alone),
        cmocka_unit_test(parameter_lists_can_be_cut_off),
        cmocka_unit_test(long_names_lose_what_tells_least),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
