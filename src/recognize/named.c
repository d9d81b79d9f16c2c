#include "recognize/named.h"

enum { ZEROES = WS_ENTRY_ZEROES, NEVER_EMPTY = WS_ENTRY_NEVER_EMPTY, ARRAY = 1 << 30 };

static const struct row {
    const char *names, *form;
    ws_layer layer;
    ws_entry_role role;
    uint32_t flags;
} rows[] = {
#define WS_NAMED(layer, names, role, form, flags) \
    {names, form, WS_LAYER_##layer, WS_ROLE_##role, flags},
#include "recognize/named.def"
#undef WS_NAMED
};

const char *ws_layer_name(ws_layer layer)
{
    static const char *const names[] = {"malloc",           "emmalloc",
                                        "Rust's allocator", "Rust's global allocator",
                                        "wasm-bindgen",     "operator new"};
    return names[layer];
}

const ws_named *ws_named_of(const ws_named_vec *named, uint32_t func)
{
    WS_EACH (each, named)
        if (each->entry.func == func)
            return each;
    return NULL;
}

static ws_heap_interface interface_of(const struct row *row)
{
    if (row->layer == WS_LAYER_CXX)
        return row->flags & ARRAY ? WS_VIA_NEW_ARRAY : WS_VIA_NEW;
    return row->layer >= WS_LAYER_RUST_DEFAULT ? WS_VIA_RUST : WS_VIA_MALLOC;
}

static void add_matches(const ws_facts *facts, const struct row *row, ws_str pattern,
                        ws_named_vec *named)
{
    WS_EACH (name, &facts->names) {
        if (name->name[0] != pattern.data[0] || !ws_str_glob(pattern, ws_str_of(name->name)))
            continue;
        ws_entry entry = {name->func, row->role, WS_BY_NAME, row->flags & ~(uint32_t)ARRAY};
        if (!ws_named_of(named, name->func) && ws_entry_fit(&entry, facts, row->form))
            WS_PUSH(named, (ws_named){entry, row->layer, interface_of(row)});
    }
}

ws_named_vec ws_list_named(const ws_facts *facts)
{
    ws_named_vec named = {0};
    for (const struct row *row = rows; row < rows + WS_COUNT_OF(rows); row++)
        for (ws_str rest = ws_str_of(row->names), pattern; ws_str_split(&rest, '|', &pattern);)
            add_matches(facts, row, pattern, &named);
    return named;
}
