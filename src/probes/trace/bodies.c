/* Rewrites the module's own functions: the clock, and the results that cannot be derived. */
#include "probes/trace/tracer.h"

/* Where one clause of a try_table lands, so that it can log before it goes to its label. */
typedef struct landing {
    ws_label block, target;
} landing;

typedef struct rewriting {
    const ws_tracer *t;
    ws_emitter *e;
    const ws_body *body;
    uint32_t level;     /* a local: the level at which this function runs */
    uint32_t clock;     /* a local that stands for the clock in a loop without calls, or WS_NONE */
    uint32_t next_call; /* the position of the first call not yet passed */
    uint32_t quiet_end; /* the position of the end of the outermost such loop */
    WS_VEC(landing) landings; /* of each open try_table: its clauses, then its own exit */
} rewriting;

static void emit_tick(rewriting *r, bool quiet)
{
    ws_emitter *e = r->e;
    ws_emit_i32(e, 0);
    if (quiet) {
        ws_emit_get(e, r->clock);
    } else {
        ws_emit_i32(e, 0);
        ws_emit_mem(e, WS_OP_I64_LOAD, r->t->probe->memory, r->t->rt.clock);
    }
    ws_emit_i64(e, 1);
    ws_emit(e, WS_OP_I64_ADD);
    if (quiet)
        ws_emit_tee(e, r->clock);
    ws_emit_mem(e, WS_OP_I64_STORE, r->t->probe->memory, r->t->rt.clock);
}

/* The clock is always stored, for a trap or a kill. Where no call can move it, it need not be
 * loaded, which keeps the store off the loop's critical path. */
static void emit_loop(rewriting *r, const ws_insn *insn, uint32_t position)
{
    const ws_insn *insns = r->body->insns.items;
    r->next_call = WS_MAX(r->next_call, position);
    while (r->next_call < r->body->insns.len && !ws_op_has(insns[r->next_call].op, WS_FLAG_CALLS))
        r->next_call++;
    bool quiet = r->next_call > insn->target;
    if (quiet && position >= r->quiet_end) {
        r->quiet_end = insn->target;
        if (r->clock == WS_NONE)
            r->clock = ws_emit_local(r->e, WS_I64);
        ws_emit_i32(r->e, 0);
        ws_emit_mem(r->e, WS_OP_I64_LOAD, r->t->probe->memory, r->t->rt.clock);
        ws_emit_set(r->e, r->clock);
    }
    ws_emit_original(r->e, insn);
    emit_tick(r, quiet);
}

/* With the tag's payload on the stack. */
static void emit_caught(rewriting *r, uint32_t tag, uint32_t site, uint32_t clause)
{
    ws_emit_get(r->e, r->level);
    ws_emit_i32(r->e, site);
    ws_emit_i32(r->e, clause);
    ws_emit_call(r->e, r->t->tags[tag].caught);
}

static uint32_t clause_tag(const rewriting *r, const ws_branch *clause)
{
    bool all = clause->kind == WS_CATCH_ALL || clause->kind == WS_CATCH_ALL_REF;
    return all ? (uint32_t)r->t->module->tags.len : clause->tag;
}

static bool clause_has_ref(const ws_branch *clause)
{
    return clause->kind == WS_CATCH_REF || clause->kind == WS_CATCH_ALL_REF;
}

/* A plain block stands for the try_table's label. Inside it are a block for each clause to land in,
 * and then the try_table itself. */
static void open_try_table(rewriting *r, const ws_insn *insn)
{
    ws_emitter *e = r->e;
    const ws_branch *clauses = r->body->branches.items + insn->list;
    size_t first = r->landings.len;
    for (uint32_t i = 0; i < insn->index; i++)
        WS_PUSH(&r->landings, (landing){.target = ws_original_label(e, clauses[i].depth)});

    ws_insn block = *insn;
    block.op = WS_OP_BLOCK;
    ws_emit_original(e, &block);
    WS_PUSH(&r->landings, (landing){.target = ws_original_label(e, 0)});
    ws_type single;
    ws_types params, results;
    ws_block_signature(r->t->module, insn->value, &single, &params, &results);
    ws_trace_emit_park(e, params);

    ws_branch *redirected = ws_alloc(insn->index, sizeof *redirected);
    for (uint32_t i = 0; i < insn->index; i++) {
        const ws_trace_tag *tag = &r->t->tags[clause_tag(r, &clauses[i])];
        ws_block_type type = clause_has_ref(&clauses[i]) ? tag->payload_and_ref : tag->payload;
        r->landings.items[first + i].block = ws_emit_block(e, WS_OP_BLOCK, type);
    }
    for (uint32_t i = 0; i < insn->index; i++) {
        redirected[i] = clauses[i];
        redirected[i].depth = ws_label_depth(e, r->landings.items[first + i].block);
    }
    ws_trace_emit_unpark(e, params);
    ws_insn inner = *insn;
    inner.list = 0;
    ws_emit_insn(e, &inner, redirected);
    free(redirected);
}

static void close_try_table(rewriting *r, const ws_insn *opener, const ws_insn *end)
{
    ws_emitter *e = r->e;
    const ws_branch *clauses = r->body->branches.items + opener->list;
    ws_emit(e, WS_OP_END);
    ws_emit_br(e, WS_OP_BR, WS_POP(&r->landings).target);
    for (uint32_t i = opener->index; i-- > 0;) {
        bool has_ref = clause_has_ref(&clauses[i]);
        ws_types ref = {(ws_type[]){ws_ref_type(WS_HEAP_EXN, false)}, has_ref};
        ws_emit(e, WS_OP_END);
        ws_trace_emit_park(e, ref);
        emit_caught(r, clause_tag(r, &clauses[i]), opener->offset, i);
        ws_trace_emit_unpark(e, ref);
        ws_emit_br(e, WS_OP_BR, WS_POP(&r->landings).target);
    }
    ws_emit_original(e, end);
}

static void emit_cast_test(rewriting *r, const ws_insn *insn)
{
    ws_types inputs = ws_insn_inputs(r->body, insn);
    uint32_t ref = ws_emit_scratch(r->e, inputs.items[inputs.len - 1], 0);
    ws_type wanted = (ws_type)insn->value;
    ws_emit_tee(r->e, ref);
    ws_emit_get(r->e, ref);
    ws_emit_index(r->e, ws_type_is_nullable(wanted) ? WS_OP_REF_TEST_NULL : WS_OP_REF_TEST,
                  ws_type_heap(wanted));
    ws_emit(r->e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_call(r->e, r->t->rt.value);
}

/* The logger returns the result, so that the engine need not save it across the call. */
static void emit_nan_check(rewriting *r, const ws_insn *insn, ws_type lanes)
{
    ws_emitter *e = r->e;
    ws_type type = ws_insn_outputs(r->body, insn).items[0];
    uint32_t result = ws_emit_scratch(e, type, 0);
    ws_emit_set(e, result);
    ws_label done = ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
    ws_emit_get(e, result);
    ws_emit_get(e, result);
    if (type == WS_V128) {
        ws_emit(e, lanes == WS_F32 ? WS_OP_F32X4_EQ : WS_OP_F64X2_EQ);
        ws_emit(e, WS_OP_I32X4_ALL_TRUE);
    } else {
        /* On x86, this takes one jump where `eq` takes two. */
        ws_emit(e, type == WS_F32 ? WS_OP_F32_GE : WS_OP_F64_GE);
    }
    ws_emit_hint(e, true);
    ws_emit_br(e, WS_OP_BR_IF, done);
    ws_emit_get(e, result);
    ws_emit_i32(e, insn->offset);
    ws_emit_call(e, type == WS_V128 ? r->t->nan128 : type == WS_F32 ? r->t->nan32 : r->t->nan64);
    ws_emit_set(e, result);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, result);
}

static void emit_results(rewriting *r, const ws_insn *insn)
{
    ws_types outputs = ws_insn_outputs(r->body, insn);
    if (!outputs.len) {
        ws_emit_i64(r->e, 0);
        ws_emit_call(r->e, r->t->rt.value);
    }
    ws_trace_emit_park(r->e, outputs);
    for (uint32_t i = 0; i < outputs.len; i++)
        ws_trace_emit_words(r->e, ws_emit_scratch(r->e, outputs.items[i], i), outputs.items[i],
                            r->t->rt.value);
    ws_trace_emit_unpark(r->e, outputs);
}

static void emit_call(rewriting *r, const ws_insn *insn)
{
    const ws_tracer *t = r->t;
    if (ws_trace_leaves_by(&t->plan, t->module, insn))
        ws_emit_index(r->e, WS_OP_RETURN_CALL, t->unwrapped[insn->index]);
    else
        ws_emit_original(r->e, insn);
    if (ws_op_has(insn->op, WS_FLAG_STOPS))
        return;
    if (ws_trace_logs_return(&t->plan, insn)) {
        bool direct = insn->op == WS_OP_CALL;
        ws_emit_at(r->e, insn->offset);
        ws_emit_get(r->e, r->level);
        ws_emit_call(r->e,
                     t->returned[direct ? t->module->funcs.items[insn->index].type : insn->index]);
    }
    if (t->plan.ticks_after_calls)
        emit_tick(r, false);
}

static void emit_plain(rewriting *r, const ws_insn *insn)
{
    const ws_tracer *t = r->t;
    if (!ws_trace_emit_mirrored(t, r->e, r->body, insn))
        ws_emit_original(r->e, insn);
    ws_type nan_type = ws_trace_nan_type(insn->op);
    if (nan_type)
        emit_nan_check(r, insn, nan_type);
    if (ws_trace_logs_result(&t->plan, t->module, insn) ||
        ws_trace_logs_check(&t->plan, t->module, insn))
        emit_results(r, insn);
    if (insn->op == WS_OP_MEMORY_GROW)
        ws_trace_emit_sizes(t, r->e);
}

static void emit_insn(rewriting *r, uint32_t position)
{
    const ws_insn *insns = r->body->insns.items;
    const ws_insn *insn = &insns[position];
    const ws_insn *opener =
        insn->op == WS_OP_END && insn->target != WS_NONE ? &insns[insn->target] : NULL;
    if (opener && opener->op == WS_OP_TRY_TABLE && !opener->dead) {
        close_try_table(r, opener, insn);
    } else if (insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL) {
        ws_emit_original(r->e, insn);
        emit_caught(r, insn->op == WS_OP_CATCH ? insn->index : (uint32_t)r->t->module->tags.len,
                    insn->offset, 0);
    } else if (insn->dead) {
        ws_emit_original(r->e, insn);
    } else if (insn->op == WS_OP_TRY_TABLE) {
        open_try_table(r, insn);
    } else if (insn->op == WS_OP_LOOP) {
        emit_loop(r, insn, position);
    } else if (ws_op_has(insn->op, WS_FLAG_CALLS)) {
        emit_call(r, insn);
    } else {
        if (ws_insn_info(insn)->imm == WS_IMM_CAST)
            emit_cast_test(r, insn);
        emit_plain(r, insn);
    }
}

static bool needs_level(const ws_tracer *t, const ws_body *body)
{
    WS_EACH (insn, &body->insns)
        if (insn->op == WS_OP_TRY || insn->op == WS_OP_TRY_TABLE ||
            ws_trace_logs_return(&t->plan, insn))
            return true;
    return false;
}

bool ws_trace_rewrite(void *tracer, ws_emitter *e, const ws_body *body, size_t worker,
                      ws_error *err)
{
    (void)worker;
    (void)err;
    rewriting r = {.t = tracer, .e = e, .body = body, .level = WS_NONE, .clock = WS_NONE};
    emit_tick(&r, false);
    if (needs_level(r.t, body)) {
        r.level = ws_emit_local(e, WS_I32);
        ws_trace_emit_level(r.t, e);
        ws_emit_set(e, r.level);
    }
    for (uint32_t position = 0; position < body->insns.len; position++)
        emit_insn(&r, position);
    WS_FREE(&r.landings);
    return true;
}
