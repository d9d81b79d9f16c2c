/* Reads what `check --deep` has added to a trace: its findings, and how much it checked. */
#include "analysis/heap/replay.h"

/* Far more than the most findings take. */
enum { MOST_RESULT_BYTES = 1 << 26 };

static bool has_memory(const ws_replay *r, uint32_t module)
{
    const ws_loaded_module *loaded = ws_modules_get(r->analysis->modules, module);
    return !loaded || loaded->module->memories.len;
}

ws_deep_results *ws_read_deep_results(ws_replay *r, uint32_t instance)
{
    ws_recording *recording = r->analysis->recording;
    uint32_t module = recording->instances.items[instance].module;
    const char *name = ws_modules_name(r->analysis->modules, module);
    uint64_t size = ws_region_size(recording, instance, WS_DEEP_REGION_RESULTS);
    if (!size) {
        if (has_memory(r, module) && ws_module_is_selected(r->analysis, module)) {
            r->out->some_unexamined = true;
            ws_recording_warn(recording,
                              "%s was recorded and not checked; check it with `wasmscope check "
                              "--deep -o checked.wscope RECORDING`",
                              name);
        }
        return NULL;
    }
    ws_buf bytes = {0};
    ws_deep_results *results = WS_NEW(&r->analysis->arena, ws_deep_results, 1);
    bool ok =
        size <= MOST_RESULT_BYTES &&
        ws_snapshot_read(recording, instance, WS_DEEP_REGION_RESULTS, size, &bytes) &&
        ws_deep_results_read(
            results, (ws_bytes){ws_arena_copy(&r->analysis->arena, bytes.data, size, 1), size});
    ws_buf_free(&bytes);
    if (ok)
        return results;
    WS_FREE(&results->findings);
    r->out->some_unexamined = true;
    ws_recording_damaged(recording, "the results of the check of %s are damaged", name);
    return NULL;
}

static const char *text_of(const ws_replay *r, ws_str text)
{
    return text.len ? ws_arena_str(&r->analysis->arena, text) : NULL;
}

void ws_add_deep_findings(ws_replay *r, const ws_replayed_heap *heap)
{
    r->out->steps += heap->deep->steps;
    WS_EACH (deep, &heap->deep->findings) {
        ws_finding finding = ws_finding_of(r, heap, &deep->basic, deep->stack);
        finding.count = WS_MAX(deep->count, 1);
        finding.has_step = true;
        finding.step = deep->step;
        finding.instance = heap->logs.items[0].instance;
        finding.storage = deep->storage;
        finding.variable = text_of(r, deep->name);
        finding.declared = (ws_source_line){text_of(r, deep->file), deep->line};
        finding.callee = text_of(r, deep->callee);
        if (finding.kind == WS_HEAP_OVERFLOW &&
            finding.detail[WS_DETAIL_NOTICED] == WS_NOTICED_AT_READ)
            finding.noticed = WS_NOTICED_AT_READ;
        WS_PUSH(&r->out->findings, finding);
    }
}

static void list(const ws_replay *r, const ws_replayed_heap *heap, bool checked, const char *what,
                 const char *detail)
{
    char *text =
        ws_format("%s %s%s", what, ws_modules_name(r->analysis->modules, heap->module), detail);
    ws_list_once(r, checked ? &r->out->checked : &r->out->unchecked, ws_str_of(text));
    free(text);
}

static void list_variables(const ws_replay *r, const ws_replayed_heap *heap)
{
    uint32_t scope = heap->deep->scope;
    if (!(scope & WS_DEEP_HAS_DWARF)) {
        list(r, heap, false, "the stack and static variables of",
             ", which needs DWARF; build with -g");
        return;
    }
    list(r, heap, scope & WS_DEEP_FRAMES, "the stack variables of",
         !(scope & WS_DEEP_FRAMES) ? ""
         : scope & WS_DEEP_RUST    ? ", for overflows of arrays and uses after return"
                                   : ", for overflows and uses after return or scope");
    list(r, heap, scope & WS_DEEP_STATICS, "the static variables of",
         scope & WS_DEEP_STATICS ? ", for overflows" : "");
    if (!(scope & WS_DEEP_FRAMES))
        return;
    if (scope & WS_DEEP_UNDESCRIBED)
        list(r, heap, false, "the variables of", ", in the code that was built without -g");
    if (scope & WS_DEEP_OPTIMISED)
        list(r, heap, false, "the variables of", " that the optimiser has hidden; build with -O0");
    if (scope & WS_DEEP_NO_SOURCE)
        list(r, heap, false, "the variables of",
             ", for faults that only the source shows; keep it where the DWARF says");
}

void ws_list_deep_scope(const ws_replay *r, const ws_replayed_heap *heap)
{
    uint32_t scope = heap->deep->scope;
    bool heap_too = heap->plan.flags & WS_PLAN_WATCHED && !heap->distrusted;
    list(r, heap, scope & WS_DEEP_VALUES, "the values of",
         scope & WS_DEEP_VALUES && !heap_too ? ", for uninitialised ones from the stack"
                                             : ", for uninitialised ones");
    list_variables(r, heap);
    if (scope & WS_DEEP_FOREIGN)
        list(r, heap, false, "the host's own accesses to the memory of",
             ", and whether what the host could write to is initialised");
    if (scope & WS_DEEP_CUT_SHORT) {
        char *detail = ws_format(" after step %llu", (unsigned long long)heap->deep->steps);
        list(r, heap, false, "the run of", detail);
        free(detail);
    }
}
