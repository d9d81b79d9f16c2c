/* Sets up the check of one instance, runs it, and writes down the results. */
#include "deep/checker.h"
#include "symbols/path.h"
#include "wasm/layout.h"
#include "wasm/wasi.h"

enum { RETURN_AREA = 8, RETURN_AREA_END = 32 };

/* A collector's heap, and one that threads share, are not for us to check. */
static void plan_heap(ws_checker *c)
{
    const ws_recognition *found = c->found;
    ws_heap_plan *plan = &c->results.plan;
    *plan = (ws_heap_plan){WS_PLAN_FREES_SEEN | (found->mains.len ? WS_PLAN_PROGRAM : 0u),
                           (uint32_t)ws_module_id(c->m.module->bytes), ws_str_of(""),
                           c->request->leaks, c->request->rules};
    if (found->collector || found->as.route) {
        plan->flags |= WS_PLAN_COLLECTED;
        plan->allocator = ws_str_of(found->collector ? found->collector : "AssemblyScript");
        return;
    }
    for (uint32_t i = 0; i < WS_MAX_FAMILIES && !ws_checks(c, WS_DEEP_THREADS); i++) {
        const ws_family *family = &found->families[i];
        if (!family->entries.len)
            continue;
        plan->flags |= WS_PLAN_WATCHED | (found->inlined ? WS_PLAN_INLINED : 0u);
        if (!(family->treatment.flags & WS_FAMILY_FREES_SEEN))
            plan->flags &= ~(uint32_t)WS_PLAN_FREES_SEEN;
        plan->allocator =
            ws_str_of(plan->allocator.len ? ws_arena_format(&c->arena, "%s and %s",
                                                            plan->allocator.data, family->name)
                                          : family->name);
        WS_EACH (entry, &family->entries)
            plan->entries[plan->entry_count++] = (ws_plan_entry){
                entry->func, i, entry->role, entry->evidence, ws_str_of(entry->params)};
    }
}

/* A module that is built for threads may have started none. */
static bool has_threads(const ws_checker *c)
{
    const ws_recording *recording = c->request->source.recording;
    const ws_recorded_instance *own = &recording->instances.items[c->request->source.instance];
    bool others = false;
    WS_EACH (instance, &recording->instances)
        others |=
            instance->origin.process == own->origin.process && instance->thread != own->thread;
    return others && c->m.module->memories.items[0].shared;
}

/* A position-independent main module gets its stack from the host, just above its statics. */
static void map_memory(ws_checker *c)
{
    const ws_memory_map *map = &c->found->map;
    uint32_t low = map->stack_low, top = map->stack_top, base = c->found->facts.memory_base;
    if (base != WS_NONE) {
        low = (uint32_t)c->m.globals[base].bits + map->relocatable_size;
        top = map->relocatable_size && c->found->families[0].entries.len ? ws_stack_pointer(c) : 0;
    }
    if (low < top && top <= c->size)
        c->stack = c->main_stack = (ws_bounds){low, top - low};
    c->deepest = top;
    c->constants = (ws_bounds){map->constants_start, map->constants_end - map->constants_start};
    c->null_end = (uint32_t)WS_MIN(map->null_end, c->size);
    for (uint32_t granule = 0; granule < c->null_end >> WS_GRANULE_SHIFT; granule++)
        c->owners[granule] = WS_NULL_PAGE;
    if (map->has_return_area)
        ws_open_low_memory(c, RETURN_AREA, RETURN_AREA_END);
    if (map->data_start < map->data_end && map->data_end <= c->size)
        c->first_data = ws_arena_copy(&c->arena, c->bytes + map->data_start,
                                      map->data_end - map->data_start, 1);
}

static void expose_exports(ws_checker *c)
{
    const ws_module *module = c->m.module;
    WS_EACH (export, &module->exports)
        if (export->kind == WS_GLOBAL && !module->globals.items[export->index].is_mutable &&
            module->globals.items[export->index].type == c->found->facts.address)
            ws_expose(c, c->m.globals[export->index].bits, 0);
}

static bool start(ws_checker *c)
{
    const ws_module *module = c->m.module;
    c->m.host_writes = ws_host_writes;
    c->wide = c->found->facts.wide;
    c->main = WS_NONE;
    c->funcs = ws_alloc(module->funcs.len + 1, sizeof *c->funcs);
    c->globals = ws_alloc(module->globals.len + 1, sizeof *c->globals);
    c->wasi = ws_alloc(module->imported[WS_FUNC] + 1, sizeof *c->wasi);
    uint32_t exported = ws_module_export(module, WS_MEMORY, "memory");
    for (uint32_t i = 0; i < module->imported[WS_FUNC] && (!exported || exported == WS_NONE); i++)
        c->wasi[i] = ws_wasi_of(module, i, NULL);
    c->results.scope = (has_threads(c) ? WS_DEEP_THREADS : WS_DEEP_VALUES) |
                       (c->m.plan.foreign[WS_MEMORY][0] ? WS_DEEP_FOREIGN : 0u);
    plan_heap(c);
    if (c->results.plan.flags & WS_PLAN_COLLECTED)
        c->results.scope &= ~(uint32_t)WS_DEEP_VALUES;
    ws_objects_start(c);
    ws_deep_event(c, WS_EVENT_START, WS_ROOT_STACK, 0, c->results.plan.module_tag);
    if (c->m.phase == WS_OVER || !ws_deep_fit_memory(c))
        return false;
    map_memory(c);
    expose_exports(c);
    if (!ws_symbols_variables(c->symbols))
        return true;
    c->results.scope |= WS_DEEP_HAS_DWARF;
    if (!c->wide) {
        ws_list_static_places(c);
        c->results.scope |= (c->found->facts.stack_pointer != WS_NONE ? WS_DEEP_FRAMES : 0u) |
                            (c->statics.len ? WS_DEEP_STATICS : 0u);
    }
    return true;
}

/* A toolchain's libraries may also lack DWARF, and then only their names show them. rustc
 * makes a main of its own. */
static bool lacks_dwarf(const ws_checker *c, const ws_deep_func *func)
{
    if (func->storage.described || !func->frame_size ||
        ws_is(c->found, func->index, WS_PART_INTERNAL))
        return false;
    const char *name = ws_symbols_name(c->symbols, func->index);
    if (func->is_main)
        return !ws_checks(c, WS_DEEP_RUST);
    return *name != '_' && !strstr(name, "std::") && !strstr(name, "core::") &&
           !strstr(name, "alloc::") && !strstr(name, "__");
}

static uint32_t limits_of(ws_checker *c, const ws_deep_func *func, ws_source_line declared)
{
    return (func->optimised ? WS_DEEP_OPTIMISED : 0u) |
           (func->storage.is_rust ? WS_DEEP_RUST : 0u) |
           (ws_source_is_at_hand(c, declared) ? 0u : WS_DEEP_NO_SOURCE);
}

/* A toolchain's libraries may have DWARF where the program has none. And Asyncify leaves the DWARF
 * but hides each frame's base. */
static void narrow_scope(ws_checker *c)
{
    size_t described = 0, framed = 0, found = 0;
    for (uint32_t i = 0; i < c->m.module->funcs.len; i++) {
        const ws_deep_func *func = c->funcs[i];
        ws_source_line declared = func && func->storage.has_variables
                                      ? ws_symbols_declaration(c->symbols, i)
                                      : (ws_source_line){0};
        if (!declared.file || ws_is_library_path(declared.file))
            continue;
        c->results.scope |= func->frame_size ? limits_of(c, func, declared) : 0;
        described++;
        framed += func->storage.variables.len != 0;
        found += func->places.len != 0;
    }
    for (uint32_t i = 0; described && i < c->m.module->funcs.len; i++)
        if (c->funcs[i] && lacks_dwarf(c, c->funcs[i]))
            c->results.scope |= WS_DEEP_UNDESCRIBED;
    if (!described && !c->wide)
        c->results.scope &= ~(uint32_t)(WS_DEEP_HAS_DWARF | WS_DEEP_FRAMES | WS_DEEP_STATICS);
    if (2 * found < framed)
        c->results.scope &= ~(uint32_t)WS_DEEP_FRAMES;
}

/* A program that dies has had no chance to free anything, unless memory is what it died of. */
static void finish(ws_checker *c)
{
    const uint32_t all_seen = WS_PLAN_WATCHED | WS_PLAN_FREES_SEEN;
    narrow_scope(c);
    if (c->m.ending != WS_TRACE_FINISHED)
        return;
    ws_deep_end_calls(c);
    ws_host_finished(c);
    if ((c->results.plan.flags & all_seen) == all_seen && c->request->leaks == WS_LEAKS_LOST &&
        !c->distrusted && !c->rewound && (!(c->trapped || c->m.fatal_trap) || c->ran_out))
        ws_deep_find_leaks(c);
}

static void write_results(ws_checker *c)
{
    const ws_trace_source *source = &c->request->source;
    if (c->m.ending != WS_TRACE_FINISHED)
        c->results.scope |= WS_DEEP_CUT_SHORT;
    if (c->m.ending == WS_TRACE_FAILED)
        ws_writer_warn(c->request->writer, "%s was checked only in part: %s", source->loaded->name,
                       c->m.failure.message);
    if (c->found->unwatched)
        ws_writer_warn(c->request->writer,
                       "%s has a heap of its own, which was not watched: there is room for two, "
                       "and --allocator takes the second",
                       c->found->unwatched);
    if (c->m.module->memories.len > 1)
        ws_writer_warn(c->request->writer, "only the first of the module's memories was checked");
    if (c->rewound)
        ws_retract_stray_writes(c);
    c->results.steps = c->m.r.step;
    ws_deep_flush(c);
    ws_buf bytes = {0};
    ws_deep_results_write(&c->results, &bytes);
    ws_deep_save(c, WS_DEEP_REGION_RESULTS, 0, ws_buf_bytes(&bytes));
    ws_buf_free(&bytes);
}

static void release(ws_checker *c)
{
    for (size_t i = 0; c->funcs && i < c->m.module->funcs.len; i++)
        ws_deep_func_free(c->funcs[i]);
    WS_EACH (parked, &c->parked) {
        WS_FREE(&parked->calls);
        ws_buf_free(&parked->cells);
    }
    ws_map *const maps[] = {&c->listed,    &c->notes,  &c->exposed_statics, &c->filled,
                            &c->survivals, &c->stacks, &c->reported};
    for (size_t i = 0; i < WS_COUNT_OF(maps); i++)
        ws_map_free(maps[i]);
    void *const arrays[] = {(void *)c->funcs, c->globals,
                            (void *)c->wasi,  c->anchors.items,
                            c->statics.items, c->calls.items,
                            c->cells.items,   c->owned.items,
                            c->parked.items,  c->lowerings.items,
                            c->roots.items,   c->local_roots.items,
                            c->newborn.items, c->results.findings.items};
    for (size_t i = 0; i < WS_COUNT_OF(arrays); i++)
        free(arrays[i]);
    ws_sources_free(c);
    ws_objects_free(c);
    ws_buf_free(&c->events);
    ws_arena_free(&c->arena);
    ws_machine_close(&c->m);
    free(c);
}

bool ws_deep_check(const ws_deep_request *request, ws_error *err)
{
    const ws_trace_source *source = &request->source;
    ws_checker *c = ws_alloc(1, sizeof *c);
    c->request = request;
    c->found = request->found;
    c->symbols = source->loaded->symbols;
    bool ok = ws_machine_open(&c->m, source->recording, source->instance, source->loaded, err);
    if (ok && start(c)) {
        while (c->m.phase != WS_OVER) {
            ws_deep_follow_host(c);
            ws_deep_run(c);
        }
        finish(c);
    }
    if (ok)
        write_results(c);
    if (source->progress)
        source->progress("checking", -1);
    release(c);
    return ok;
}
