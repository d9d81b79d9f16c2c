#include "recognize/inlined_frees.h"

#include <string.h>

enum { LARGEST_HEADER = 64, NEAR_ACCESS = 20 };

typedef enum origin { PROGRAM, FROM_STATE, STATE_ADDRESS } origin;

typedef struct value {
    origin origin;
    uint32_t local; /* that it was read from, or WS_NONE */
    uint32_t set_at;
} value;

/* What is known on one path through the function. */
typedef struct path {
    uint32_t anchor; /* the position at which it last turned to the state, plus 1; or 0 */
    value locals[];
} path;

typedef struct follower {
    const ws_family *family;
    const ws_body *body;
    ws_inlined_sites *sites;
    value *stack;
    path *here;
    size_t path_bytes;
    path **waiting;  /* by the position of a block: the paths that go to its end, or NULL */
    path **skipping; /* by the position of an `if`: the path that does not enter it */
    bool *changes;   /* by anchor: the code that follows it changes the allocator's memory */
    bool unknown;
} follower;

static void join(const follower *f, path **into, const path *from)
{
    if (!*into) {
        *into = memcpy(ws_alloc(1, f->path_bytes), from, f->path_bytes);
        return;
    }
    (*into)->anchor = WS_MAX((*into)->anchor, from->anchor);
    for (size_t i = 0; i < f->body->locals.len; i++) {
        value *local = &(*into)->locals[i];
        local->origin = WS_MAX(local->origin, from->locals[i].origin);
        local->set_at = WS_MAX(local->set_at, from->locals[i].set_at);
    }
}

static void branch(const follower *f, uint32_t opener)
{
    if (opener != WS_NONE && f->body->insns.items[opener].op != WS_OP_LOOP)
        join(f, &f->waiting[opener], f->here);
}

static void take_up(follower *f, path **waiting)
{
    if (!*waiting)
        return;
    free(f->here);
    f->here = *waiting;
    *waiting = NULL;
}

static void follow_control(follower *f, const ws_insn *insn, uint32_t at)
{
    if (insn->op == WS_OP_ELSE || (insn->op == WS_OP_END && insn->target != WS_NONE)) {
        uint32_t opener =
            insn->op == WS_OP_END ? insn->target : f->body->insns.items[insn->target].target;
        if (!insn->dead)
            join(f, &f->waiting[opener], f->here);
        if (insn->op == WS_OP_END && f->skipping[opener])
            join(f, &f->waiting[opener], f->skipping[opener]);
        take_up(f, &f->skipping[opener]);
        if (insn->op == WS_OP_END)
            take_up(f, &f->waiting[opener]);
    } else if (insn->dead) {
        return;
    } else if (insn->op == WS_OP_IF) {
        join(f, &f->skipping[at], f->here);
    } else if (insn->op == WS_OP_BR || insn->op == WS_OP_BR_IF) {
        branch(f, insn->target);
    } else if (insn->op == WS_OP_BR_TABLE) {
        for (uint32_t i = 0; i < insn->index; i++)
            branch(f, f->body->branches.items[insn->list + i].target);
    }
}

static void turn_to_state(follower *f, uint32_t at)
{
    uint32_t anchor = f->here->anchor;
    if (!anchor || f->changes[anchor] || at - anchor > WS_BEFORE_SIGN)
        f->here->anchor = at + 1;
}

static void note_store(follower *f, const ws_operands *v, origin address, value stored)
{
    uint32_t anchor = f->here->anchor;
    f->changes[anchor] = true;
    if (address != STATE_ADDRESS || stored.origin != PROGRAM || stored.local == WS_NONE ||
        !anchor || f->here->locals[stored.local].set_at >= anchor)
        return;
    ws_inlined_site *site = &f->sites->items[anchor - 1];
    f->unknown |= site->step == WS_STEP_FREE && site->local != stored.local;
    uint64_t header = -ws_operands_at(v, f->body->insns.items[v->position].pops - 1u).addend;
    *site = (ws_inlined_site){WS_STEP_FREE, stored.local, true,
                              header <= LARGEST_HEADER ? (uint32_t)header : 0};
}

static origin follow_access(follower *f, const ws_operands *v, const ws_insn *insn, const value *in)
{
    bool is_global = ws_insn_info(insn)->imm == WS_IMM_GLOBAL;
    bool reads = insn->op == WS_OP_GLOBAL_GET || ws_insn_info(insn)->access == WS_ACCESS_READ;
    origin address = is_global ? PROGRAM : in[0].origin;
    if (ws_set_has(&f->family->state, ws_static_accessed(v))) {
        address = STATE_ADDRESS;
        if (reads)
            turn_to_state(f, v->position);
    }
    if (address == PROGRAM && reads && !is_global && insn->index == 0 &&
        ws_insn_info(insn)->bytes >= 4 && f->family->size_word &&
        ws_distance_behind(v) == f->family->size_word)
        f->sites->items[v->position] =
            (ws_inlined_site){WS_STEP_SIZE, .header = f->family->size_word - 4};
    if (address == PROGRAM)
        return PROGRAM;
    ws_exempt_around(f->sites, v->position, NEAR_ACCESS, NEAR_ACCESS);
    if (!reads)
        note_store(f, v, address, in[insn->pops - 1]);
    return FROM_STATE;
}

static void follow_values(follower *f, const ws_operands *v, const ws_insn *insn)
{
    value *in = f->stack + insn->height - insn->pops, result = {PROGRAM, WS_NONE};
    if (insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE) {
        /* A cursor that starts at the head of a list moves on along it. */
        value *local = &f->here->locals[insn->index];
        *local = (value){in->origin ? WS_MAX(in->origin, local->origin) : PROGRAM, insn->index,
                         v->position};
        result = *local;
    } else if (insn->op == WS_OP_LOCAL_GET) {
        result = (value){f->here->locals[insn->index].origin, insn->index};
    } else if (insn->op == WS_OP_I32_CONST &&
               ws_set_has(&f->family->state, (uint32_t)insn->value)) {
        result.origin = STATE_ADDRESS;
        if (insn[1].op == WS_OP_LOCAL_SET || insn[1].op == WS_OP_LOCAL_TEE)
            turn_to_state(f, v->position);
    } else if (ws_insn_info(insn)->access || ws_insn_info(insn)->imm == WS_IMM_GLOBAL) {
        result.origin = follow_access(f, v, insn, in);
    } else if (ws_calls_helper(f->family, insn)) {
        f->unknown = true;
        ws_exempt_around(f->sites, v->position, WS_BEFORE_SIGN, WS_AFTER_SIGN);
    } else if (!ws_op_has(insn->op, WS_FLAG_CALLS)) {
        for (uint32_t i = 0; i < insn->pops; i++)
            result.origin = in[i].origin ? FROM_STATE : result.origin;
    }
    for (uint32_t i = 0; i < insn->pushes; i++)
        in[i] = result;
}

ws_inlined_effect ws_find_inlined_frees(const ws_facts *facts, const ws_family *family,
                                        const ws_body *body, ws_operands *v,
                                        ws_inlined_sites *sites)
{
    size_t count = body->insns.len, path_bytes = sizeof(path) + body->locals.len * sizeof(value);
    follower f = {.family = family,
                  .body = body,
                  .sites = sites,
                  .stack = ws_alloc((size_t)body->max_height + 1, sizeof(value)),
                  .here = ws_alloc(1, path_bytes),
                  .path_bytes = path_bytes,
                  .waiting = (path **)ws_alloc(2 * count, sizeof(path *)),
                  .changes = ws_alloc(count + 1, sizeof(bool))};
    f.skipping = f.waiting + count;
    ws_operands_start(v, body, facts->stack_pointer, facts->adders);
    WS_EACH (insn, &body->insns) {
        if (!insn->dead)
            follow_values(&f, v, insn);
        follow_control(&f, insn, v->position);
        ws_operands_step(v);
    }
    ws_inlined_effect effect = WS_INLINED_READS;
    for (size_t anchor = 0; anchor <= count; anchor++) {
        bool frees = anchor && sites->items[anchor - 1].step == WS_STEP_FREE;
        f.unknown |= f.changes[anchor] && !frees;
        effect = frees ? WS_INLINED_FOLLOWED : effect;
    }
    for (size_t i = 0; i < 2 * count; i++)
        free(f.waiting[i]);
    free((void *)f.waiting);
    free(f.changes);
    free(f.here);
    free(f.stack);
    return f.unknown ? WS_INLINED_UNKNOWN : effect;
}
