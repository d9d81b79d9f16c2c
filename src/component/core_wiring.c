#include "component/core_wiring.h"

#include "component/types.h"

static void link_module(ws_wiring *w, ws_cursor *in, ws_item *instance, const ws_item *args)
{
    const ws_module *module = w->component->parts.items[instance->part - 1].module;
    if (!ws_spend(w, in, module->imports.len + module->exports.len + module->elems.len))
        return;
    for (size_t kind = 0; kind < WS_KIND_COUNT; kind++)
        instance->imports[kind] = WS_NEW(&w->arena, ws_core_def, module->imported[kind]);
    WS_EACH (import, &module->imports) {
        const ws_item *from = ws_need_export(w, in, args, import->module, WS_SORT_CORE_INSTANCE);
        instance->imports[import->kind][import->index] =
            ws_need_export(w, in, from, import->name, (ws_sort)import->kind)->def;
    }
    WS_EACH (export, &module->exports) {
        ws_item *item = ws_new_item(w, in, (ws_sort) export->kind);
        item->def = ws_core_def_of(w, instance, export->kind, export->index);
        ws_add_item_export(w, in, instance, export->name, item);
    }
    WS_PUSH(&w->core_instances, instance);
}

void ws_read_core_instance(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    bool instantiates = !ws_cursor_u8(in);
    const ws_item *module = instantiates ? ws_item_at(w, in, scope, WS_SORT_MODULE) : NULL;
    ws_item *listed = ws_new_item(w, in, WS_SORT_CORE_INSTANCE), *instance = listed;
    for (uint32_t left = ws_cursor_count(in); left && !in->error; left--) {
        ws_str name = ws_cursor_name(in);
        ws_sort sort = ws_read_core_sort(in);
        ws_add_item_export(w, in, listed, name, ws_item_at(w, in, scope, sort));
    }
    if (module) {
        instance = ws_new_item(w, in, WS_SORT_CORE_INSTANCE);
        instance->part = module->part;
        instance->opaque = module->opaque;
        instance->index = (uint32_t)w->core_instances.len;
    }
    if (instance->part && !in->error) {
        instance->imports = WS_NEW(&w->arena, ws_core_def *, WS_KIND_COUNT);
        link_module(w, in, instance, listed);
    }
    ws_define(scope, instance);
}

static void read_options(ws_wiring *w, ws_cursor *in, const ws_scope *scope, ws_canon *canon)
{
    enum { MEMORY = WS_COMPACT + 1, REALLOC, POST_RETURN, ASYNC, CALLBACK };
    for (uint32_t left = ws_cursor_count(in); left && !in->error; left--) {
        uint8_t option = ws_cursor_u8(in);
        if (option < MEMORY) {
            canon->crossing.encoding = option;
        } else if (option == MEMORY) {
            canon->memory = ws_item_at(w, in, scope, WS_SORT_CORE_MEMORY)->def;
        } else if (option == REALLOC || option == POST_RETURN) {
            ws_item_at(w, in, scope, WS_SORT_CORE_FUNC);
        } else {
            ws_need_extension(w, in, option <= CALLBACK ? WS_NEEDS_ASYNC : "the GC canonical ABI");
            ws_cursor_fail(in, "unknown canonical option");
        }
    }
}

/* resource.new and resource.drop, as functions that make and take a handle. */
static const ws_wit_func *builtin_of(ws_wiring *w, ws_crossing_kind kind,
                                     const ws_wit_name *resource)
{
    ws_arena *arena = &w->component->arena;
    const ws_wit_type *handle = ws_wit_make(arena, WS_WIT_OWN, NULL, 0, resource);
    ws_wit_member *param = WS_NEW(arena, ws_wit_member, 1);
    *param = kind == WS_CROSSING_NEW
                 ? (ws_wit_member){ws_str_of("rep"), ws_wit_make(arena, WS_WIT_U32, NULL, 0, NULL)}
                 : (ws_wit_member){ws_str_of("self"), handle};
    ws_wit_func *func = WS_NEW(arena, ws_wit_func, 1);
    func->params = ws_wit_make(arena, WS_WIT_RECORD, param, 1, NULL);
    func->result = kind == WS_CROSSING_NEW ? handle : NULL;
    return func;
}

void ws_read_canon(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    enum { LIFT, LOWER, NEW, DROP, REP, FIRST_OF_THREADS = 0x26, LAST_KNOWN = 0x42 };
    ws_canon *canon = WS_NEW(&w->arena, ws_canon, 1);

    uint8_t code = ws_cursor_u8(in);
    if (code == LIFT || code == LOWER)
        ws_cursor_u8(in);
    if (code == LIFT) {
        ws_core_def core = ws_item_at(w, in, scope, WS_SORT_CORE_FUNC)->def;
        read_options(w, in, scope, canon);
        ws_item *func = ws_read_typed_func(w, in, scope);
        canon->crossing.kind = WS_CROSSING_EXPORT;
        canon->crossing.func = func->func;
        WS_PUSH(&w->lifts, (ws_lift){core, canon});
        ws_define(scope, func);
        return;
    }
    if (code == LOWER) {
        canon->crossing.kind = WS_CROSSING_IMPORT;
        canon->crossing.func = ws_item_at(w, in, scope, WS_SORT_FUNC)->func;
        read_options(w, in, scope, canon);
    } else if (code == NEW || code == DROP) {
        canon->crossing.kind = code == NEW ? WS_CROSSING_NEW : WS_CROSSING_DROP;
        canon->crossing.func = builtin_of(w, canon->crossing.kind, ws_read_resource(w, in, scope));
    } else if (code == REP) {
        ws_read_resource(w, in, scope);
    } else {
        if (code <= LAST_KNOWN)
            ws_need_extension(w, in, code < FIRST_OF_THREADS ? WS_NEEDS_ASYNC : "threads");
        ws_cursor_fail(in, "unknown canonical function");
    }
    ws_item *func = ws_new_item(w, in, WS_SORT_CORE_FUNC);
    func->def.canon = canon;
    ws_define(scope, func);
}
