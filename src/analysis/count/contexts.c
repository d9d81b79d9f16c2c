/* Reads the tree of calling contexts that --stacks keeps. */
#include <string.h>

#include "analysis/count/counts.h"
#include "analysis/model/callers.h"
#include "format/count.h"

enum { MANY_CONTEXTS = 100000 };

typedef struct context {
    ws_count_model *model; /* NULL for a JavaScript stack, which is never a parent */
    uint32_t func, address;
    uint32_t parent; /* index, or WS_NONE */
    uint32_t call;   /* the offset of the parent's call */
    uint32_t script; /* the number of the JavaScript stack between the two, or 0 */
    uint32_t flags;
    const uint8_t *counters;
} context;

typedef WS_VEC(context) context_vec;

size_t ws_count_arena_start(const ws_count_plan *plan)
{
    return plan->counters * sizeof(uint64_t) +
           plan->indirects * sizeof(ws_count_way[WS_COUNT_WAYS]);
}

size_t ws_count_arena_item(const ws_buf *snapshot, size_t at)
{
    ws_count_context head;
    if (at + sizeof head > snapshot->len)
        return 0;
    memcpy(&head, snapshot->data + at, sizeof head);
    size_t size = head.tag ? head.size : sizeof(ws_count_link);
    return size >= sizeof head && size <= snapshot->len - at ? size : 0;
}

static bool find_parent(const context_vec *earlier, const ws_map *by_address,
                        const ws_count_context *head, context *out)
{
    const uint64_t *index = ws_map_find(by_address, head->parent);
    if (!index)
        return false;
    const context *parent = &earlier->items[*index];
    if (!parent->model) {
        out->parent = parent->parent;
        out->call = parent->call;
        out->script = out->model ? parent->script : out->script;
        out->flags |= parent->flags & WS_CONTEXT_OVERFLOW;
        return true;
    }
    size_t site = ((size_t)head->site - head->parent - sizeof *head) / sizeof(ws_count_site);
    if (site >= parent->model->sites.len)
        return false;
    out->parent = (uint32_t)*index;
    out->call = parent->model->sites.items[site];
    return true;
}

static bool read_counters(ws_count_reader *reader, size_t at, size_t size, context *out)
{
    const ws_module *module = reader->module->loaded->module;
    if (out->func < module->imported[WS_FUNC] || out->func >= module->funcs.len)
        return false;
    out->model = ws_count_model_of(reader, out->func);
    if (!out->model)
        return false;
    size_t sites_end = sizeof(ws_count_context) + out->model->sites.len * sizeof(ws_count_site);
    out->counters = reader->snapshot.data + at + WS_MIN(sites_end, size);
    return size == sites_end + out->model->counters * sizeof(uint64_t);
}

static bool read_context(ws_count_reader *reader, const context_vec *earlier,
                         const ws_map *by_address, size_t at, context *out)
{
    ws_count_context head;
    memcpy(&head, reader->snapshot.data + at, sizeof head);
    *out = (context){.func = head.tag - 1,
                     .address = reader->module->plan.address + (uint32_t)at,
                     .parent = WS_NONE,
                     .flags = head.flags};
    if (head.tag & WS_TAG_CALLERS)
        out->script = head.tag ^ WS_TAG_CALLERS;
    else if (!read_counters(reader, at, head.size, out))
        return false;
    reader->module->deepest = WS_MAX(reader->module->deepest, head.depth);
    return !head.parent || find_parent(earlier, by_address, &head, out);
}

static context_vec read_tree(ws_count_reader *reader)
{
    context_vec contexts = {0};
    ws_map by_address = {0};
    size_t at = ws_count_arena_start(&reader->module->plan);
    for (size_t size; (size = ws_count_arena_item(&reader->snapshot, at)); at += size) {
        if (memcmp(reader->snapshot.data + at, "\0\0\0", sizeof(uint32_t)) == 0) /* a link */
            continue;
        context read;
        if (!read_context(reader, &contexts, &by_address, at, &read)) {
            ws_recording_damaged(reader->analysis->recording,
                                 "%s: some calling contexts are damaged, and are left out",
                                 reader->module->loaded->name);
            break;
        }
        *ws_map_at(&by_address, read.address, NULL) = contexts.len;
        WS_PUSH(&contexts, read);
    }
    ws_map_free(&by_address);
    return contexts;
}

/* How well the path of a context fits a trap's stack. The engine may have cut the stack short, and
 * a context stands for all the sites of a recursive call. */
static uint64_t fit_of(const context_vec *contexts, uint32_t index,
                       const ws_count_trap_frames *frames)
{
    uint32_t depth = 0, same_sites = 0;
    for (; index != WS_NONE && depth < frames->len; depth++) {
        const context *each = &contexts->items[index];
        if (each->func != frames->items[depth].func)
            break;
        same_sites += depth + 1 < frames->len && each->call == frames->items[depth + 1].offset;
        index = each->parent;
    }
    bool whole = index == WS_NONE && depth == frames->len;
    return depth ? ws_pair(depth * 2 + whole, same_sites) : 0;
}

static void cut_contexts(ws_count_reader *reader, const context_vec *contexts,
                         const ws_count_trap_frames *frames)
{
    uint32_t best = WS_NONE;
    uint64_t best_fit = 1;
    /* Among equals the newest wins: a trap often comes on a path that is new. */
    for (uint32_t i = 0; frames->len && frames->items[0].cuts && i < contexts->len; i++) {
        uint64_t fit = fit_of(contexts, i, frames);
        if (fit >= best_fit) {
            best = i;
            best_fit = fit;
        }
    }
    WS_EACH (frame, frames) {
        if (!frame->cuts || best == WS_NONE || contexts->items[best].func != frame->func)
            return;
        WS_PUSH(&reader->cuts,
                (ws_count_cut){ws_pair(frame->func, contexts->items[best].address), frame->offset});
        best = contexts->items[best].parent;
    }
}

void ws_count_read_contexts(ws_count_reader *reader, const ws_u32_vec *traps)
{
    ws_profile *profile = &reader->analysis->profile;
    context_vec contexts = read_tree(reader);
    WS_EACH (trap, traps) {
        ws_count_trap_frames frames =
            ws_count_read_trap(reader, &reader->analysis->recording->traps.items[*trap]);
        cut_contexts(reader, &contexts, &frames);
        WS_FREE(&frames);
    }
    ws_count_sort_cuts(&reader->cuts);
    reader->crowded = contexts.len > MANY_CONTEXTS;

    uint32_t *callers = ws_alloc(contexts.len, sizeof *callers);
    ws_callers scripts = {0};
    for (size_t i = 0; i < contexts.len; i++) {
        const context *each = &contexts.items[i];
        if (!each->model)
            continue;
        uint32_t call = WS_NONE;
        if (each->parent != WS_NONE)
            call = ws_profile_location(profile, contexts.items[each->parent].model->function,
                                       each->call);
        else if (each->flags & WS_CONTEXT_OVERFLOW)
            call = ws_profile_location(
                profile, ws_profile_function(profile, WS_FUNCTION_HOST, "[other callers]", NULL),
                WS_NO_ADDRESS);
        uint32_t above = each->parent == WS_NONE ? WS_NONE : callers[each->parent];
        callers[i] = call == WS_NONE ? WS_NONE : ws_profile_stack(profile, above, call);
        if (each->script) {
            ws_callers_read(&scripts, profile, reader->analysis->recording, reader->instance);
            callers[i] = ws_callers_below(&scripts, profile, each->script, callers[i]);
        }
        reader->module->folded |= (each->flags & WS_CONTEXT_FOLDED) != 0;
        reader->module->overflowed |= (each->flags & WS_CONTEXT_OVERFLOW) != 0;
        ws_count_attribute(reader, each->model, each->func, each->address, each->counters,
                           callers[i]);
    }
    ws_callers_free(&scripts);
    free(callers);
    WS_FREE(&contexts);
}
