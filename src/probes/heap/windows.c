/* Lets groups with one base share a reading of the shadow, across branches and harmless calls. Each
 * still tests its own bits where it stands, so no finding changes. */
#include "probes/heap/job.h"

enum { MAX_SOURCES = 16 };

static bool join_source(ws_group *source, const ws_group *g)
{
    int64_t distance = (int64_t)(g->first - source->first);
    if (source->id != g->id || g->position >= source->region || g->changed > source->position ||
        distance < -WS_MAX_SPAN || distance > WS_MAX_SPAN)
        return false;
    int64_t low = WS_MIN(source->read_low, distance + g->low);
    int64_t high = WS_MAX(source->read_high, distance + g->high);
    /* Below the source's base, the address could wrap around. */
    bool below = low < source->read_low && (uint64_t)-low > source->first - source->base;
    if (below || high - low > WS_MAX_SPAN)
        return false;
    source->read_low = (int32_t)low;
    source->read_high = (int32_t)high;
    return true;
}

/* A window that is used in a loop and filled before it must last for all of the loop. */
static uint32_t last_need(const ws_heap_func *f, const ws_group *source, const ws_group *g)
{
    const ws_u32_vec *loops = &f->worker->open_loops;
    size_t around = WS_COUNT_WHILE(loop, loops->items, loops->len, *loop < source->position);
    return around < loops->len ? f->body->insns.items[loops->items[around]].target : g->position;
}

/* Brings `open_loops` from one position to a later one. */
static void follow_loops(const ws_heap_func *f, uint32_t from, uint32_t to)
{
    ws_u32_vec *loops = &f->worker->open_loops;
    for (uint32_t at = from; at < to; at++) {
        const ws_insn *insn = &f->body->insns.items[at];
        if (insn->op == WS_OP_LOOP)
            WS_PUSH(loops, at);
        else if (insn->op == WS_OP_END && loops->len && WS_LAST(loops) == insn->target)
            loops->len--;
    }
}

static void find_sources(const ws_heap_func *f)
{
    ws_group *groups = f->worker->groups.items;
    uint32_t sources[MAX_SOURCES], count = 0;
    f->worker->open_loops.len = 0;
    for (uint32_t i = 0; i < f->worker->groups.len; i++) {
        ws_group *g = &groups[i];
        follow_loops(f, i ? g[-1].position : 0, g->position);
        g->source = i;
        g->read_low = g->low;
        g->read_high = g->high;
        for (uint32_t back = 1; back <= WS_MIN(count, MAX_SOURCES) && g->source == i; back++) {
            uint32_t index = sources[(count - back) % MAX_SOURCES];
            if (!join_source(&groups[index], g))
                continue;
            g->source = index;
            groups[index].needed_until =
                WS_MAX(groups[index].needed_until, last_need(f, &groups[index], g));
        }
        /* One copy of its loop lacks a group that is swept. */
        if (g->source == i && !g->swept)
            sources[count++ % MAX_SOURCES] = i;
    }
}

void ws_select_windows(const ws_heap_func *f)
{
    find_sources(f);
    ws_group *groups = f->worker->groups.items;
    uint32_t busy_until[WS_MAX_WINDOWS] = {0};
    WS_EACH (g, &f->worker->groups) {
        if (!groups[g->source].window)
            g->source = (uint32_t)(g - groups);
        for (uint32_t i = 0; i < WS_MAX_WINDOWS && g->needed_until && !g->window; i++)
            if (busy_until[i] < g->position) {
                busy_until[i] = g->needed_until;
                g->window = i + 1;
            }
    }
}
