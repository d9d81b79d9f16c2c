/* The first look at every function: how many counters it may need, and whether it always returns.
 *
 * A call of a function that always returns needs no counter of its own. A trap below such calls is
 * put right from the trap's stack, so they may only nest a few frames deep. Under a
 * host that reports no stack, every call gets a counter. */
#include "probes/count/count.h"

enum { MAX_RETURNING_DEPTH = 4 }; /* js/core/guards.cjs asks V8 for enough frames */

typedef struct direct_calls {
    const uint32_t *callees;
    uint32_t count;
    bool may_not_return; /* whatever its callees do */
} direct_calls;

typedef struct surveyor {
    ws_count *count;
    direct_calls *calls;
    struct {
        ws_u32_vec callees;
        ws_arena arena;
    } workers[WS_MAX_WORKERS];
} surveyor;

static uint32_t written_table(const ws_insn *insn)
{
    if (insn->op == WS_OP_TABLE_SET || insn->op == WS_OP_TABLE_FILL || insn->op == WS_OP_TABLE_COPY)
        return insn->index;
    return insn->op == WS_OP_TABLE_INIT ? insn->index2 : WS_NONE;
}

/* The edges that the instruction adds to the flow graph, less the nodes. */
static uint32_t cycles_added(const ws_insn *insn, uint32_t open_blocks)
{
    if (insn->op == WS_OP_BR_TABLE)
        return WS_MIN(insn->index, open_blocks) - 1;
    if (insn->op == WS_OP_TRY_TABLE)
        return insn->index;
    return ws_op_has(insn->op, WS_FLAG_BRANCHES) || ws_count_is_site(insn) ||
           insn->op == WS_OP_IF || insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL;
}

static bool may_not_return(const ws_insn *insn)
{
    if (ws_op_has(insn->op, WS_FLAG_CALLS))
        return insn->op != WS_OP_CALL;
    return insn->op == WS_OP_UNREACHABLE || insn->op == WS_OP_THROW ||
           insn->op == WS_OP_THROW_REF || insn->op == WS_OP_MEMORY_ATOMIC_WAIT32 ||
           insn->op == WS_OP_MEMORY_ATOMIC_WAIT64;
}

static bool survey_body(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    (void)err;
    surveyor *s = context;
    ws_count_survey *survey = &s->count->surveys[body->func];
    direct_calls *calls = &s->calls[body->func];
    ws_u32_vec *callees = &s->workers[worker].callees;
    callees->len = 0;
    uint32_t open_blocks = 1, counters = 1;
    WS_EACH (insn, &body->insns) {
        open_blocks += ws_op_has(insn->op, WS_FLAG_OPENS);
        open_blocks -= insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE;
        counters += cycles_added(insn, open_blocks) + ws_has_length(insn->op);
        if (insn->dead)
            continue;
        survey->indirects += ws_count_is_indirect(insn);
        calls->may_not_return |= may_not_return(insn);
        if (insn->op == WS_OP_CALL)
            WS_PUSH(callees, insn->index);
        else if (written_table(insn) != WS_NONE)
            __atomic_store_n(&s->count->plan.tables_written[written_table(insn)], true,
                             __ATOMIC_RELAXED);
    }
    survey->counters = counters;
    calls->count = (uint32_t)callees->len;
    calls->callees =
        ws_arena_copy(&s->workers[worker].arena, callees->items, callees->len, sizeof(uint32_t));
    return true;
}

/* Each round finds those one level further from the leaves. */
static void find_returning(const surveyor *s, const ws_module *module)
{
    bool *returns = s->count->plan.returns;
    ws_u32_vec found = {0};
    for (int round = 0; round < MAX_RETURNING_DEPTH; round++) {
        for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
            const direct_calls *calls = &s->calls[func];
            bool all_return = !returns[func] && !calls->may_not_return;
            for (uint32_t i = 0; all_return && i < calls->count; i++)
                all_return = returns[calls->callees[i]];
            if (all_return)
                WS_PUSH(&found, func);
        }
        while (found.len)
            returns[WS_POP(&found)] = true;
    }
    WS_FREE(&found);
}

bool ws_count_survey_module(ws_count *count, ws_error *err)
{
    const ws_module *module = count->probe->module;
    surveyor s = {.count = count, .calls = ws_alloc(module->funcs.len, sizeof *s.calls)};
    bool ok = ws_survey_code(&count->code, module, survey_body, &s, err);
    if (ok && count->probe->place == WS_NONE)
        find_returning(&s, module);
    for (size_t i = 0; i < WS_MAX_WORKERS; i++) {
        WS_FREE(&s.workers[i].callees);
        ws_arena_free(&s.workers[i].arena);
    }
    free(s.calls);
    return ok;
}
