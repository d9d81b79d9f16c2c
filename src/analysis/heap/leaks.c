/* Turns lost blocks into findings. */
#include "analysis/heap/locals.h"
#include "analysis/heap/replay.h"
#include "recognize/toolchain.h"

void ws_replay_loss(ws_replay *r, uint32_t heap, uint32_t address, uint64_t info, bool indirect)
{
    uint32_t site = (uint32_t)(info >> 33) - 1;
    bool added;
    uint64_t *id = ws_map_at(&r->loss_ids, ws_pair(heap, site), &added);
    if (added) {
        *id = r->losses.len;
        WS_PUSH(&r->losses, (ws_loss){heap, site, *id, .address = address});
    }
    ws_loss *loss = &r->losses.items[*id];
    loss->direct += !indirect;
    loss->indirect += indirect;
    loss->bytes += (uint32_t)info;
}

/* A scan of memory cannot see wasm's locals. If the program exited from inside a call, this many
 * blocks may have been held in those of its callers. */
static uint64_t held_by_locals(ws_analysis *analysis, uint32_t stack)
{
    ws_profile *profile = &analysis->profile;
    ws_map by_location = {0};
    ws_body body = {0};
    ws_error ignored;
    uint64_t count = 0;
    for (; stack != WS_NONE; stack = profile->stacks.items[stack].parent) {
        bool added;
        uint64_t *held = ws_map_at(&by_location, profile->stacks.items[stack].location, &added);
        const ws_location *location = ws_stack_location(profile, stack);
        const ws_loaded_module *loaded = ws_function_module(profile, location->function);
        if (added && loaded &&
            ws_body_read(&body, loaded->module, profile->functions.items[location->function].index,
                         &ignored)) {
            uint32_t call = ws_body_find(&body, (uint32_t)location->address);
            *held = call == WS_NONE ? 0 : ws_locals_held(&body, call);
        }
        count += *held;
    }
    ws_body_free(&body);
    ws_map_free(&by_location);
    return count;
}

static void add_leak(ws_replay *r, const ws_loss *loss)
{
    ws_heap *out = r->out;
    out->lost_blocks += loss->direct + loss->indirect;
    out->lost_bytes += loss->bytes;
    WS_PUSH(&out->findings,
            (ws_finding){.kind = WS_LEAK,
                         .count = loss->direct + loss->indirect,
                         .address = loss->address,
                         .bytes = loss->bytes,
                         .stack = WS_NONE,
                         .allocated = out->sites.items[loss->site].stack,
                         .freed = WS_NONE,
                         .module = r->heaps.items[loss->heap].module,
                         .indirect_blocks = loss->indirect,
                         .is_live = r->heaps.items[loss->heap].plan.leaks == WS_LEAKS_LIVE});
}

static void judge_heap(ws_replay *r, const ws_replayed_heap *heap)
{
    if (!heap->loss_count)
        return;
    const ws_loss *first = r->losses.items + heap->first_loss, *end = first + heap->loss_count;
    /* A deep check has seen the locals. */
    uint64_t room = heap->deep ? 0 : held_by_locals(r->analysis, heap->exit_stack), doubtful = 0;
    bool any_held = false;
    for (const ws_loss *loss = first; loss < end; loss++)
        any_held |= loss->direct && loss->direct <= room;
    for (const ws_loss *loss = first; loss < end; loss++) {
        if (loss->direct > room || !any_held)
            add_leak(r, loss);
        else
            doubtful += loss->direct + loss->indirect;
    }
    if (doubtful)
        ws_recording_warn(r->analysis->recording,
                          "the program exited from inside a call, and nothing in memory points to "
                          "%llu of its blocks; the locals of its callers may, so they are not "
                          "counted as leaks (--leaks=live lists every block)",
                          (unsigned long long)doubtful);
}

/* Whether the program's last call was to an import other than exit, which threw. Emscripten does
 * that to keep a program alive after main. */
static bool was_unwound(ws_profile *profile, uint32_t stack)
{
    if (stack == WS_NONE)
        return false;
    const ws_location *location = ws_stack_location(profile, stack);
    const ws_loaded_module *loaded = ws_function_module(profile, location->function);
    if (!loaded || location->address >= loaded->module->bytes.len)
        return false;
    const ws_module *module = loaded->module;
    ws_cursor c = ws_cursor_of(module->bytes, 0);
    c.pos = (size_t)location->address;
    bool direct = ws_cursor_u8(&c) == ws_ops[WS_OP_CALL].code;
    uint32_t callee = ws_cursor_uleb32(&c);
    if (!direct || callee >= module->imported[WS_FUNC])
        return false;
    ws_str name = module->imports.items[module->funcs.items[callee].import].name;
    /* Under a minified name, only its type shows which import is exit. */
    const ws_type_def *type = ws_func_type(module, callee);
    if (ws_is_minified(module))
        return type->params.len != 1 || type->results.len;
    return ws_str_starts(name, "emscripten_") && !ws_str_is(name, "emscripten_force_exit");
}

/* Why a heap was not searched, or NULL. */
static const char *unsearched(ws_profile *profile, const ws_replayed_heap *heap)
{
    if (heap->plan.leaks == WS_LEAKS_LIVE)
        return NULL;
    if (heap->scanned)
        return was_unwound(profile, heap->exit_stack)
                   ? "was kept alive after main, so its host may still hold pointers to its blocks"
                   : NULL;
    if (heap->deep && heap->notes & (1u << WS_NOTE_REWOUND | 1u << WS_NOTE_CORRUPTED))
        return "has blocks that were no longer followed";
    if (heap->interim != WS_NO_INTERIM)
        return "has an instance that ran after its last search, and then was collected or stopped";
    if (!(heap->plan.flags & WS_PLAN_PROGRAM))
        return "is a library, whose blocks its host may hold; --leaks=live makes a finding of each "
               "that is live at the end";
    return "did not reach a normal end";
}

static int by_heap(const void *left, const void *right)
{
    const ws_loss *a = left, *b = right;
    return a->heap != b->heap ? WS_ORDER(a->heap, b->heap) : WS_ORDER(a->serial, b->serial);
}

void ws_find_leaks(ws_replay *r)
{
    WS_EACH (block, &r->blocks.entries)
        if (r->heaps.items[block->key >> 32].plan.leaks == WS_LEAKS_LIVE)
            ws_replay_loss(r, (uint32_t)(block->key >> 32), (uint32_t)block->key, block->value,
                           false);
    WS_SORT(&r->losses, by_heap);
    for (size_t i = r->losses.len; i-- > 0;) {
        r->heaps.items[r->losses.items[i].heap].first_loss = i;
        r->heaps.items[r->losses.items[i].heap].loss_count++;
    }
    WS_EACH (heap, &r->heaps) {
        const uint32_t needed = WS_PLAN_WATCHED | WS_PLAN_FREES_SEEN;
        if ((heap->plan.flags & needed) != needed || heap->plan.leaks == WS_LEAKS_NONE ||
            heap->distrusted)
            continue;
        /* The collector frees what nothing reaches. */
        if (heap->plan.flags & WS_PLAN_ASSEMBLYSCRIPT && heap->plan.leaks == WS_LEAKS_LOST) {
            heap->cannot_leak = !ws_replay_has_unmanaged(r);
            if (!heap->cannot_leak)
                ws_recording_warn(r->analysis->recording,
                                  "leaks of heap.alloc blocks were not sought; --leaks=live makes "
                                  "a finding of each block that is live at the end");
            continue;
        }
        const char *reason = unsearched(&r->analysis->profile, heap);
        if (reason) {
            r->out->some_unsearched = true;
            r->out->whole &= heap->interim == WS_NO_INTERIM;
            ws_recording_warn(r->analysis->recording, "leaks were not sought: %s %s",
                              ws_modules_name(r->analysis->modules, heap->module), reason);
            continue;
        }
        r->out->leaks_checked = heap->leaks_checked = true;
        judge_heap(r, heap);
    }
}
