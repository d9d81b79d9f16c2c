#include "recognize/workbench.h"

#include <stdio.h>

#include "recognize/reduce.h"

/* Limits for one function's reach, in instructions; for a call, in fuel; and for a whole module. */
enum { REACH_INSNS = 30000, START_INSNS = 4000, CALL_FUEL = 2000000, START_FUEL = 30000000 };
enum { MOST_COMPILED_INSNS = 400000, MOST_RESTARTS = 3000, MOST_FAILED_CALLS = 1000 };
enum { MOST_INDIRECT = 24, NEIGHBOURS = 2, SMALL_INSNS = 500, MOST_UNNAMED_CONSTRUCTORS = 2 };

static void list_used_statics(const ws_workbench *bench, ws_u32_vec *used)
{
    WS_EACH (func, &bench->kept.entries)
        WS_EACH (place, &bench->facts->funcs[func->key].loads)
            WS_PUSH(used, *place);
    ws_set_tidy(used);
}

/* Adds to `found` a function that stores to a static in `used`, and the calls that lead to it. */
static bool sets_up(const ws_workbench *bench, uint32_t func, const ws_u32_vec *used, int depth,
                    ws_u32_vec *found)
{
    const ws_func_facts *f = &bench->facts->funcs[func];
    bool needed = ws_sets_meet(&f->stores, used);
    for (size_t i = 0; depth && i < f->returning.len; i++) {
        uint32_t callee = f->returning.items[i];
        if (!ws_map_find(&bench->kept, callee) && bench->facts->funcs[callee].insns < START_INSNS)
            needed |= sets_up(bench, callee, used, depth - 1, found);
    }
    if (needed)
        WS_PUSH(found, func);
    return needed;
}

/* A minifier keeps the order of exports, in which the constructors come early. */
static void list_constructors(const ws_facts *facts, ws_u32_vec *candidates)
{
    static const char *const names[] = {"__wasm_call_ctors", "_initialize", "_start"};
    for (size_t i = 0; i < WS_COUNT_OF(names) && !candidates->len; i++) {
        uint32_t func = ws_find_named(facts, names[i]);
        if (func != WS_NONE && ws_has_shape(facts, func, 0, 0))
            WS_PUSH(candidates, func);
    }
    if (candidates->len)
        return;
    WS_EACH (export, &facts->module->exports)
        if (export->kind == WS_FUNC && candidates->len < MOST_UNNAMED_CONSTRUCTORS &&
            ws_has_shape(facts, export->index, 0, 0))
            WS_PUSH(candidates, export->index);
}

static void add_constructors(ws_workbench *bench, const ws_u32_vec *used)
{
    ws_u32_vec candidates = {0}, found = {0};
    if (!bench->bare)
        list_constructors(bench->facts, &candidates);
    bench->constructors = WS_NONE;
    for (size_t i = 0; i < candidates.len && bench->constructors == WS_NONE; i++)
        if (sets_up(bench, candidates.items[i], used, 2, &found))
            bench->constructors = candidates.items[i];
    WS_EACH (func, &found)
        if (*func != bench->constructors)
            ws_add_reachable(bench->facts, *func, START_INSNS, &bench->kept);
    if (bench->constructors != WS_NONE)
        ws_map_at(&bench->kept, bench->constructors, NULL);
    WS_FREE(&candidates);
    WS_FREE(&found);
}

static void compile(ws_workbench *bench)
{
    const ws_facts *facts = bench->facts;
    if (bench->scratch)
        bench->engine->close(bench->scratch);
    bench->scratch = NULL;
    bench->stale = false;
    ws_map_free(&bench->kept);
    WS_EACH (func, &bench->roots)
        bench->compiled_insns += ws_add_reachable(facts, *func, REACH_INSNS, &bench->kept);
    WS_EACH (func, &bench->indirect)
        bench->compiled_insns += ws_add_reachable(facts, *func, START_INSNS, &bench->kept);
    if (bench->compiled_insns > MOST_COMPILED_INSNS)
        return;
    ws_u32_vec used = {0};
    list_used_statics(bench, &used);
    add_constructors(bench, &used);
    if (facts->module->start != WS_NONE)
        ws_add_reachable(facts, facts->module->start, 10 * START_INSNS, &bench->kept);
    bench->relocations = ws_find_named(facts, "__wasm_apply_data_relocs");
    if (bench->relocations != WS_NONE && !ws_has_shape(facts, bench->relocations, 0, 0))
        bench->relocations = WS_NONE;
    if (bench->relocations != WS_NONE)
        ws_map_at(&bench->kept, bench->relocations, NULL);
    ws_buf bytes = {0};
    ws_reduce(facts, &(ws_reduction){&bench->kept, bench->constructors, bench->relocations, &used},
              &bytes);
    bench->scratch = bench->engine->open(ws_buf_bytes(&bytes));
    ws_buf_free(&bytes);
    WS_FREE(&used);
}

void ws_workbench_load(ws_workbench *bench, const ws_u32_vec *funcs)
{
    bench->roots.len = 0;
    WS_EACH (func, funcs) {
        WS_PUSH(&bench->roots, *func);
        bench->stale |= !ws_map_find(&bench->kept, *func);
    }
}

void ws_workbench_skip_constructors(ws_workbench *bench, bool skip)
{
    bench->stale |= bench->bare != skip;
    bench->bare = skip;
}

static bool call(const ws_workbench *bench, uint32_t func, uint64_t *values, uint64_t fuel)
{
    char name[sizeof "4294967295"];
    snprintf(name, sizeof name, "%u", func);
    return bench->engine->call(bench->scratch, name, values, fuel);
}

bool ws_workbench_restart(ws_workbench *bench)
{
    bool spent = ++bench->restarts > MOST_RESTARTS || bench->failed_calls > MOST_FAILED_CALLS;
    if (bench->stale && bench->engine && !spent)
        compile(bench);
    bench->stale = false;
    if (spent || !bench->scratch || !bench->engine->restart(bench->scratch))
        return false;
    /* These may trap where they need the host. What they did until then may be enough. */
    uint32_t steps[] = {bench->facts->module->start, bench->relocations, bench->constructors};
    for (size_t i = 0; i < WS_COUNT_OF(steps); i++)
        if (steps[i] != WS_NONE)
            call(bench, steps[i], (uint64_t[WS_SCRATCH_MAX_VALUES]){0}, i ? CALL_FUEL : START_FUEL);
    return true;
}

/* The functions of one vtable lie in neighbouring slots. */
static void add_called_slot(ws_workbench *bench)
{
    const ws_facts *facts = bench->facts;
    uint64_t values[WS_SCRATCH_MAX_VALUES] = {0};
    if (!bench->engine->call(bench->scratch, WS_EXPORT_LAST_SLOT, values, CALL_FUEL))
        return;
    size_t called = (uint32_t)values[0];
    if (!called || called >= facts->table.len || facts->table.items[called] == WS_NONE ||
        ws_map_find(&bench->kept, facts->table.items[called]))
        return;
    for (size_t slot = called - WS_MIN(called, NEIGHBOURS);
         slot <= called + NEIGHBOURS && slot < facts->table.len; slot++) {
        uint32_t func = facts->table.items[slot];
        if (func != WS_NONE && bench->indirect.len < MOST_INDIRECT &&
            (slot == called || facts->funcs[func].insns < SMALL_INSNS)) {
            WS_PUSH(&bench->indirect, func);
            bench->stale = true;
        }
    }
}

bool ws_workbench_call(ws_workbench *bench, uint32_t func, uint64_t values[WS_SCRATCH_MAX_VALUES])
{
    if (call(bench, func, values, CALL_FUEL))
        return true;
    bench->failed_calls++;
    add_called_slot(bench);
    return false;
}

uint8_t *ws_workbench_bytes(const ws_workbench *bench, uint64_t address, uint64_t count)
{
    size_t size;
    uint8_t *memory = bench->engine->memory(bench->scratch, &size);
    return address <= size && count <= size - address ? memory + address : NULL;
}

void ws_workbench_free(ws_workbench *bench)
{
    if (bench->scratch)
        bench->engine->close(bench->scratch);
    ws_map_free(&bench->kept);
    WS_FREE(&bench->roots);
    WS_FREE(&bench->indirect);
}
