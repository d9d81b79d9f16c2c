/* What differs for the heaps of Go, TinyGo and wasm GC: their stacks, their types and their growth.
 */
#include "analysis/heap/replay.h"
#include "wasm/names.h"

uint32_t ws_replay_call_offset(const ws_replay *r, const ws_replayed_heap *heap, uint32_t logged)
{
    const ws_loaded_module *loaded =
        heap->plan.flags & WS_PLAN_GO ? ws_modules_get(r->analysis->modules, heap->module) : NULL;
    uint32_t func = loaded ? ws_module_func_at(loaded->module, logged) : WS_NONE;
    const ws_go_code *code = func == WS_NONE ? NULL : ws_symbols_go_code(loaded->symbols, func);
    if (!code)
        return logged;
    /* The log has the pc of the return, added to the offset of the function. */
    uint32_t pc = logged - loaded->module->funcs.items[func].body.offset;
    uint32_t offset = ws_go_call_before(code, pc);
    return offset == WS_NONE ? logged : offset;
}

static const char *wasm_type_name(ws_arena *arena, const ws_module *module, uint32_t index)
{
    if (index >= module->types.len)
        return "(unknown)";
    ws_str *names = ws_names_read(module, WS_NAMES_TYPE, (size_t)index + 1, NULL);
    const char *kind = module->types.items[index].kind == WS_DEF_ARRAY ? "array" : "struct";
    const char *name = names[index].len ? ws_arena_str(arena, names[index])
                                        : ws_arena_format(arena, "%s[%u]", kind, index);
    free(names);
    return name;
}

const char *ws_replay_type_name(const ws_replay *r, const ws_replayed_heap *heap, uint32_t id)
{
    ws_arena *arena = &r->analysis->arena;
    const ws_loaded_module *loaded = ws_modules_get(r->analysis->modules, heap->module);
    if (!loaded)
        return "(unknown)";
    if (heap->plan.flags & WS_PLAN_WASM_GC)
        return wasm_type_name(arena, loaded->module, id);
    if (!id || !ws_symbols_go(loaded->symbols))
        return "(untyped bytes)";
    ws_str name = ws_go_type_name(ws_symbols_go(loaded->symbols), id);
    return name.len ? ws_arena_str(arena, name) : "(made at run time)";
}

/* A collector takes memory in large steps, for whichever object comes next. What needed the memory
 * is all that was in the heap at its peak or, if that is unknown, all that was allocated. */
void ws_replay_share_growth(ws_replay *r)
{
    ws_heap_metric basis = r->out->frees_seen ? WS_METRIC_PEAK : WS_METRIC_BYTES;
    uint64_t whole = 0, part = 0, given = 0;
    WS_EACH (site, &r->out->sites)
        whole += site->collected ? site->weights[basis] : 0;
    WS_EACH (site, &r->out->sites) {
        if (!site->collected || !whole)
            continue;
        part += site->weights[basis];
        uint64_t due = (uint64_t)((long double)r->collected_growth * part / whole);
        site->weights[WS_METRIC_GROWTH] += due - given;
        given = due;
    }
}

void ws_warn_of_collected(const ws_replay *r, const ws_replayed_heap *heap)
{
    ws_recording *recording = r->analysis->recording;
    const char *module = ws_modules_name(r->analysis->modules, heap->module);
    if (heap->plan.flags & WS_PLAN_WASM_GC)
        ws_recording_warn(recording,
                          "the engine collects the objects of %s, so frees cannot be seen and "
                          "nothing is known to be live; sizes are estimated from the types",
                          module);
    else if (heap->plan.flags & WS_PLAN_TINYGO)
        ws_recording_warn(recording,
                          "TinyGo's collector in %s shows neither frees nor types, so nothing is "
                          "known to be live",
                          module);
    else if (!heap->scanned && !r->stopped)
        ws_recording_warn(recording,
                          "%s did not come to an end, so its live figures include garbage that Go "
                          "had not yet collected",
                          module);
}
