/* Turns lost blocks into findings. */
#include "analysis/heap/replay.h"
#include "wasm/body.h"

void ws_replay_loss(ws_replay *r, uint32_t heap, uint32_t address, uint64_t info, bool indirect)
{
    uint32_t site = (uint32_t)(info >> 33) - 1;
    bool added;
    uint64_t *id = ws_map_at(&r->loss_ids, ws_pair(heap, site), &added);
    if (added) {
        *id = r->losses.len;
        WS_PUSH(&r->losses, (ws_loss){heap, site, .address = address});
    }
    ws_loss *loss = &r->losses.items[*id];
    loss->direct += !indirect;
    loss->indirect += indirect;
    loss->bytes += (uint32_t)info;
}

static bool sets_local(const ws_insn *insn)
{
    return insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE;
}

/* Where the code that may run after a call starts: in a loop, that is before the call. */
static uint32_t resume_at(const ws_body *body, uint32_t call)
{
    for (uint32_t at = 0; at < call; at++)
        if (body->insns.items[at].op == WS_OP_LOOP && body->insns.items[at].target > call)
            return at;
    return call;
}

/* How many locals may hold a pointer during a call, and be read after it. */
static uint64_t pointers_held(const ws_body *body, uint32_t call)
{
    const ws_insn *insns = body->insns.items;
    if (call + 1 >= body->insns.len || insns[call + 1].op == WS_OP_UNREACHABLE)
        return 0;
    bool *may_hold = ws_alloc(body->locals.len + 1, sizeof *may_hold);
    for (size_t i = 0; i < ws_func_type(body->module, body->func)->params.len; i++)
        may_hold[i] = true;
    uint32_t resume = resume_at(body, call);
    uint32_t end = resume == call ? call : insns[resume].target;
    for (uint32_t at = 1; at < end; at++) {
        /* A frame's address and a constant are no blocks. */
        unsigned source = insns[at - 1].op;
        if (sets_local(&insns[at]) && source != WS_OP_I32_SUB && source != WS_OP_I32_CONST &&
            source != WS_OP_GLOBAL_GET)
            may_hold[insns[at].index] = true;
    }
    uint64_t count = 0;
    for (uint32_t at = resume; at < body->insns.len; at++) {
        const ws_insn *insn = &insns[at];
        if (insn->op == WS_OP_LOCAL_GET && may_hold[insn->index]) {
            ws_type type = body->locals.items[insn->index];
            count += type == WS_I32 || type == WS_I64;
            may_hold[insn->index] = false;
        } else if (sets_local(insn) && at > call && insn->height == 1 && resume == call) {
            may_hold[insn->index] = false;
        }
    }
    free(may_hold);
    return count;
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
            *held = call == WS_NONE ? 0 : pointers_held(&body, call);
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
    WS_PUSH(&out->findings, (ws_finding){.kind = WS_LEAK,
                                         .count = loss->direct + loss->indirect,
                                         .address = loss->address,
                                         .bytes = loss->bytes,
                                         .stack = WS_NONE,
                                         .allocated = out->sites.items[loss->site].stack,
                                         .freed = WS_NONE,
                                         .indirect_blocks = loss->indirect});
}

static void judge_heap(ws_replay *r, const ws_replayed_heap *heap)
{
    uint64_t room = r->losses.len ? held_by_locals(r->analysis, heap->exit_stack) : 0, doubtful = 0;
    bool any_held = false;
    WS_EACH (loss, &r->losses)
        any_held |= loss->heap == heap->index && loss->direct && loss->direct <= room;
    WS_EACH (loss, &r->losses) {
        if (loss->heap != heap->index)
            continue;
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

/* Why a heap was not searched, or NULL. */
static const char *unsearched(const ws_replayed_heap *heap)
{
    if (heap->plan.leaks == WS_LEAKS_LIVE || heap->scanned)
        return NULL;
    if (!(heap->plan.flags & WS_PLAN_PROGRAM))
        return "is a library, whose blocks its host may hold; --leaks=live makes a finding of each "
               "that is live at the end";
    return "did not reach a normal end";
}

void ws_find_leaks(ws_replay *r)
{
    WS_EACH (block, &r->blocks.entries)
        if (r->heaps.items[block->key >> 32].plan.leaks == WS_LEAKS_LIVE)
            ws_replay_loss(r, (uint32_t)(block->key >> 32), (uint32_t)block->key, block->value,
                           false);
    WS_EACH (heap, &r->heaps) {
        const uint32_t needed = WS_PLAN_WATCHED | WS_PLAN_FREES_SEEN;
        if ((heap->plan.flags & needed) != needed || heap->plan.leaks == WS_LEAKS_NONE ||
            heap->distrusted)
            continue;
        const char *reason = unsearched(heap);
        if (reason) {
            ws_recording_warn(r->analysis->recording, "leaks were not sought: %s %s",
                              ws_modules_name(r->analysis->modules, heap->module), reason);
            continue;
        }
        r->out->leaks_checked = true;
        judge_heap(r, heap);
    }
}
