/* How much of each heap was watched: the warnings, and the lists in the verdict of `check`. */
#include <string.h>

#include "analysis/heap/replay.h"

static bool is_check(const ws_replay *r)
{
    return strcmp(r->analysis->tool->name, "check") == 0;
}

static bool is_watched(const ws_replayed_heap *heap)
{
    return heap->plan.flags & WS_PLAN_WATCHED && !heap->distrusted;
}

/* AssemblyScript's simplest runtime has no allocator to call. */
static bool is_idle(const ws_replayed_heap *heap)
{
    return is_watched(heap) && !heap->called &&
           !(heap->plan.flags & (WS_PLAN_ASSEMBLYSCRIPT | WS_PLAN_TRACED));
}

/* A plan of the first release lists no entries, and has no flag for red zones. */
static bool has_red_zones(const ws_replayed_heap *heap)
{
    const uint32_t deciding = WS_PLAN_FREES_SEEN | WS_PLAN_INLINED | WS_PLAN_ASSEMBLYSCRIPT;
    return heap->plan.entry_count ? heap->plan.flags & WS_PLAN_RED_ZONES
                                  : (heap->plan.flags & deciding) == WS_PLAN_FREES_SEEN;
}

static void warn_of_gaps(const ws_replay *r, const ws_replayed_heap *heap)
{
    ws_recording *recording = r->analysis->recording;
    const char *module = ws_modules_name(r->analysis->modules, heap->module);
    const char *verb = is_check(r) ? "checked" : "profiled";
    uint32_t flags = heap->plan.flags;
    if (heap->deep && heap->deep->scope & WS_DEEP_THREADS)
        ws_recording_warn(recording,
                          "the heap of %s was not checked: a trace does not have the order of its "
                          "threads; use `check` without --deep",
                          module);
    else if (heap->deep && ws_str_is(heap->plan.allocator, "AssemblyScript"))
        ws_recording_warn(
            recording,
            "the heap of %s was not checked: for AssemblyScript, use `check` without --deep",
            module);
    else if (flags & WS_PLAN_ASSEMBLYSCRIPT)
        ws_warn_of_assemblyscript(r, heap);
    else if (flags & WS_PLAN_TRACED)
        ws_warn_of_collected(r, heap);
    else if (flags & WS_PLAN_COLLECTED)
        ws_recording_warn(recording, "the heap of %s was not %s: %.*s has a collector of its own",
                          module, verb, WS_STR_ARGS(heap->plan.allocator));
    else if (!(flags & WS_PLAN_WATCHED))
        ws_recording_warn(recording,
                          "the heap of %s was not %s: no allocator was found; if it has one, name "
                          "it with --allocator, or keep the module's names",
                          module, verb);
    else if (is_idle(heap) && heap->grew)
        ws_recording_warn(recording,
                          "the heap of %s was not %s: its memory grew, but the allocator that was "
                          "found (%.*s) was never called; name the real one with --allocator",
                          module, verb, WS_STR_ARGS(heap->plan.allocator));
    else if (!(flags & WS_PLAN_FREES_SEEN))
        ws_recording_warn(recording,
                          "the allocator of %s is only partly known: some frees are not seen, so "
                          "live figures are too high%s",
                          module,
                          heap->deep ? ", and overflows, uses after free and leaks were not checked"
                          : is_check(r)
                              ? ", no red zones were added, and leaks and uses after free "
                                "were not checked"
                              : "");
    else if (flags & WS_PLAN_INLINED && !(flags & WS_PLAN_RED_ZONES) && is_check(r) && !heap->deep)
        ws_recording_warn(
            recording,
            "part of the allocator of %s is inlined, so its blocks have no red zones, "
            "and most overflows were not checked",
            module);
    if (heap->reissued && flags & WS_PLAN_FREES_SEEN && !(flags & WS_PLAN_ASSEMBLYSCRIPT))
        ws_recording_warn(recording,
                          "blocks of %s were allocated again without being freed, as after its "
                          "memory or a pool is reset, so live figures may be too high",
                          module);
}

static void list_entries(const ws_replay *r, const ws_replayed_heap *heap)
{
    static const char *const roles[WS_ROLE_COUNT] = {"alloc",       "realloc", "free",
                                                     "usable-size", "resize",  "strdup"};
    static const char *const evidences[] = {"name", "trial", "shape", "option"};
    const char *module = ws_modules_name(r->analysis->modules, heap->module);
    WS_EACH (listed, &r->out->entries)
        if (strcmp(listed->module, module) == 0)
            return;
    for (const ws_plan_entry *e = heap->plan.entries;
         e < heap->plan.entries + heap->plan.entry_count; e++)
        if (e->role < WS_ROLE_COUNT && e->evidence < WS_COUNT_OF(evidences))
            WS_PUSH(&r->out->entries,
                    (ws_heap_entry){module, e->func, roles[e->role], evidences[e->evidence],
                                    ws_arena_str(&r->analysis->arena, e->params)});
}

void ws_describe_heaps(ws_replay *r)
{
    ws_heap *out = r->out;
    bool idle = false;
    size_t in_use = 0;
    out->frees_seen = true;
    out->whole = r->heaps.len > 0 && !out->some_unexamined;
    out->some_unwatched = out->some_unexamined;
    WS_EACH (heap, &r->heaps) {
        heap->distrusted |= heap->plan.flags & WS_PLAN_WALKED && !heap->scanned;
        warn_of_gaps(r, heap);
        heap->distrusted |= is_idle(heap) && heap->grew;
        bool frees_seen = heap->plan.flags & WS_PLAN_FREES_SEEN;
        out->whole &= is_watched(heap) && frees_seen &&
                      !(heap->notes & (1u << WS_NOTE_OUT_OF_MEMORY | 1u << WS_NOTE_HIGH_ADDRESS |
                                       1u << WS_NOTE_LOCK_LOST));
        out->whole &= !heap->deep || !(heap->deep->scope & WS_DEEP_CUT_SHORT);
        out->some_unwatched |= !is_watched(heap);
        if (!is_watched(heap))
            continue;
        out->red_zones = (out->red_zones || !out->watched) && has_red_zones(heap) &&
                         !(heap->notes >> WS_NOTE_ZONES_SPENT & 1);
        out->allocations_only =
            (out->allocations_only || !out->watched) && heap->plan.flags & WS_PLAN_NO_FREES;
        out->collected |= (heap->plan.flags & WS_PLAN_TRACED) != 0;
        out->watched = true;
        list_entries(r, heap);
        idle |= is_idle(heap);
        in_use += heap->called;
        out->frees_seen &= frees_seen;
        ws_list_once(r, &out->allocators, heap->plan.allocator);
    }
    if (idle && !out->allocations && !r->stopped)
        ws_recording_warn(r->analysis->recording,
                          "the allocator was never called; if the program does allocate, it uses "
                          "another allocator or an inlined one, whose blocks were not seen");
    if (out->is_cut && in_use > 1 && !out->allocations_only && !is_check(r))
        ws_recording_warn(r->analysis->recording,
                          "the peak of several heaps together is an estimate once an event log is "
                          "cut; --events=all makes it exact");
    if (!r->heaps.len && !out->some_unexamined)
        ws_recording_warn(
            r->analysis->recording,
            "the heap was not %s: no module with a memory ran, or --module matched none",
            is_check(r) ? "checked" : "profiled");
}

static void list_heap(const ws_replay *r, ws_text_vec *list, const ws_replayed_heap *heap,
                      const char *detail)
{
    char *text =
        ws_format("the heap of %s%s", ws_modules_name(r->analysis->modules, heap->module), detail);
    ws_list_once(r, list, ws_str_of(text));
    free(text);
}

static void list_faults(const ws_replay *r, const ws_replayed_heap *heap)
{
    ws_heap *out = r->out;
    if (!(heap->plan.flags & WS_PLAN_FREES_SEEN)) {
        list_heap(r, &out->checked, heap, ", only in part");
        list_heap(r, &out->unchecked, heap, ", for most overflows, uses after free and leaks");
        return;
    }
    bool bare = !heap->deep && !has_red_zones(heap) && !(heap->plan.flags & WS_PLAN_ASSEMBLYSCRIPT);
    char *faults = ws_format(", for %soverflows, uses after free%s", bare ? "some " : "",
                             heap->leaks_checked ? ", bad frees and leaks" : " and bad frees");
    list_heap(r, &out->checked, heap, faults);
    free(faults);
    if (bare)
        list_heap(r, &out->unchecked, heap, ", for overflows that only a red zone shows");
    if (heap->plan.flags & WS_PLAN_INLINED)
        list_heap(r, &out->unchecked, heap, ", in word accesses next to inlined allocator code");
    if (!heap->leaks_checked && !heap->cannot_leak)
        list_heap(r, &out->unchecked, heap,
                  heap->interim == WS_NO_INTERIM ? ", for leaks" : ", for leaks in some instances");
    else if (heap->held_blocks)
        list_heap(r, &out->unchecked, heap, ", for leaks of the blocks that JavaScript may hold");
}

void ws_list_checked(const ws_replay *r)
{
    static const char *const parts[WS_NOTE_COUNT] = {
        [WS_NOTE_UNKNOWN_FREE] = ", in blocks whose allocation was not seen",
        [WS_NOTE_OUT_OF_MEMORY] = ", after the probes ran out of memory",
        [WS_NOTE_HIGH_ADDRESS] = ", above 4 GiB",
        [WS_NOTE_REWOUND] = ", in blocks from before the host restored the memory",
        [WS_NOTE_GREW_ITSELF] = ", in memory that the allocator did not give out",
        [WS_NOTE_ZONES_SPENT] = ", for most overflows of the blocks that got no red zone",
        [WS_NOTE_CORRUPTED] = ", after a fault had damaged the allocator",
        [WS_NOTE_LOCK_LOST] = ", after a thread was stopped inside the allocator",
    };
    WS_EACH (heap, &r->heaps) {
        if (is_watched(heap))
            list_faults(r, heap);
        else
            list_heap(r, &r->out->unchecked, heap, "");
        for (size_t note = 0; note < WS_NOTE_COUNT && is_watched(heap); note++) {
            if (heap->notes >> note & 1 && parts[note])
                list_heap(r, &r->out->unchecked, heap, parts[note]);
        }
        if (heap->deep)
            ws_list_deep_scope(r, heap);
    }
}
