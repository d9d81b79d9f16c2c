/* Rewrites a function so that it keeps its place on the shadow stack.
 *
 * A function reads the address of its frame from a global as it starts. Before each call it stores
 * the call's offset there, and points the global at the next frame. Nothing is popped, so traps,
 * exceptions and unwinding cannot put the stack out of step. Only a function that the host may call
 * sets the global back. */
#include "probes/heap/job.h"
#include "probes/kit/survey.h"
#include "recognize/libc.h"
#include "wasm/limits.h"
#include "wasm/wasi.h"

enum { MAX_KEPT_LOCALS = 64 };

/* A call goes on the shadow stack only if something below it may ask for the stack. */
static bool asks_for_stack(const ws_heap_job *pass, uint32_t func)
{
    const ws_func_facts *f = &pass->found.facts.funcs[func];
    /* Any import but WASI's may call back. */
    if (func < pass->probe->module->imported[WS_FUNC])
        return pass->check || !ws_wasi_of(pass->probe->module, func, NULL);
    if (f->grows || ws_is(&pass->found, func, WS_PART_ENTRY | WS_PART_INLINES))
        return true;
    bool is_runtime = ws_is(&pass->found, func, WS_PART_RUNTIME) &&
                      ws_is(&pass->found, func, WS_PART_TRANSPARENT);
    return pass->check &&
           ((f->uses_pointers && !is_runtime) || f->has_frame || f->uses_low_memory ||
            (f->stores.len && f->stores.items[0] < pass->config.constants_end) ||
            ws_is(&pass->found, func, WS_PART_COPIES | WS_PART_FILLS | WS_PART_STRCPY));
}

static bool may_poison(const ws_heap_job *pass, uint32_t func)
{
    return func < pass->probe->module->imported[WS_FUNC] || pass->found.as.route ||
           pass->found.facts.funcs[func].calls_indirect ||
           ws_is(&pass->found, func, WS_PART_ENTRY | WS_PART_INTERNAL | WS_PART_INLINES);
}

void ws_find_needs(ws_heap_job *pass)
{
    const ws_facts *facts = &pass->found.facts;
    const ws_module *module = facts->module;
    for (uint32_t func = 0; func < module->funcs.len; func++)
        pass->needs[func] |= (asks_for_stack(pass, func) ? WS_NEEDS_STACK : 0u) |
                             (ws_is_exit(module, func) ? WS_MAY_EXIT : 0u) |
                             (may_poison(pass, func) ? WS_MAY_POISON : 0u);
    ws_mark_callers(facts, pass->needs, WS_MAY_POISON, true);
    ws_mark_callers(facts, pass->needs, WS_NEEDS_STACK, true);
    ws_mark_callers(facts, pass->needs, WS_MAY_EXIT, true);
    pass->indirect_needs_stack = ws_probe_has_siblings(pass->probe);
    for (uint32_t func = 0; func < module->funcs.len; func++)
        pass->indirect_needs_stack |=
            module->funcs.items[func].referenced && pass->needs[func] & WS_NEEDS_STACK;
    for (uint32_t func = 0; func < module->funcs.len && pass->indirect_needs_stack; func++)
        pass->needs[func] |= facts->funcs[func].calls_indirect ? WS_NEEDS_STACK : 0u;
    ws_mark_callers(facts, pass->needs, WS_NEEDS_STACK, true);
}

static bool call_needs_stack(const ws_heap_job *pass, const ws_insn *insn)
{
    if (insn->dead || !ws_op_has(insn->op, WS_FLAG_CALLS))
        return false;
    return insn->op == WS_OP_CALL || insn->op == WS_OP_RETURN_CALL
               ? pass->needs[insn->index] & WS_NEEDS_STACK
               : pass->indirect_needs_stack;
}

/* Past the last frame, calls share it. */
static void emit_enter(ws_heap_func *f)
{
    f->frame = ws_emit_local(f->e, WS_I32);
    ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->pass->top);
    ws_emit_tee(f->e, f->frame);
    ws_emit_frames(f->pass, f->e, WS_FRAMES_LIMIT);
    ws_emit_get(f->e, f->frame);
    ws_emit_frames(f->pass, f->e, WS_FRAMES_LIMIT);
    ws_emit(f->e, WS_OP_I32_LT_U);
    ws_emit(f->e, WS_OP_SELECT);
    ws_emit_set(f->e, f->frame);
}

static void emit_leave(const ws_heap_func *f)
{
    ws_emit_get(f->e, f->frame);
    ws_emit_index(f->e, WS_OP_GLOBAL_SET, f->pass->top);
}

/* Emscripten's main may end by having JavaScript throw, and its exports are called afterwards. */
static bool main_never_returns(const ws_heap_func *f, const ws_insn *call)
{
    const ws_module *module = f->body->module;
    uint32_t start = module->funcs.items[f->body->func].body.offset;
    const ws_heap_config *config = &f->pass->config;
    return call->op == WS_OP_CALL && call->index < module->imported[WS_FUNC] &&
           call[1].op == WS_OP_UNREACHABLE && config->mode & WS_MODE_SHARED &&
           (start == config->mains[0][0] || start == config->mains[1][0]);
}

/* A ws_heap_frame, as a number. */
static uint64_t frame_of(const ws_heap_job *pass, const ws_insn *call)
{
    if (pass->first_base == WS_NONE)
        return call->offset;
    return ws_pair(
        WS_FRAME_TAGGED | pass->config.module_tag,
        call->offset |
            (pass->found.mains.len || pass->found.possible_mains.len ? 0 : WS_FRAME_LIBRARY));
}

static void emit_push(const ws_heap_func *f, const ws_insn *call)
{
    if (f->parts & WS_PART_TRANSPARENT || ws_op_has(call->op, WS_FLAG_STOPS) ||
        main_never_returns(f, call)) {
        emit_leave(f);
        return;
    }
    ws_emit_get(f->e, f->frame);
    ws_emit_i64(f->e, frame_of(f->pass, call));
    ws_emit_mem(f->e, WS_OP_I64_STORE, f->pass->probe->memory, 0);
    ws_emit_get(f->e, f->frame);
    ws_emit_op_i32(f->e, WS_OP_I32_ADD, sizeof(ws_heap_frame));
    ws_emit_index(f->e, WS_OP_GLOBAL_SET, f->pass->top);
}

/* The locals that take a call's result may hold the only pointer to a block when the function calls
 * exit. Code that is not optimised, which never uses local.tee, keeps its variables in memory. */
static void list_kept_locals(const ws_heap_func *f, ws_u32_vec *kept)
{
    bool optimised = !f->pass->found.facts.funcs[f->body->func].has_frame;
    WS_EACH (insn, &f->body->insns) {
        optimised |= insn->op == WS_OP_LOCAL_TEE;
        if (insn->op != WS_OP_CALL || kept->len == MAX_KEPT_LOCALS ||
            !ws_is(&f->pass->found, insn->index, WS_PART_REACHES) ||
            (insn[1].op != WS_OP_LOCAL_SET && insn[1].op != WS_OP_LOCAL_TEE))
            continue;
        if (f->body->locals.items[insn[1].index] == f->pass->found.facts.address)
            WS_PUSH(kept, insn[1].index);
    }
    if (!optimised)
        kept->len = 0;
}

static void emit_call(const ws_heap_func *f, const ws_insn *call, const ws_u32_vec *kept)
{
    if (call->op == WS_OP_CALL && call[1].op == WS_OP_UNREACHABLE &&
        f->pass->needs[call->index] & WS_MAY_EXIT)
        WS_EACH (local, kept) {
            ws_emit_get(f->e, *local);
            ws_emit_narrow(f->pass, f->e);
            ws_emit_runtime(f->pass, f->e, "heap_root");
        }
    ws_emit_crossing(f, call);
    emit_push(f, call);
    ws_emit_original(f->e, call);
    if (f->pass->config.mode & WS_MODE_LEAKS && ws_allocates_exit_handlers(f->body, call)) {
        uint32_t block = ws_emit_scratch(f->e, WS_I32, 0);
        ws_emit_tee(f->e, block);
        ws_emit_get(f->e, block);
        ws_emit_runtime(f->pass, f->e, "heap_root");
    }
}

static void emit_grow(const ws_heap_func *f, const ws_insn *insn)
{
    ws_emit_original(f->e, insn);
    ws_emit_instance(f->pass, f->e, WS_AT_THREAD);
    ws_emit_top(f);
    ws_emit_i32(f->e, insn->offset);
    ws_emit_runtime(f->pass, f->e, "heap_grew");
}

/* Such a loop has no call and no return, and is not AssemblyScript's runtime. Gives the position
 * of its end. */
static uint32_t emit_loop_twice(ws_heap_func *f, uint32_t position)
{
    const ws_insn *loop = &f->body->insns.items[position];
    ws_emit_sweeps(f, position);
    ws_emit_block(f->e, WS_OP_IF, loop->value);
    for (int copy = 0; copy < 2; copy++) {
        f->swept = copy == 0;
        for (uint32_t at = position; at <= loop->target; at++)
            ws_emit_checked(f, at);
        ws_emit(f->e, f->swept ? WS_OP_ELSE : WS_OP_END);
    }
    return loop->target;
}

static void emit_body(ws_heap_func *f, const ws_u32_vec *kept)
{
    bool calls = false;
    WS_EACH (insn, &f->body->insns)
        calls = calls || call_needs_stack(f->pass, insn);
    const ws_func *about = &f->body->module->funcs.items[f->body->func];
    bool restores = calls && (about->exported || about->referenced ||
                              f->pass->found.facts.funcs[f->body->func].tail_called ||
                              f->body->func == f->body->module->start);
    f->frame = WS_NONE;
    if (calls)
        emit_enter(f);
    if (f->pass->check)
        ws_emit_parameter_checks(f);
    if (restores)
        ws_emit_body_block(f->e);
    for (uint32_t at = 0; at < f->body->insns.len; at++) {
        const ws_insn *insn = &f->body->insns.items[at];
        if (restores && !insn->dead && (insn->op == WS_OP_RETURN || ws_is_tail_call(insn)))
            emit_leave(f);
        if (ws_as_emit(f, insn))
            continue;
        if (insn->dead)
            ws_emit_original(f->e, insn);
        else if (call_needs_stack(f->pass, insn))
            emit_call(f, insn, kept);
        else if (insn->op == WS_OP_MEMORY_GROW && insn->index == 0)
            emit_grow(f, insn);
        else if (f->worker->checks.items[at].kind == WS_CHECK_LOOP && !f->compact)
            at = emit_loop_twice(f, at);
        else
            ws_emit_checked(f, at);
    }
    if (restores) {
        emit_leave(f);
        ws_emit(f->e, WS_OP_END);
    }
}

/* The allocator's calls to itself go past the wrappers. */
static void copy_internal(const ws_heap_func *f)
{
    WS_EACH (insn, &f->body->insns) {
        if ((insn->op == WS_OP_CALL || insn->op == WS_OP_RETURN_CALL) &&
            ws_is(&f->pass->found, insn->index, WS_PART_ENTRY) && f->parts & WS_PART_ENTRY)
            ws_emit_index(f->e, insn->op, insn->index);
        else
            ws_emit_original(f->e, insn);
    }
}

bool ws_heap_rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker,
                     ws_error *err)
{
    (void)err;
    ws_heap_job *pass = context;
    ws_heap_func f = {pass, e, body, &pass->workers[worker], pass->found.parts[body->func]};
    if (f.parts & WS_PART_INTERNAL) {
        copy_internal(&f);
        return true;
    }
    ws_u32_vec kept = {0};
    if (pass->needs[body->func] & WS_MAY_EXIT && pass->config.mode & WS_MODE_LEAKS)
        list_kept_locals(&f, &kept);
    ws_select_checks(&f);
    emit_body(&f, &kept);
    if (ws_emit_size(e) > WS_ENGINE_BODY_BYTES - WS_ENGINE_BODY_BYTES / 8) {
        ws_emit_restart(e);
        f.compact = true;
        emit_body(&f, &kept);
    }
    WS_FREE(&kept);
    return true;
}
