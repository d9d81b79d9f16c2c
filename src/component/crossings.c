#include "component/crossings.h"

#include <string.h>

enum { LONGEST_CHAIN = 16 };

/* The functions that shims' tables start with. */
typedef struct tables {
    ws_map by_slot; /* indices into `funcs` */
    WS_VEC(ws_core_def) funcs;
} tables;

static ws_part *part_of(const ws_wiring *w, const ws_item *instance)
{
    return &w->component->parts.items[instance->part - 1];
}

/* 0 if no core instance defines it. */
static uint64_t identity(ws_core_def def)
{
    return def.owner ? ws_pair(def.owner->index + 1, def.index) : 0;
}

static uint64_t memory_of(const ws_wiring *w, const ws_item *instance)
{
    return part_of(w, instance)->module->memories.len
               ? identity(ws_core_def_of(w, instance, WS_MEMORY, 0))
               : 0;
}

static uint64_t slot_key(ws_core_def table, uint64_t slot)
{
    return ws_hash(&slot, sizeof slot, identity(table));
}

static void fill_tables(const ws_wiring *w, const ws_item *instance, tables *t)
{
    const ws_module *module = part_of(w, instance)->module;
    WS_EACH (elem, &module->elems) {
        uint64_t first;
        uint32_t base;
        if (elem->mode != WS_ACTIVE || !ws_module_eval(module, elem->offset, &first, &base) ||
            base != WS_NONE)
            continue;
        ws_core_def table = ws_core_def_of(w, instance, WS_TABLE, elem->table);
        for (uint32_t i = 0; i < elem->count && t->funcs.len < WS_MOST_WORK; i++) {
            if (elem->funcs[i] == WS_NONE)
                continue;
            *ws_map_at(&t->by_slot, slot_key(table, first + i), NULL) = t->funcs.len;
            WS_PUSH(&t->funcs, ws_core_def_of(w, instance, WS_FUNC, elem->funcs[i]));
        }
    }
}

/* A lowered function needs the memory of the module that imports it. So toolchains give that module
 * a shim, which calls through a table, and fill the table afterwards. */
static const ws_canon *follow(const ws_wiring *w, const tables *t, ws_core_def func)
{
    for (int step = 0; func.owner && step < LONGEST_CHAIN; step++) {
        const ws_part *part = part_of(w, func.owner);
        uint32_t slot =
            part->glue == WS_GLUE_SHIM ? ws_shim_slot(part->module, func.index) : WS_NONE;
        const uint64_t *found =
            slot == WS_NONE
                ? NULL
                : ws_map_find(&t->by_slot,
                              slot_key(ws_core_def_of(w, func.owner, WS_TABLE, 0), slot));
        if (!found)
            return NULL;
        func = t->funcs.items[*found];
    }
    return func.canon;
}

static bool has_core_type(const ws_crossing *crossing, const ws_type_def *core)
{
    const ws_wit_type *params = crossing->func->params, *result = crossing->func->result;
    ws_type expected[WS_WIT_MAX_FLAT + 1] = {WS_I32};
    size_t count = 1;
    if (params->flat_count <= WS_WIT_MAX_FLAT)
        memcpy(expected, params->flat, (count = params->flat_count) * sizeof *expected);
    ws_types results = result ? (ws_types){result->flat, result->flat_count} : WS_NO_TYPES;
    static const ws_type address = WS_I32;
    if (results.len > 1 && crossing->kind == WS_CROSSING_EXPORT) {
        results = (ws_types){&address, 1};
    } else if (results.len > 1) {
        expected[count++] = address;
        results = WS_NO_TYPES;
    }
    return ws_types_equal(core->params, (ws_types){expected, count}) &&
           ws_types_equal(core->results, results);
}

/* Of several instances of one module, the first decides. */
static void mark(const ws_wiring *w, const ws_item *instance, uint32_t func, const ws_canon *canon)
{
    ws_part *part = part_of(w, instance);
    if (canon && canon->crossing.func && !part->crossings[func].kind &&
        (!canon->memory.owner || identity(canon->memory) == memory_of(w, instance)) &&
        (!part->module->memories.len || !part->module->memories.items[0].is64) &&
        has_core_type(&canon->crossing, ws_func_type(part->module, func)))
        part->crossings[func] = canon->crossing;
}

static void list_instances(const ws_wiring *w)
{
    ws_component *component = w->component;
    ws_map users = {0};
    WS_EACH (instance, &w->core_instances) {
        ws_core_instance listed = {(*instance)->part - 1, memory_of(w, *instance)};
        WS_PUSH(&component->instances, listed);
        part_of(w, *instance)->instances++;
        *ws_map_at(&users, listed.memory, NULL) += !part_of(w, *instance)->glue;
    }
    WS_EACH (instance, &component->instances)
        component->parts.items[instance->part].shares_memory |=
            instance->memory && *ws_map_find(&users, instance->memory) > 1;
    ws_map_free(&users);
}

void ws_find_crossings(const ws_wiring *w)
{
    WS_EACH (part, &w->component->parts)
        part->glue = ws_glue_of(part->module, part->name);
    list_instances(w);
    tables t = {0};
    WS_EACH (instance, &w->core_instances) {
        if (part_of(w, *instance)->glue)
            fill_tables(w, *instance, &t);
    }
    WS_EACH (instance, &w->core_instances) {
        for (uint32_t func = 0; func < part_of(w, *instance)->module->imported[WS_FUNC]; func++)
            mark(w, *instance, func, follow(w, &t, (*instance)->imports[WS_FUNC][func]));
    }
    WS_EACH (lift, &w->lifts) {
        if (lift->func.owner)
            mark(w, lift->func.owner, lift->func.index, lift->canon);
    }
    ws_map_free(&t.by_slot);
    WS_FREE(&t.funcs);
}
