#include "replay/code.h"

#include "base/map.h"

/* Until `link`, branches and targets hold positions in the body, not ops. */
typedef struct translation {
    ws_code *code;
    const ws_body *body;
    const ws_trace_plan *plan;
    ws_arena *arena;
    uint32_t position;
    uint32_t *op_at;   /* for each position: the first op at or after it */
    ws_u32_vec opens;  /* the positions of the open blocks */
    ws_map guard_ends; /* from a `try` to the offset of its first catch */
} translation;

static const ws_insn *insn_at(const translation *t, uint32_t position)
{
    return &t->body->insns.items[position];
}

static void add(translation *t, unsigned action, uint32_t a, uint64_t b)
{
    const ws_insn *insn = insn_at(t, t->position);
    WS_PUSH(&t->code->ops, (ws_code_op){(uint16_t)action, insn->op, a, b, insn->offset});
}

static ws_types keep(translation *t, ws_types types)
{
    if (!types.len)
        return WS_NO_TYPES;
    return (ws_types){ws_arena_copy(t->arena, types.items, types.len, sizeof(ws_type)), types.len};
}

static void add_detailed(translation *t, unsigned action, uint32_t target)
{
    const ws_insn *insn = insn_at(t, t->position);
    bool typed = action == WS_DO_STORAGE || action == WS_DO_CHECK;
    ws_types outputs = typed ? keep(t, ws_insn_outputs(t->body, insn)) : WS_NO_TYPES;
    add(t, action, (uint32_t)t->code->details.len, 0);
    WS_PUSH(&t->code->details,
            (ws_code_detail){*insn, outputs, target, ws_trace_nan_type(insn->op)});
}

/* `height` is that of the operand stack as the branch is taken. */
static ws_code_target target_of(translation *t, uint32_t opener, uint32_t height)
{
    ws_code_target target = {.to = (uint32_t)t->body->insns.len - 1, .types = t->code->results};
    if (opener != WS_NONE) {
        const ws_insn *block = insn_at(t, opener);
        ws_type single;
        ws_types params, results;
        ws_block_signature(t->body->module, block->value, &single, &params, &results);
        target.to = block->op == WS_OP_LOOP ? opener : block->target;
        target.height = block->height - block->pops;
        target.types = block->op == WS_OP_LOOP ? params : results;
        if (!ws_block_is_indexed(block->value))
            target.types = keep(t, target.types);
    }
    target.moves = height != target.height + target.types.len;
    target.height += t->code->local_count;
    return target;
}

static uint32_t add_target(translation *t, ws_code_target target)
{
    WS_PUSH(&t->code->targets, target);
    return (uint32_t)t->code->targets.len - 1;
}

static void add_branch(translation *t, const ws_insn *insn)
{
    bool plain = insn->op == WS_OP_BR || insn->op == WS_OP_BR_IF;
    ws_code_target target = target_of(t, insn->target, insn->height - (insn->op == WS_OP_BR_IF));
    if (plain && !target.moves)
        add(t, insn->op, target.to, 0);
    else
        add_detailed(t, WS_DO_CONTROL, add_target(t, target));
}

static void add_br_table(translation *t, const ws_insn *insn)
{
    add(t, insn->op, (uint32_t)t->code->targets.len, insn->index - 1);
    for (uint32_t i = 0; i < insn->index; i++)
        add_target(t,
                   target_of(t, t->body->branches.items[insn->list + i].target, insn->height - 1));
}

static void add_clauses(translation *t, const ws_insn *insn)
{
    for (uint32_t i = 0; i < insn->index; i++) {
        const ws_branch *clause = &t->body->branches.items[insn->list + i];
        uint32_t target = add_target(t, target_of(t, clause->target, 0));
        bool has_ref = clause->kind == WS_CATCH_REF || clause->kind == WS_CATCH_ALL_REF;
        WS_PUSH(&t->code->handlers,
                (ws_code_handler){insn->offset, i, insn->offset, insn_at(t, insn->target)->offset,
                                  target, has_ref});
    }
}

static void add_catch(translation *t, const ws_insn *insn)
{
    const ws_insn *opener = insn_at(t, WS_LAST(&t->opens));
    if (opener->dead)
        return;
    bool first;
    uint64_t *guard_end = ws_map_at(&t->guard_ends, opener->offset, &first);
    if (first)
        *guard_end = insn->offset;
    uint32_t target = add_target(
        t, (ws_code_target){.to = t->position + 1,
                            .height = t->code->local_count + opener->height - opener->pops,
                            .types = keep(t, ws_insn_outputs(t->body, insn))});
    WS_PUSH(&t->code->handlers,
            (ws_code_handler){insn->offset, 0, opener->offset, (uint32_t)*guard_end, target});
}

static void add_delegation(translation *t, const ws_insn *insn)
{
    size_t outer = t->opens.len - 1;
    uint32_t resumes =
        insn->index < outer ? insn_at(t, t->opens.items[outer - 1 - insn->index])->offset : 0;
    WS_PUSH(&t->code->delegations,
            (ws_code_delegation){insn_at(t, insn->target)->offset, insn->offset, resumes});
}

static void add_marker(translation *t, const ws_insn *insn)
{
    bool is_catch = insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL;
    if (is_catch)
        add_catch(t, insn);
    if (insn->op == WS_OP_DELEGATE)
        add_delegation(t, insn);
    if (insn->op == WS_OP_END && insn->target == WS_NONE)
        add(t, WS_DO_LEAVE, 0, 0);
    else if (insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE)
        t->opens.len--;
    else if (insn->dead)
        return;
    else if (is_catch || insn->op == WS_OP_ELSE)
        add(t, WS_DO_JUMP, insn->target, 0);
    else if (insn->op == WS_OP_LOOP)
        add(t, WS_DO_TICK, 0, 0);
    else if (insn->op == WS_OP_TRY_TABLE)
        add_clauses(t, insn);
}

static void add_data_step(translation *t, const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    bool accesses = info->access != WS_ACCESS_NONE;
    bool storage = info->imm == WS_IMM_TABLE || info->imm == WS_IMM_MEMORY ||
                   info->prefix == 0xfb || (info->prefix == 0 && info->code >= 0xd0) ||
                   (insn->op >= WS_OP_MEMORY_INIT && insn->op <= WS_OP_I64_MUL_WIDE_U) ||
                   insn->op == WS_OP_ATOMIC_FENCE;
    if (storage || ws_trace_logs_result(t->plan, t->body->module, insn))
        add_detailed(t, WS_DO_STORAGE, 0);
    else if (info->feature == WS_FEATURE_SIMD)
        add_detailed(t, accesses ? WS_DO_VECTOR_ACCESS : WS_DO_VECTOR, 0);
    else if (info->feature == WS_FEATURE_THREADS)
        add_detailed(t, WS_DO_ATOMIC, 0);
    else if (info->imm == WS_IMM_LOCAL && t->body->locals.items[insn->index] == WS_V128)
        add(t, WS_DO_VECTOR_GET + (unsigned)insn->op - WS_OP_LOCAL_GET, insn->index, 0);
    else
        add(t, insn->op, insn->index, insn->value);
    if (ws_trace_logs_check(t->plan, t->body->module, insn))
        add_detailed(t, WS_DO_CHECK, 0);
}

static void add_step(translation *t, const ws_insn *insn)
{
    if (insn->op == WS_OP_IF) {
        bool has_else = insn->index2 > t->position && insn->index2 < insn->target;
        add(t, insn->op, has_else ? insn->index2 + 1 : insn->target, 0);
    } else if (insn->op == WS_OP_BR_TABLE) {
        add_br_table(t, insn);
    } else if (insn->op == WS_OP_BR || ws_op_has(insn->op, WS_FLAG_BRANCHES)) {
        add_branch(t, insn);
    } else if (ws_op_has(insn->op, WS_FLAG_CALLS | WS_FLAG_STOPS)) {
        add_detailed(t, WS_DO_CONTROL, 0);
        if (t->plan->ticks_after_calls && !ws_op_has(insn->op, WS_FLAG_STOPS))
            add(t, WS_DO_TICK, 0, 0);
    } else {
        add_data_step(t, insn);
    }
}

static void link(translation *t)
{
    WS_EACH (op, &t->code->ops)
        if (op->action == WS_OP_IF || op->action == WS_OP_BR || op->action == WS_OP_BR_IF ||
            op->action == WS_DO_JUMP)
            op->a = t->op_at[op->a];
    WS_EACH (target, &t->code->targets)
        target->to = t->op_at[target->to];
}

static bool ends_run(const ws_code_op *op)
{
    return !ws_code_is_in_run(op) || op->action == WS_OP_IF || op->action == WS_OP_BR ||
           op->action == WS_OP_BR_IF || op->action == WS_OP_BR_TABLE || op->action == WS_DO_JUMP;
}

/* The last op is no part of a run, so each op that is has one after it. */
static void measure_runs(ws_code *code)
{
    for (size_t i = code->ops.len - 1; i-- > 0;) {
        ws_code_op *op = &code->ops.items[i];
        if (ws_code_is_in_run(op))
            op->run = ws_code_is_step(op) + (ends_run(op) ? 0 : op[1].run);
    }
}

static void fuse_pairs(ws_code *code)
{
    for (ws_code_op *op = code->ops.items; op < &WS_LAST(&code->ops); op++) {
#define FUSED(first, second)                                             \
    if (op[0].action == WS_OP_##first && op[1].action == WS_OP_##second) \
        op->action = WS_DO_##first##_##second;
#include "replay/fused.def"
#undef FUSED
    }
}

void ws_code_sum_hits(ws_code *code)
{
    for (ws_code_op *op = code->ops.items; op < &WS_LAST(&code->ops); op++)
        if (!ends_run(op))
            op[1].hits += op->hits;
}

ws_code *ws_code_new(const ws_body *body, const ws_trace_plan *plan, ws_arena *arena)
{
    const ws_type_def *type = ws_func_type(body->module, body->func);
    ws_code *code = ws_alloc(1, sizeof *code);
    *code = (ws_code){.param_count = (uint32_t)type->params.len,
                      .local_count = (uint32_t)body->locals.len,
                      .max_height = body->max_height,
                      .results = type->results};
    translation t = {code, body, plan, arena, .op_at = ws_alloc(body->insns.len, sizeof(uint32_t))};
    add(&t, WS_DO_TICK, 0, 0);
    code->ops.items[0].offset = body->module->funcs.items[body->func].body.offset;
    for (; t.position < body->insns.len; t.position++) {
        const ws_insn *insn = insn_at(&t, t.position);
        t.op_at[t.position] = (uint32_t)code->ops.len;
        if (ws_op_has(insn->op, WS_FLAG_FREE))
            add_marker(&t, insn);
        else if (!insn->dead)
            add_step(&t, insn);
        if (ws_op_has(insn->op, WS_FLAG_OPENS))
            WS_PUSH(&t.opens, t.position);
    }
    link(&t);
    measure_runs(code);
    fuse_pairs(code);
    free(t.op_at);
    WS_FREE(&t.opens);
    ws_map_free(&t.guard_ends);
    return code;
}

void ws_code_free(ws_code *code)
{
    if (!code)
        return;
    WS_FREE(&code->ops);
    WS_FREE(&code->targets);
    WS_FREE(&code->details);
    WS_FREE(&code->handlers);
    WS_FREE(&code->delegations);
    if (code->body)
        ws_body_free(code->body);
    free(code->body);
    free(code);
}

const ws_code_handler *ws_code_handler_at(const ws_code *code, uint64_t site, uint64_t clause)
{
    size_t i = WS_COUNT_WHILE(at, code->handlers.items, code->handlers.len,
                              at->site < site || (at->site == site && at->clause < clause));
    const ws_code_handler *handler = i < code->handlers.len ? &code->handlers.items[i] : NULL;
    return handler && handler->site == site && handler->clause == clause ? handler : NULL;
}

bool ws_code_guards(const ws_code *code, const ws_code_handler *handler, uint32_t offset)
{
    if (offset <= handler->begin || offset >= handler->end)
        return false;
    WS_EACH (delegation, &code->delegations)
        if (delegation->begin > handler->begin && delegation->begin < offset &&
            offset < delegation->end)
            offset = delegation->resumes;
    return offset >= handler->begin;
}
