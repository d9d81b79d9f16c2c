#include "debug/breakpoints.h"

typedef struct search {
    ws_breakpoints *set;
    bool backwards; /* the last hit of a stretch is wanted, and not the first */
    bool *sites;    /* NULL if there are only data breakpoints */
    ws_hit hit;
} search;

ws_breakpoint *ws_breakpoints_add(ws_breakpoints *set, const char *reason, const char *group,
                                  const char *condition)
{
    WS_PUSH(&set->all,
            (ws_breakpoint){++set->last_id, reason, ws_strdup(group), ws_strdup(condition)});
    return &WS_LAST(&set->all);
}

void ws_breakpoints_remove(ws_breakpoints *set, const char *reason, const char *group)
{
    size_t kept = 0;
    WS_EACH (point, &set->all) {
        if (reason && (strcmp(point->reason, reason) != 0 || strcmp(point->group, group) != 0)) {
            set->all.items[kept++] = *point;
            continue;
        }
        free(point->group);
        free(point->condition);
        WS_FREE(&point->places);
    }
    set->all.len = kept;
    if (reason)
        return;
    WS_FREE(&set->all);
    ws_live_stack_free(&set->stack);
}

/* Makes it the hit if its condition holds where the cursor is. */
static bool offer(search *s, const ws_breakpoint *point, uint64_t step)
{
    ws_live_stack *stack = &s->set->stack;
    bool holds = true, has_fault = false;
    ws_error fault;
    if (*point->condition) {
        ws_live_stack_read(stack, s->set->trace, 1);
        has_fault = !ws_evaluate_condition(stack->frames.len ? &stack->frames.items[0].scope
                                                             : &stack->outside,
                                           point->condition, &holds, &fault);
    }
    if (!holds && !has_fault)
        return false;
    s->hit.breakpoint = point;
    s->hit.step = step;
    s->hit.has_fault = has_fault;
    if (has_fault)
        s->hit.fault = fault;
    return true;
}

static bool at_site(void *context, ws_trace *trace)
{
    search *s = context;
    ws_trace_point here;
    if (!ws_trace_here(trace, &here))
        return false;
    WS_EACH (point, &s->set->all)
        WS_EACH (place, &point->places)
            if (place->offset == here.offset &&
                (!place->steps || here.began + place->steps == ws_trace_position(trace) + 1) &&
                offer(s, point, ws_trace_position(trace)))
                return s->backwards;
    return true;
}

/* Each kind of search narrows the range for those after it. */
static void search_stretch(search *s, uint64_t begin, uint64_t end)
{
    ws_trace *trace = s->set->trace;
    WS_EACH (point, &s->set->all) {
        if (!point->access.size || !ws_trace_seek(trace, begin))
            continue;
        for (const ws_row *row; (row = ws_trace_next_access(trace, &point->access, end, NULL));) {
            uint64_t step = row->step;
            if (offer(s, point, step + !s->backwards))
                *(s->backwards ? &begin : &end) = step + 1;
        }
    }
    /* Going forwards, the step that it starts from does not count. */
    begin += !s->backwards;
    if (s->sites && begin < end && ws_trace_seek(trace, begin))
        ws_trace_follow(trace, &(ws_trace_hooks){s->sites, s, at_site}, end);
}

ws_hit ws_breakpoints_search(ws_breakpoints *set, uint64_t from, uint64_t to)
{
    search s = {set, to < from};
    WS_EACH (point, &set->all) {
        WS_EACH (place, &point->places) {
            if (!s.sites)
                s.sites = ws_alloc(ws_trace_module(set->trace)->module->bytes.len, sizeof(bool));
            s.sites[place->offset] = true;
        }
    }
    if (!s.backwards)
        search_stretch(&s, from, to);
    for (uint64_t end = from; s.backwards && set->all.len && end > to && !s.hit.breakpoint;) {
        /* Skip only what every breakpoint allows. */
        uint64_t begin = 0, latest = 0;
        WS_EACH (point, &set->all) {
            uint64_t own_end = end;
            uint64_t own_begin = ws_trace_stretch_before(
                set->trace, point->access.size ? &point->access : NULL, &own_end);
            begin = WS_MAX(begin, own_begin);
            latest = WS_MAX(latest, own_end);
        }
        if (latest > to)
            search_stretch(&s, WS_MAX(begin, to), latest);
        end = begin;
    }
    free(s.sites);
    return s.hit;
}
