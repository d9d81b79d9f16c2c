/* Who called whom: direct calls from their counts, indirect ones from the table indices used. */
#include <string.h>

#include "analysis/count/counts.h"
#include "format/count.h"

typedef struct targets {
    ws_count_reader *reader;
    ws_map functions; /* ws_pair(table, index) to the function that its segments put there */
} targets;

static bool segment_start(const ws_count_reader *reader, const ws_elem *elem, uint64_t *start)
{
    const ws_count_plan *plan = &reader->module->plan;
    uint32_t global = WS_NONE;
    if (!ws_module_eval(reader->module->loaded->module, elem->offset, start, &global))
        return false;
    WS_EACH (base, &plan->bases) {
        uint64_t value = 0;
        if (base->global != global || base->counter >= plan->counters)
            continue;
        memcpy(&value, reader->snapshot.data + base->counter * sizeof value, sizeof value);
        *start += value;
        return true;
    }
    return global == WS_NONE;
}

static void read_segments(targets *t)
{
    const ws_count_module *module = t->reader->module;
    WS_EACH (elem, &module->loaded->module->elems) {
        uint64_t start = 0;
        if (elem->mode != WS_ACTIVE || module->plan.tables_written[elem->table] ||
            !segment_start(t->reader, elem, &start))
            continue;
        for (uint32_t i = 0; i < elem->count; i++)
            *ws_map_at(&t->functions, ws_pair(elem->table, (uint32_t)start + i), NULL) =
                elem->funcs[i];
    }
}

/* The function that holds an indirect call, by the call's number in the module. */
static uint32_t func_of_call(const ws_count_module *module, uint32_t call)
{
    size_t low = module->loaded->module->imported[WS_FUNC],
           high = module->loaded->module->funcs.len;
    if (low == high)
        return WS_NONE;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(module->plan.funcs[middle].first_indirect <= call ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

static uint32_t callee_of(targets *t, const ws_count_model *model, ws_count_indirect call,
                          uint32_t index)
{
    const ws_loaded_module *loaded = t->reader->module->loaded;
    ws_profile *profile = &t->reader->analysis->profile;
    const uint64_t *func = ws_map_find(&t->functions, ws_pair(call.table, index));
    ws_type expected = ws_ref_type(model->steps.items[call.step].operand, false);
    if (func && *func != WS_NONE &&
        ws_type_matches(loaded->module, ws_ref_type(loaded->module->funcs.items[*func].type, false),
                        expected))
        return ws_profile_wasm_function(profile, loaded->index, (uint32_t)*func);
    char *name = ws_format("[table %u, entry %u]", call.table, index);
    uint32_t unknown = ws_profile_function(profile, WS_FUNCTION_HOST, name, NULL);
    free(name);
    return unknown;
}

static void note_calls(targets *t, size_t way, uint32_t index, uint64_t calls)
{
    ws_count_module *module = t->reader->module;
    if (!calls || way / WS_COUNT_WAYS >= module->plan.indirects)
        return;
    uint32_t number = (uint32_t)(way / WS_COUNT_WAYS), func = func_of_call(module, number);
    const ws_count_model *model = func == WS_NONE ? NULL : ws_count_model_of(t->reader, func);
    if (!model || number - module->plan.funcs[func].first_indirect >= model->indirects.len)
        return;
    ws_count_indirect call =
        model->indirects.items[number - module->plan.funcs[func].first_indirect];
    if (call.step == WS_NONE)
        return;
    bool added = false;
    uint64_t *site = ws_map_at(&module->indirect_sites, ws_pair(func, call.step), &added);
    if (added) {
        *site = module->indirect_calls.len;
        WS_PUSH(&module->indirect_calls, (ws_map){0});
    }
    *ws_map_at(&module->indirect_calls.items[*site], callee_of(t, model, call, index), NULL) +=
        calls;
}

void ws_count_read_targets(ws_count_reader *reader)
{
    const ws_count_plan *plan = &reader->module->plan;
    if (!plan->indirects)
        return;
    targets t = {.reader = reader};
    read_segments(&t);
    size_t ways = plan->counters * sizeof(uint64_t), at = ws_count_arena_start(plan);
    for (size_t i = 0; i < (size_t)plan->indirects * WS_COUNT_WAYS; i++) {
        ws_count_way way;
        memcpy(&way, reader->snapshot.data + ways + i * sizeof way, sizeof way);
        note_calls(&t, i, way.index, way.calls);
    }
    for (size_t size; (size = ws_count_arena_item(&reader->snapshot, at)); at += size) {
        ws_count_link link = {0};
        memcpy(&link, reader->snapshot.data + at, WS_MIN(size, sizeof link));
        if (!link.zero && link.kind == WS_LINK_CALLS)
            note_calls(&t, (link.from - plan->address - ways) / sizeof(ws_count_way), link.key,
                       link.value);
    }
    ws_map_free(&t.functions);
}

static void add_edge(ws_profile *profile, const ws_count_model *model, const ws_count_step *step,
                     uint32_t callee, uint64_t count)
{
    WS_PUSH(&profile->edges, (ws_call_edge){model->function, callee, step->offset, count});
    /* The module's own functions count their entries, which include the host's calls. A stand-in
     * for an unknown callee would count them again. */
    ws_function *called = &profile->functions.items[callee];
    if (called->kind == WS_FUNCTION_HOST && called->module != WS_NONE)
        called->calls += count;
}

void ws_count_add_edges(ws_profile *profile, ws_count_module *module, uint32_t func)
{
    const ws_count_model *model = module->models[func];
    const ws_go_table *go = ws_symbols_go(module->loaded->symbols);
    if (go && ws_go_role_of(go, func) == WS_GO_LOOP) /* it resumes functions, and calls none */
        return;
    for (uint32_t i = 0; i < model->steps.len; i++) {
        const ws_count_step *step = &model->steps.items[i];
        if (!step->count || !ws_op_has(step->op, WS_FLAG_CALLS))
            continue;
        const uint64_t *site = ws_map_find(&module->indirect_sites, ws_pair(func, i));
        if (site) {
            WS_EACH (callee, &module->indirect_calls.items[*site].entries)
                add_edge(profile, model, step, (uint32_t)callee->key, callee->value);
        } else if (ws_ops[step->op].imm == WS_IMM_FUNC) {
            add_edge(profile, model, step,
                     ws_profile_wasm_function(profile, module->loaded->index, step->operand),
                     step->count);
        } else {
            add_edge(profile, model, step,
                     ws_profile_function(profile, WS_FUNCTION_HOST, "[indirect]", NULL),
                     step->count);
        }
    }
}
