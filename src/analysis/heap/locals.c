#include "analysis/heap/locals.h"

#include <string.h>

/* Locals are followed 64 at a time. Beyond this many steps in all, the rest count as held. */
enum { BATCH = 64, MAX_STEPS = 1 << 26 };

typedef struct search {
    const ws_body *body;
    uint32_t *number;   /* of each local among those that may hold a pointer, or WS_NONE */
    uint32_t *else_arm; /* by the position of its `if`; 0 if there is none */
    uint64_t *intact;   /* by position: the batch's locals that some path has not set by then */
    ws_u32_vec pending;
    uint64_t steps;
} search;

static bool sets_local(const ws_insn *insn)
{
    return insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE;
}

/* Parameters, and the integers that are set to more than a constant or a frame's address. */
static uint32_t number_candidates(search *s)
{
    const ws_body *body = s->body;
    uint32_t count = 0;
    size_t params = ws_func_type(body->module, body->func)->params.len;
    for (size_t i = 0; i < body->locals.len; i++)
        s->number[i] = i < params ? 0 : WS_NONE;
    for (size_t at = 1; at < body->insns.len; at++) {
        const ws_insn *insn = &body->insns.items[at];
        unsigned source = insn[-1].op;
        if (sets_local(insn) && source != WS_OP_I32_SUB && source != WS_OP_I32_CONST &&
            source != WS_OP_GLOBAL_GET)
            s->number[insn->index] = 0;
        if (insn->op == WS_OP_ELSE)
            s->else_arm[body->insns.items[insn->target].target] = (uint32_t)at + 1;
    }
    for (size_t i = 0; i < body->locals.len; i++) {
        bool integer = body->locals.items[i] == WS_I32 || body->locals.items[i] == WS_I64;
        s->number[i] = integer && s->number[i] == 0 ? count++ : WS_NONE;
    }
    return count;
}

static void go_to(search *s, uint32_t at, uint64_t intact)
{
    if (at < s->body->insns.len && intact & ~s->intact[at]) {
        s->intact[at] |= intact;
        WS_PUSH(&s->pending, at);
    }
}

static void go_to_label(search *s, uint32_t opener, uint64_t intact)
{
    const ws_insn *insns = s->body->insns.items;
    if (opener != WS_NONE)
        go_to(s, insns[opener].op == WS_OP_LOOP ? opener : insns[opener].target, intact);
}

static void go_on(search *s, uint32_t at, uint64_t intact)
{
    const ws_insn *insn = &s->body->insns.items[at];
    if (insn->op == WS_OP_ELSE || insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL) {
        go_to(s, insn->target, intact);
        return;
    }
    if (insn->op == WS_OP_IF)
        go_to(s, s->else_arm[at] ? s->else_arm[at] : insn->target, intact);
    else if (insn->op == WS_OP_BR || ws_op_has(insn->op, WS_FLAG_BRANCHES))
        go_to_label(s, insn->target, intact);
    for (uint32_t i = 0; insn->op == WS_OP_BR_TABLE && i < insn->index; i++, s->steps++)
        go_to_label(s, s->body->branches.items[insn->list + i].target, intact);
    if (!ws_op_has(insn->op, WS_FLAG_STOPS))
        go_to(s, at + 1, intact);
}

static uint64_t read_after(search *s, uint32_t call, uint32_t first)
{
    uint64_t read = 0;
    memset(s->intact, 0, s->body->insns.len * sizeof *s->intact);
    s->steps += s->body->insns.len;
    go_to(s, call + 1, UINT64_MAX);
    for (; s->pending.len; s->steps++) {
        uint32_t at = WS_POP(&s->pending);
        const ws_insn *insn = &s->body->insns.items[at];
        bool ours = ws_insn_info(insn)->imm == WS_IMM_LOCAL && s->number[insn->index] != WS_NONE &&
                    s->number[insn->index] - first < BATCH;
        uint64_t bit = ours ? UINT64_C(1) << (s->number[insn->index] - first) : 0;
        if (insn->op == WS_OP_LOCAL_GET)
            read |= s->intact[at] & bit;
        go_on(s, at, s->intact[at] & ~bit);
    }
    return (uint64_t)__builtin_popcountll(read);
}

uint64_t ws_locals_held(const ws_body *body, uint32_t call)
{
    search s = {body, ws_alloc(body->locals.len + 1, sizeof *s.number),
                ws_alloc(body->insns.len, sizeof *s.else_arm),
                ws_alloc(body->insns.len, sizeof *s.intact)};
    uint32_t candidates = number_candidates(&s);
    /* What is on the operand stack under the call's arguments waits too. */
    uint64_t held = body->insns.items[call].height - body->insns.items[call].pops;
    if (body->insns.items[call].dead)
        held = 0;
    for (uint32_t first = 0; first < candidates; first += BATCH)
        held += s.steps < MAX_STEPS ? read_after(&s, call, first) : BATCH;
    free(s.number);
    free(s.else_arm);
    free(s.intact);
    WS_FREE(&s.pending);
    return held;
}
