#include "component/wiring.h"

#include "component/core_wiring.h"
#include "component/crossings.h"
#include "component/sections.h"
#include "component/types.h"

static void run(ws_wiring *w, ws_cursor *in, ws_scope *scope);

// NOLINTBEGIN(misc-no-recursion): ws_new_scope limits the depth.

static ws_item *instantiate(ws_wiring *w, ws_cursor *in, const ws_scope *scope)
{
    const ws_item *component = ws_item_at(w, in, scope, WS_SORT_COMPONENT);
    ws_item *args = ws_new_item(w, in, WS_SORT_INSTANCE);
    for (uint32_t left = ws_cursor_count(in); left && !in->error; left--) {
        ws_str name = ws_cursor_name(in);
        ws_add_item_export(w, in, args, name, ws_read_item(w, in, scope));
    }
    ws_scope *inner = ws_new_scope(w, in, component->outer, scope->depth + 1);
    inner->args = args;
    inner->self->opaque = component->opaque;
    ws_cursor code = component->code;
    if (!in->error && !component->opaque)
        run(w, &code, inner);
    ws_leave_section(in, &code);
    return inner->self;
}

static void read_instance(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    if (!ws_cursor_u8(in)) {
        ws_define(scope, instantiate(w, in, scope));
        return;
    }
    ws_item *instance = ws_new_item(w, in, WS_SORT_INSTANCE);
    for (uint32_t left = ws_cursor_count(in); left && !in->error; left--) {
        ws_str name = ws_read_extern_name(in);
        ws_item *item = ws_read_item(w, in, scope);
        ws_name_item(w, in, item, name);
        ws_add_item_export(w, in, instance, name, item);
    }
    ws_define(scope, instance);
}

static bool is_only_types(const ws_item *item)
{
    const ws_named_item *at = item->exports;
    while (at && at->item->sort == WS_SORT_TYPE && !at->item->resource)
        at = at->next;
    return item->sort == WS_SORT_INSTANCE ? !at : item->sort == WS_SORT_TYPE && !item->resource;
}

static void read_import(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    ws_str name = ws_read_extern_name(in);
    ws_item *item = ws_read_extern_type(w, in, scope);
    if (scope->args) {
        item = ws_need_export(w, in, scope->args, name, item->sort);
    } else {
        ws_name_item(w, in, item, name);
        if (!is_only_types(item))
            WS_PUSH(&w->component->imports, name);
    }
    ws_define(scope, item);
}

static void read_export(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    ws_str name = ws_read_extern_name(in);
    ws_item *item = ws_read_item(w, in, scope);
    if (ws_cursor_u8(in))
        ws_read_extern_type(w, in, scope);
    ws_name_item(w, in, item, name);
    ws_add_item_export(w, in, scope->self, name, item);
    ws_define(scope, item);
}

/* Gives the modules that do not name themselves the names that the component has for them. */
static void read_names(ws_wiring *w, ws_cursor in, const ws_scope *scope)
{
    enum { SORT_NAMES = 1 };
    if (!ws_str_is(ws_cursor_name(&in), "component-name"))
        return;
    ws_cursor names;
    for (uint8_t id; ws_next_section(&in, &id, &names) && ws_spend(w, &in, 1);) {
        if (id != SORT_NAMES || ws_cursor_u8(&names) || ws_read_core_sort(&names) != WS_SORT_MODULE)
            continue;
        for (uint32_t left = ws_cursor_count(&names); left && !names.error; left--) {
            uint32_t part = ws_item_at(w, &names, scope, WS_SORT_MODULE)->part;
            ws_str name = ws_cursor_name(&names);
            if (part && !w->component->parts.items[part - 1].name.len)
                w->component->parts.items[part - 1].name = name;
        }
    }
}

static void read_definitions(ws_wiring *w, ws_cursor *in, ws_scope *scope, uint8_t id)
{
    static void (*const readers[])(ws_wiring *w, ws_cursor *in, ws_scope *scope) = {
        [WS_IN_CORE_INSTANCES] = ws_read_core_instance,
        [WS_IN_CORE_TYPES] = ws_read_core_type,
        [WS_IN_INSTANCES] = read_instance,
        [WS_IN_ALIASES] = ws_read_alias,
        [WS_IN_TYPES] = ws_read_component_type,
        [WS_IN_CANONS] = ws_read_canon,
        [WS_IN_IMPORTS] = read_import,
        [WS_IN_EXPORTS] = read_export,
    };
    if (id == WS_IN_START || id == WS_IN_VALUES)
        ws_need_extension(w, in, WS_NEEDS_VALUES);
    if (id >= WS_COUNT_OF(readers) || !readers[id]) {
        ws_cursor_fail(in, "unknown section");
        return;
    }
    for (uint32_t left = ws_cursor_count(in); left && !in->error; left--)
        readers[id](w, in, scope);
    if (ws_cursor_left(in))
        ws_cursor_fail(in, "a section is longer than its contents");
}

static void run(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    enum { BYTES_PER_WORK = 256 };
    const ws_component *component = w->component;
    ws_cursor_bytes(in, WS_PREAMBLE_SIZE);
    ws_cursor contents;
    for (uint8_t id; ws_next_section(in, &id, &contents); ws_leave_section(in, &contents)) {
        if (id == WS_IN_CUSTOM) {
            ws_spend(w, in, 1);
            read_names(w, contents, scope);
        } else if (id == WS_IN_MODULE) {
            ws_item *module = ws_new_item(w, in, WS_SORT_MODULE);
            module->part =
                (uint32_t)WS_COUNT_WHILE(part, component->parts.items, component->parts.len,
                                         part->offset <= contents.origin);
            ws_define(scope, module);
        } else if (id == WS_IN_COMPONENT) {
            ws_item *nested = ws_new_item(w, in, WS_SORT_COMPONENT);
            nested->code = contents;
            nested->outer = scope;
            ws_define(scope, nested);
        } else if (ws_spend(w, in, 1 + contents.len / BYTES_PER_WORK)) {
            read_definitions(w, &contents, scope, id);
        }
    }
}

// NOLINTEND(misc-no-recursion)

static void list_exports(ws_component *component, const ws_item *owner, ws_str interface)
{
    for (const ws_named_item *at = owner->exports; at; at = at->next) {
        if (at->item->sort == WS_SORT_FUNC && at->item->func)
            WS_PUSH(&component->exports,
                    (ws_component_export){{interface, at->name}, at->item->func});
    }
}

static bool refuse_extension(const ws_wiring *w, ws_error *err)
{
    ws_str import = {0};
    WS_EACH (name, &w->component->imports) {
        if (!import.len && ws_str_glob(ws_str_of("wasi:*@0.3*"), *name))
            import = *name;
    }
    return ws_fail_as(err, WS_ERROR_UNSUPPORTED,
                      "offset 0x%zx: the component needs %s%s%.*s, and wasmscope runs WASI 0.2",
                      w->extension_at, w->extension, import.len ? "; it imports " : "",
                      WS_STR_ARGS(import)) ||
           ws_advise(err, "build it for WASI 0.2 (wasm32-wasip2)");
}

bool ws_component_wire(ws_component *component, ws_error *err)
{
    ws_wiring w = {.component = component};
    ws_cursor in = ws_cursor_of(component->bytes, 0);
    ws_scope *root = ws_new_scope(&w, &in, NULL, 0);
    run(&w, &in, root);
    bool ok = w.extension ? refuse_extension(&w, err)
                          : !in.error || ws_fail(err, "offset 0x%zx: %s", in.error_at, in.error);
    if (ok) {
        list_exports(component, root->self, (ws_str){0});
        for (const ws_named_item *at = root->self->exports; at; at = at->next) {
            if (at->item->sort == WS_SORT_INSTANCE && component->exports.len < WS_MOST_WORK)
                list_exports(component, at->item, at->name);
        }
        ws_find_crossings(&w);
    }
    ws_wiring_free(&w);
    return ok;
}
