#include "component/scope.h"

#include "component/sections.h"

bool ws_spend(ws_wiring *w, ws_cursor *in, uint64_t work)
{
    if ((w->work += work) > WS_MOST_WORK)
        ws_cursor_fail(in, "instantiating it takes more steps than our limit of a million");
    return !in->error;
}

ws_core_def ws_core_def_of(const ws_wiring *w, const ws_item *instance, ws_kind kind,
                           uint32_t index)
{
    const ws_module *module = w->component->parts.items[instance->part - 1].module;
    return index < module->imported[kind] ? instance->imports[kind][index]
                                          : (ws_core_def){instance, index};
}

ws_item *ws_new_item(ws_wiring *w, ws_cursor *in, ws_sort sort)
{
    ws_spend(w, in, 1);
    ws_item *item = WS_NEW(&w->arena, ws_item, 1);
    item->sort = sort;
    return item;
}

static ws_item *fail(ws_wiring *w, ws_cursor *in, ws_sort sort, const char *why)
{
    ws_cursor_fail(in, why);
    return ws_new_item(w, in, sort);
}

ws_item *ws_item_at(ws_wiring *w, ws_cursor *in, const ws_scope *scope, ws_sort sort)
{
    uint32_t index = ws_cursor_uleb32(in);
    ws_spend(w, in, 1);
    return index < scope->spaces[sort].len ? scope->spaces[sort].items[index]
                                           : fail(w, in, sort, "an index is out of range");
}

ws_sort ws_read_core_sort(ws_cursor *in)
{
    enum { CORE_TYPE = 0x10, CORE_INSTANCE = 0x12 };
    uint8_t code = ws_cursor_u8(in);
    if (code < WS_KIND_COUNT)
        return code;
    if (code >= CORE_TYPE && code <= CORE_INSTANCE)
        return WS_SORT_CORE_TYPE + (code - CORE_TYPE);
    ws_cursor_fail(in, "unknown kind of core definition");
    return WS_SORT_CORE_TYPE;
}

static ws_sort read_sort(ws_wiring *w, ws_cursor *in)
{
    enum { CORE, FUNC, VALUE, TYPE, COMPONENT, INSTANCE };
    uint8_t code = ws_cursor_u8(in);
    if (code == CORE)
        return ws_read_core_sort(in);
    if (code == VALUE)
        ws_need_extension(w, in, WS_NEEDS_VALUES);
    if (code == VALUE || code > INSTANCE)
        ws_cursor_fail(in, "unknown kind of definition");
    return code == FUNC        ? WS_SORT_FUNC
           : code == COMPONENT ? WS_SORT_COMPONENT
           : code == INSTANCE  ? WS_SORT_INSTANCE
                               : WS_SORT_TYPE;
}

ws_item *ws_read_item(ws_wiring *w, ws_cursor *in, const ws_scope *scope)
{
    ws_sort sort = read_sort(w, in);
    return ws_item_at(w, in, scope, sort);
}

static uint64_t key_of(const ws_item *owner, ws_str name)
{
    return ws_hash(name.data, name.len, (uintptr_t)owner);
}

void ws_add_item_export(ws_wiring *w, ws_cursor *in, ws_item *owner, ws_str name, ws_item *item)
{
    ws_spend(w, in, 1);
    ws_named_item *added = WS_NEW(&w->arena, ws_named_item, 1);
    *added = (ws_named_item){name, item};
    *(owner->last_export ? &owner->last_export->next : &owner->exports) = added;
    owner->last_export = added;
    *ws_map_at(&w->exported_by_name, key_of(owner, name), NULL) = w->exported.len;
    WS_PUSH(&w->exported, item);
}

ws_item *ws_need_export(ws_wiring *w, ws_cursor *in, const ws_item *owner, ws_str name,
                        ws_sort sort)
{
    ws_spend(w, in, 1);
    if (owner->opaque) {
        ws_item *unknown = ws_new_item(w, in, sort);
        unknown->opaque = true;
        return unknown;
    }
    const uint64_t *index = ws_map_find(&w->exported_by_name, key_of(owner, name));
    return index && w->exported.items[*index]->sort == sort
               ? w->exported.items[*index]
               : fail(w, in, sort, "an import or an alias names something that is not provided");
}

ws_scope *ws_new_scope(ws_wiring *w, ws_cursor *in, const ws_scope *outer, uint32_t depth)
{
    if (depth > WS_MAX_NESTING)
        ws_cursor_fail(in, "definitions are nested too deeply");
    ws_scope *scope = WS_NEW(&w->arena, ws_scope, 1);
    *scope = (ws_scope){.outer = outer,
                        .self = ws_new_item(w, in, WS_SORT_INSTANCE),
                        .depth = depth,
                        .next = w->scopes};
    return w->scopes = scope;
}

void ws_define(ws_scope *scope, ws_item *item)
{
    WS_PUSH(&scope->spaces[item->sort], item);
}

void ws_need_extension(ws_wiring *w, const ws_cursor *in, const char *extension)
{
    if (w->extension || in->error)
        return;
    w->extension = extension;
    w->extension_at = ws_cursor_offset(in) - 1;
}

ws_str ws_read_extern_name(ws_cursor *in)
{
    enum { WITH_ATTRIBUTES = 2 };
    uint8_t form = ws_cursor_u8(in);
    if (form > WITH_ATTRIBUTES)
        ws_cursor_fail(in, "unknown form of name");
    ws_str name = ws_cursor_name(in);
    for (uint32_t left = form == WITH_ATTRIBUTES ? ws_cursor_count(in) : 0; left; left--) {
        ws_cursor_u8(in);
        ws_cursor_name(in);
    }
    return name;
}

void ws_read_alias(ws_wiring *w, ws_cursor *in, ws_scope *scope)
{
    enum { EXPORT, CORE_EXPORT, OUTER };
    ws_sort sort = read_sort(w, in);
    uint8_t target = ws_cursor_u8(in);
    if (target == OUTER) {
        const ws_scope *from = scope;
        for (uint32_t steps = ws_cursor_uleb32(in); from && steps; steps--)
            from = from->outer;
        ws_define(scope, from ? ws_item_at(w, in, from, sort)
                              : fail(w, in, sort, "an alias reaches outside the component"));
        return;
    }
    if (target > OUTER)
        ws_cursor_fail(in, "unknown kind of alias");
    const ws_item *owner =
        ws_item_at(w, in, scope, target == EXPORT ? WS_SORT_INSTANCE : WS_SORT_CORE_INSTANCE);
    ws_str name = ws_cursor_name(in);
    ws_define(scope, ws_need_export(w, in, owner, name, sort));
}

static ws_wit_name *name_of(ws_item *item)
{
    return item->sort == WS_SORT_FUNC && item->func ? &item->func->name : item->resource;
}

void ws_name_item(ws_wiring *w, ws_cursor *in, ws_item *item, ws_str name)
{
    ws_wit_name *own = name_of(item);
    if (own && !own->item.len)
        own->item = name;
    for (ws_named_item *at = item->exports; at && !in->error; at = at->next) {
        ws_spend(w, in, 1);
        ws_wit_name *inner = name_of(at->item);
        if (inner && !inner->interface.len && item->sort == WS_SORT_INSTANCE)
            inner->interface = name;
    }
}

void ws_wiring_free(ws_wiring *w)
{
    for (ws_scope *scope = w->scopes; scope; scope = scope->next) {
        for (size_t sort = 0; sort < WS_SORT_COUNT; sort++)
            WS_FREE(&scope->spaces[sort]);
    }
    WS_FREE(&w->exported);
    ws_map_free(&w->exported_by_name);
    WS_FREE(&w->core_instances);
    WS_FREE(&w->lifts);
    ws_arena_free(&w->arena);
}
