/* Turns what was recognised, and the options, into the run-time's settings and the plan. */
#include "format/ledger.h"
#include "probes/heap/job.h"
#include "probes/heap/options.h"

enum { DEFAULT_QUARANTINE = 16 << 20, QUARANTINE_SHARE = 16, MAX_RED_ZONE = 16384 };
enum { HEAP_JS_STACKS = 2500, CHECK_JS_STACKS = 50000, DEFAULT_EVENTS = 250000 };

/* The most that the heap can ever take. */
static uint64_t heap_room(const ws_heap_job *pass)
{
    const ws_limits *memory = pass->probe->module->memories.items;
    uint64_t most = (memory->has_max ? WS_MIN(memory->max, WS_PAGE) : WS_PAGE) * WS_PAGE;
    return most - WS_MIN(most, pass->found.map.stack_top);
}

/* The smaller the memory, the likelier it is that the program needs nearly all of it. Red zones get
 * a quarter of 4 GiB, an eighth of 2 GiB, and so on down to 1/128. */
static uint32_t zone_budget(uint64_t room)
{
    return (uint32_t)WS_MAX(room / 128, (room >> 17) * (room >> 17));
}

static void configure_memory(ws_heap_job *pass, const ws_heap_options *options)
{
    const ws_recognition *found = &pass->found;
    uint64_t room = heap_room(pass);
    /* A build for Rtrace expects Rtrace's figures, which depend on where each block lies. */
    uint64_t usual =
        found->as.route == WS_AS_RTRACE ? 0 : WS_MIN(DEFAULT_QUARANTINE, room / QUARANTINE_SHARE);
    uint64_t quarantine = WS_GIVEN_OR(options->quarantine, usual);
    pass->config = (ws_heap_config){
        .mode = (pass->probe->module->memories.items[0].shared ? WS_MODE_THREADS : 0u) |
                (found->facts.wide ? WS_MODE_WIDE : 0u) |
                (found->map.has_return_area ? WS_MODE_RETURN_AREA : 0u) |
                (room / QUARANTINE_SHARE < DEFAULT_QUARANTINE ? WS_MODE_TIGHT : 0u),
        .quarantine = (uint32_t)WS_MIN(quarantine, UINT32_MAX),
        .zone_budget = options->red_zone.value ? UINT32_MAX : zone_budget(room),
        .heap_room = (uint32_t)WS_MIN(room, UINT32_MAX),
        .null_end = found->map.null_end,
        .stack_low = found->map.stack_low,
        .stack_top = found->map.stack_top,
        .data_start = found->map.data_start,
        .data_end = found->map.data_end,
        .constants_start = found->map.constants_start,
        .constants_end = found->map.constants_end,
        .heap_base = found->heap_base,
        .witness = found->families[0].witness};
    for (size_t i = 0; i < found->mains.len; i++) {
        ws_span body = pass->probe->module->funcs.items[found->mains.items[i]].body;
        pass->config.mains[i][0] = body.offset;
        pass->config.mains[i][1] = body.size;
    }
}

/* Gives WS_PLAN_ flags. */
static uint32_t configure_families(ws_heap_job *pass, const ws_heap_options *options,
                                   ws_heap_plan *plan)
{
    uint32_t flags = WS_PLAN_FREES_SEEN | WS_PLAN_RED_ZONES;
    const char *name = NULL;
    for (size_t i = 0; i < WS_MAX_FAMILIES; i++) {
        const ws_family *family = &pass->found.families[i];
        ws_heap_family *treatment = &pass->config.families[i];
        if (!family->entries.len)
            continue;
        *treatment = family->treatment;
        if (options->red_zone.value && treatment->red_zone &&
            !(treatment->flags & WS_FAMILY_VALIDATES))
            treatment->red_zone = (uint32_t)WS_MIN(options->red_zone.value, MAX_RED_ZONE);
        if (!(treatment->flags & WS_FAMILY_FREES_SEEN))
            flags &= ~(uint32_t)WS_PLAN_FREES_SEEN;
        if (!treatment->red_zone || treatment->flags & WS_FAMILY_ELASTIC)
            flags &= ~(uint32_t)WS_PLAN_RED_ZONES;
        name = name ? ws_arena_format(&pass->found.facts.arena, "%s and %s", name, family->name)
                    : family->name;
        WS_EACH (entry, &family->entries) {
            ws_plan_entry listed = {entry->func, (uint32_t)i, entry->role, entry->evidence,
                                    ws_str_of(entry->params)};
            plan->entries[plan->entry_count++] = listed;
        }
    }
    plan->allocator = ws_str_of(pass->found.collector ? pass->found.collector : name ? name : "");
    return name ? flags | WS_PLAN_WATCHED : WS_PLAN_FREES_SEEN;
}

/* The canonical ABI copies every value, so the other side of a component never holds a pointer. All
 * of such a module is then like a program's main. */
static bool is_called_canonically(const ws_probe *probe)
{
    const ws_part *part = probe->request->part;
    bool called = false;
    for (size_t func = 0; part && !part->shares_memory && func < probe->module->funcs.len; func++)
        called |= part->crossings[func].kind == WS_CROSSING_EXPORT;
    return called;
}

/* Where the module is its own host, any save may be the last, and a ledger would be in each. */
uint32_t ws_event_limit(const ws_probe *probe)
{
    const ws_heap_options *options = probe->request->options;
    bool own_host = probe->request->host == WS_HOST_WASI || probe->request->host == WS_HOST_EXPORTS;
    return (uint32_t)WS_GIVEN_OR(options->event_limit, own_host ? WS_ALL_EVENTS : DEFAULT_EVENTS);
}

void ws_configure_heap(ws_heap_job *pass, ws_heap_plan *plan)
{
    const ws_heap_options *options = pass->probe->request->options;
    const ws_recognition *found = &pass->found;
    configure_memory(pass, options);
    bool canonical = is_called_canonically(pass->probe), is_program = canonical || found->mains.len;
    if (canonical) {
        pass->config.mains[0][0] = 0;
        pass->config.mains[0][1] = UINT32_MAX;
    }
    plan->flags = configure_families(pass, options, plan) | (is_program ? WS_PLAN_PROGRAM : 0u) |
                  (found->inlined ? WS_PLAN_INLINED : 0u) |
                  (found->collector ? WS_PLAN_COLLECTED : 0u);
    const uint32_t all_seen = WS_PLAN_WATCHED | WS_PLAN_FREES_SEEN;
    bool js = pass->probe->request->host == WS_HOST_JS;
    bool leaks = pass->check && plan->leaks == WS_LEAKS_LOST &&
                 (plan->flags & all_seen) == all_seen &&
                 (is_program || found->possible_mains.len || (js && !found->as.route));
    uint64_t js_stacks =
        WS_GIVEN_OR(options->js_stacks, pass->check ? CHECK_JS_STACKS : HEAP_JS_STACKS);
    pass->config.js_stacks = js ? (uint32_t)WS_MIN(js_stacks, UINT32_MAX) : 0;
    pass->config.events = ws_event_limit(pass->probe);
    pass->config.module_tag = plan->module_tag;
    /* Whether a rule matches is known only after the run. */
    pass->config.halts = options->halt ? ~options->suppressed : 0;
    pass->config.mode |= (pass->check ? WS_MODE_CHECK : 0u) | (leaks ? WS_MODE_LEAKS : 0u) |
                         (js ? WS_MODE_JS : 0u) | (found->pairs_seen ? WS_MODE_PAIRS : 0u) |
                         (ws_probe_has_siblings(pass->probe) ? WS_MODE_SHARED : 0u);
}
