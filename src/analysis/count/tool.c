/* Builds the profile of a `count` recording. */
#include "analysis/count/counts.h"
#include "format/count.h"
#include "recording/region.h"

static void open_module(ws_analysis *analysis, ws_count_module *module, uint32_t index)
{
    const ws_loaded_module *loaded = ws_modules_get(analysis->modules, index);
    ws_error ignored;
    if (!loaded)
        return;
    if (!ws_count_plan_read(&module->plan, loaded->module, loaded->plan) ||
        !ws_weights_parse(&module->weights, module->plan.weights, &ignored)) {
        ws_recording_damaged(
            analysis->recording,
            "%s: the plan of its counters is missing or damaged, so it is left out", loaded->name);
        return;
    }
    module->loaded = loaded;
    module->models = (ws_count_model **)ws_alloc(loaded->module->funcs.len, sizeof *module->models);
    if (!analysis->profile.metric_count)
        ws_profile_metric(&analysis->profile, module->weights.unit, module->weights.unit);
    analysis->profile.has_stacks |= module->plan.stacks;
}

static bool any_set(const uint8_t *bytes, size_t len)
{
    uint8_t seen = 0;
    for (size_t i = 0; i < len; i++)
        seen |= bytes[i];
    return seen != 0;
}

static void cut_functions(ws_count_reader *reader, const ws_u32_vec *traps)
{
    WS_EACH (trap, traps) {
        ws_count_trap_frames frames =
            ws_count_read_trap(reader, &reader->analysis->recording->traps.items[*trap]);
        for (size_t i = 0; i < frames.len && frames.items[i].cuts; i++)
            WS_PUSH(&reader->cuts,
                    (ws_count_cut){ws_pair(frames.items[i].func, 0), frames.items[i].offset});
        WS_FREE(&frames);
    }
    ws_count_sort_cuts(&reader->cuts);
}

static void read_functions(ws_count_reader *reader, const ws_u32_vec *traps)
{
    const ws_module *module = reader->module->loaded->module;
    const ws_count_plan *plan = &reader->module->plan;
    cut_functions(reader, traps);
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        size_t first = plan->funcs[func].first_counter;
        size_t end =
            func + 1 < module->funcs.len ? plan->funcs[func + 1].first_counter : plan->counters;
        if (first > end || end > plan->counters)
            continue;
        const uint8_t *counters = reader->snapshot.data + first * sizeof(uint64_t);
        /* One that trapped before reaching a counter has its model already. */
        if (!reader->module->models[func] && !any_set(counters, (end - first) * sizeof(uint64_t)))
            continue;
        ws_count_model *model = ws_count_model_of(reader, func);
        if (model && model->counters <= end - first)
            ws_count_attribute(reader, model, func, 0, counters, WS_NONE);
    }
}

static void read_instance(ws_count_reader *reader, const ws_u32_vec *traps)
{
    ws_recording *recording = reader->analysis->recording;
    size_t fixed = ws_count_arena_start(&reader->module->plan);
    uint64_t saved = ws_region_size(recording, reader->instance, WS_COUNT_REGION);
    /* Pages of zeros are not saved, and the arena's last context may end in some. */
    enum { LARGEST_CONTEXT = 1 << 20 };
    size_t size = saved <= fixed ? fixed
                                 : (size_t)WS_MIN(saved + LARGEST_CONTEXT,
                                                  fixed + 2 * (size_t)WS_COUNT_ARENA_BYTES);
    ws_snapshot_read(recording, reader->instance, WS_COUNT_REGION, size, &reader->snapshot);
    reader->cuts.len = 0;
    if (reader->module->plan.stacks)
        ws_count_read_contexts(reader, traps);
    else
        read_functions(reader, traps);
    ws_count_read_targets(reader);
}

static uint64_t count_at(const ws_count_model *model, uint32_t offset)
{
    const ws_count_step *step = offset == WS_NONE ? NULL : ws_count_step_at(model, offset);
    return step ? step->count : 0;
}

/* Go enters a function again to resume it, and after it has grown the stack. */
static uint64_t calls_of(const ws_count_module *module, uint32_t func)
{
    const ws_count_model *model = module->models[func];
    const ws_go_code *go = ws_symbols_go_code(module->loaded->symbols, func);
    if (!go || !go->blocks.len || go->blocks.items[0].offset == WS_NONE)
        return model->edge_counts.items[0];
    uint64_t starts = count_at(model, go->blocks.items[0].offset);
    return starts - WS_MIN(starts, count_at(model, go->stack_growth));
}

static void finish_function(ws_profile *profile, ws_count_module *module, uint32_t func)
{
    const ws_count_model *model = module->models[func];
    ws_count_add_edges(profile, module, func);
    ws_function *function = &profile->functions.items[model->function];
    function->calls = calls_of(module, func);
    WS_EACH (step, &model->steps) {
        if (step->count)
            WS_PUSH(&function->insns,
                    (ws_counted_insn){step->offset, step->op, step->count, step->weight});
    }
    /* Entries are derived from exits, and a signal may stop the only call. */
    if (!function->calls && function->insns.len)
        function->calls = 1;
    for (size_t i = 0; i < model->edges.len; i++) {
        const ws_edge *edge = &model->edges.items[i];
        bool branch = edge->kind == WS_EDGE_TAKEN || edge->kind == WS_EDGE_UNTAKEN ||
                      edge->kind == WS_EDGE_TABLE;
        if (branch && model->edge_counts.items[i])
            WS_PUSH(&function->branches,
                    (ws_counted_branch){model->edge_offsets.items[i], edge->arm,
                                        model->edge_counts.items[i]});
    }
}

static void warn(ws_recording *recording, const ws_count_module *module)
{
    const char *name = module->loaded->name;
    if (module->lost_trap && recording->complete)
        ws_recording_warn(
            recording,
            "%s: a function stopped at a place that was not recorded (by a signal, the end of its "
            "thread, or a trap that the host did not report); counts along that one path may be "
            "off by "
            "one",
            name);
    if (!ws_symbols_go(module->loaded->symbols))
        ws_warn_of_unwinding(recording, module->loaded);
    if (module->folded)
        ws_warn_of_folding(recording, name, module->deepest);
    ws_buf unsplit = {0};
    ws_buf_put_grouped(&unsplit, module->unsplit);
    if (module->unsplit)
        ws_recording_warn(recording,
                          "%s: there are very many calling contexts, so light ones (%s %s in all) "
                          "are not split by line or inlined function; every function's figures "
                          "are still exact",
                          name, ws_buf_text(&unsplit), module->weights.unit);
    ws_buf_free(&unsplit);
    if (module->overflowed)
        ws_recording_warn(recording,
                          "%s: there was no room for more calling contexts; later ones are under "
                          "[other callers], and every self figure is still exact",
                          name);
}

static void close_module(ws_analysis *analysis, ws_count_module *module)
{
    if (module->loaded && !analysis->recording->traps.len)
        module->lost_trap |= !ws_count_is_balanced(module);
    for (uint32_t func = 0; module->loaded && func < module->loaded->module->funcs.len; func++) {
        if (module->models[func] && module->models[func]->function != WS_NONE)
            finish_function(&analysis->profile, module, func);
        ws_count_model_free(module->models[func]);
    }
    if (module->loaded)
        warn(analysis->recording, module);
    WS_EACH (calls, &module->indirect_calls)
        ws_map_free(calls);
    WS_FREE(&module->indirect_calls);
    ws_map_free(&module->indirect_sites);
    free((void *)module->models);
    ws_count_plan_free(&module->plan);
}

static void free_reader(ws_count_reader *reader)
{
    ws_buf_free(&reader->snapshot);
    ws_body_free(&reader->body);
    ws_flow_free(&reader->flow);
    WS_FREE(&reader->cuts);
    WS_FREE(&reader->flows);
    WS_FREE(&reader->balances);
    WS_FREE(&reader->inflows);
    WS_FREE(&reader->place_weights);
    WS_FREE(&reader->frames);
}

/* Lists of indices, one list for each of `count` things. */
static void free_lists(ws_u32_vec *lists, size_t count)
{
    for (size_t i = 0; i < count; i++)
        WS_FREE(&lists[i]);
    free(lists);
}

/* A trap also stops the other modules on its stack, as long as it is clear which instance of each.
 */
static void assign_trap(const ws_recording *recording, uint32_t index, const ws_u32_vec *instances,
                        ws_u32_vec *traps)
{
    const ws_recorded_trap *trap = &recording->traps.items[index];
    uint32_t own =
        trap->instance == WS_NONE ? WS_NONE : recording->instances.items[trap->instance].module;
    if (trap->instance != WS_NONE)
        WS_PUSH(&traps[trap->instance], index);
    for (size_t i = 0; i < trap->frame_count; i++) {
        uint32_t module = trap->frames[i].module;
        if (module == WS_NONE || module == own || instances[module].len != 1)
            continue;
        ws_u32_vec *its = &traps[instances[module].items[0]];
        if (!its->len || WS_LAST(its) != index)
            WS_PUSH(its, index);
    }
}

static bool build(ws_analysis *analysis, ws_error *err)
{
    (void)err;
    ws_recording *recording = analysis->recording;
    ws_u32_vec *traps = ws_alloc(recording->instances.len, sizeof *traps);
    ws_u32_vec *instances = ws_alloc(recording->modules.len, sizeof *instances);

    for (uint32_t i = 0; i < recording->instances.len; i++) {
        if (recording->instances.items[i].module < recording->modules.len)
            WS_PUSH(&instances[recording->instances.items[i].module], i);
    }

    for (uint32_t i = 0; i < recording->traps.len; i++)
        assign_trap(recording, i, instances, traps);

    ws_count_reader reader = {.analysis = analysis};
    for (uint32_t index = 0; index < recording->modules.len; index++) {
        ws_count_module module = {0};
        reader.module = &module;
        if (instances[index].len)
            open_module(analysis, &module, index);
        for (size_t i = 0; module.loaded && i < instances[index].len; i++) {
            reader.instance = instances[index].items[i];
            read_instance(&reader, &traps[reader.instance]);
        }
        close_module(analysis, &module);
    }
    if (!analysis->profile.metric_count)
        ws_profile_metric(&analysis->profile, "instructions", "instructions");
    analysis->profile.has_calls = analysis->profile.has_counts = true;
    free_reader(&reader);
    free_lists(traps, recording->instances.len);
    free_lists(instances, recording->modules.len);
    return true;
}

const ws_analyzer ws_count_analyzer = {build, .is_summed = true};
