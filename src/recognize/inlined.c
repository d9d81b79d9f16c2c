#include "recognize/inlined.h"

#include "recognize/dlmalloc.h"

/* Distances in instructions. */
enum { BEFORE_SIGN = 48, AFTER_SIGN = 130, SIZE_WINDOW = 20, REQUEST_WINDOW = 24 };

static void exempt_around(ws_inlined_sites *sites, uint32_t at, uint32_t before, uint32_t after)
{
    for (size_t i = at - WS_MIN(at, before); i < WS_MIN((size_t)at + after, sites->len); i++)
        sites->items[i].exempt = true;
}

static bool calls_helper(const ws_family *family, const ws_insn *insn)
{
    return (insn->op == WS_OP_CALL || insn->op == WS_OP_RETURN_CALL) &&
           ws_set_has(&family->helpers, insn->index);
}

/* ---- With headers, the run-time follows what the code does to them. ---- */

/* emmalloc rounds a request with `(size + 3) & -4`, and reads the block's header next. */
static bool rounds_request(const ws_family *family, const ws_body *body, uint32_t at)
{
    const ws_insn *insn = &body->insns.items[at];
    if (family->headers == WS_FAMILY_DLMALLOC)
        return ws_dlmalloc_rounds_request(body, at);
    return insn->op == WS_OP_LOCAL_GET && ws_constant_follows(body, at + 1, 1, 3, WS_OP_I32_ADD) &&
           ws_constant_follows(body, at + 3, 1, -4, WS_OP_I32_AND) &&
           ws_constant_follows(body, at, REQUEST_WINDOW, 8, WS_OP_COUNT);
}

static bool reads_size(uint32_t headers, const ws_operands *v)
{
    return headers == WS_FAMILY_FOOTERS ||
           ws_constant_follows(v->body, v->position, SIZE_WINDOW, -8, WS_OP_I32_AND);
}

/* dlmalloc marks a chunk as in use by storing `old & 1 | size | 2`. emmalloc stores a bare size. */
static bool may_write_header(const ws_family *family, const ws_body *body, uint32_t at)
{
    const ws_insn *insn = &body->insns.items[at];
    uint32_t from = at - WS_MIN(at, 9);
    if (insn->op != WS_OP_I32_STORE || insn->index != 0)
        return false;
    if (family->headers == WS_FAMILY_FOOTERS)
        return insn->value == 0;
    return insn->value <= 4 && ws_constant_follows(body, from, at - from, 1, WS_OP_I32_AND) &&
           ws_constant_follows(body, from, at - from, 2, WS_OP_I32_OR);
}

/* Inlined code has no marked ends, so all that is near a sign of it counts. */
static ws_inlined_effect find_header_steps(const ws_facts *facts, const ws_family *family,
                                           const ws_body *body, ws_operands *v,
                                           ws_inlined_sites *sites)
{
    const ws_func_facts *f = &facts->funcs[body->func];
    ws_operands_start(v, body, facts->stack_pointer, facts->adders);
    for (uint32_t at = 0; at < body->insns.len; at++, ws_operands_step(v)) {
        const ws_insn *insn = &body->insns.items[at];
        if (insn->dead)
            continue;
        bool rounds = rounds_request(family, body, at);
        if (rounds || calls_helper(family, insn) ||
            ws_set_has(&family->state, ws_static_accessed(v)))
            exempt_around(sites, at, BEFORE_SIGN, AFTER_SIGN);
        if (rounds)
            sites->items[at] = (ws_inlined_site){WS_STEP_REQUEST, insn->index, true};
        else if (insn->op == WS_OP_I32_LOAD && insn->index == 0 && ws_accesses_header(v) &&
                 reads_size(family->headers, v))
            sites->items[at].step = WS_STEP_SIZE;
    }
    for (uint32_t at = 0; at < body->insns.len; at++) {
        ws_inlined_site *site = &sites->items[at];
        if (site->exempt && !body->insns.items[at].dead && may_write_header(family, body, at))
            site->step = WS_STEP_HEADER;
        else if (!site->exempt && site->step == WS_STEP_SIZE &&
                 family->headers == WS_FAMILY_FOOTERS)
            site->step = WS_STEP_NONE;
    }
    return ws_sets_meet(&f->stores, &family->state) || ws_sets_meet(&f->callees, &family->helpers)
               ? WS_INLINED_UNKNOWN
               : WS_INLINED_READS;
}

uint32_t ws_header_read(uint32_t headers, const ws_operands *v, bool exempt)
{
    const ws_insn *insn = &v->body->insns.items[v->position];
    uint32_t at = v->position;
    if (insn->op != WS_OP_I32_LOAD && insn->op != WS_OP_I32_LOAD8_U)
        return 0;
    if (headers & WS_FAMILY_FOOTERS && ws_accesses_header(v) &&
        (ws_constant_follows(v->body, at, 3, 8, WS_OP_I32_SUB) ||
         ws_constant_follows(v->body, at, 3, -8, WS_OP_I32_ADD)))
        return WS_SITE_HEADER | WS_SITE_SIZE;
    if (!(headers & WS_FAMILY_DLMALLOC) || !(insn->value == 0 || exempt || ws_accesses_header(v)))
        return 0;
    if (reads_size(WS_FAMILY_DLMALLOC, v))
        return WS_SITE_HEADER | WS_SITE_SIZE;
    return ws_constant_follows(v->body, at, 4, 3, WS_OP_I32_AND) ? WS_SITE_HEADER : 0u;
}

/* ---- Without headers, only a free can be followed. It reads the allocator's state, and puts a
 * pointer that the program already had on a list that starts there. ---- */

typedef enum origin { PROGRAM, FROM_STATE, STATE_ADDRESS } origin;

typedef struct value {
    origin origin;
    uint32_t local; /* that it was read from, or WS_NONE */
    uint32_t set_at;
} value;

typedef struct follower {
    const ws_family *family;
    ws_inlined_sites *sites;
    value *stack, *locals;
    uint32_t anchor; /* the last read of the state, or WS_NONE */
    bool changed;    /* since then, the code has changed the allocator's memory */
    ws_inlined_effect effect;
} follower;

static void close_stretch(follower *f)
{
    if (f->changed)
        f->effect = f->anchor != WS_NONE && f->sites->items[f->anchor].step == WS_STEP_FREE
                        ? WS_MAX(f->effect, WS_INLINED_FREES)
                        : WS_INLINED_UNKNOWN;
    f->changed = false;
}

static void open_stretch(follower *f, uint32_t at)
{
    if (f->anchor != WS_NONE && !f->changed && at - f->anchor <= BEFORE_SIGN)
        return;
    close_stretch(f);
    f->anchor = at;
}

static void note_store(follower *f, origin address, value stored)
{
    f->changed = true;
    if (address != STATE_ADDRESS || stored.origin != PROGRAM || stored.local == WS_NONE ||
        f->anchor == WS_NONE || f->locals[stored.local].set_at > f->anchor)
        return;
    ws_inlined_site *site = &f->sites->items[f->anchor];
    if (site->step == WS_STEP_FREE && site->local != stored.local)
        f->effect = WS_INLINED_UNKNOWN;
    *site = (ws_inlined_site){WS_STEP_FREE, stored.local, true};
}

static origin follow_access(follower *f, const ws_operands *v, const ws_insn *insn, const value *in)
{
    bool is_global = ws_insn_info(insn)->imm == WS_IMM_GLOBAL;
    bool reads = insn->op == WS_OP_GLOBAL_GET || ws_insn_info(insn)->access == WS_ACCESS_READ;
    origin address = is_global ? PROGRAM : in[0].origin;
    if (ws_set_has(&f->family->state, ws_static_accessed(v))) {
        address = STATE_ADDRESS;
        if (reads)
            open_stretch(f, v->position);
    }
    if (address == PROGRAM)
        return PROGRAM;
    exempt_around(f->sites, v->position, SIZE_WINDOW, SIZE_WINDOW);
    if (!reads)
        note_store(f, address, in[insn->pops - 1]);
    return FROM_STATE;
}

static void follow(follower *f, const ws_operands *v, const ws_insn *insn)
{
    value *in = f->stack + insn->height - insn->pops, result = {PROGRAM, WS_NONE};
    if (insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE) {
        /* A cursor that starts at the head of a list moves on along it. */
        value *local = &f->locals[insn->index];
        *local = (value){in->origin ? WS_MAX(in->origin, local->origin) : PROGRAM, insn->index,
                         v->position};
        result = *local;
    } else if (insn->op == WS_OP_LOCAL_GET) {
        result = (value){f->locals[insn->index].origin, insn->index};
    } else if (insn->op == WS_OP_I32_CONST) {
        result.origin =
            ws_set_has(&f->family->state, (uint32_t)insn->value) ? STATE_ADDRESS : PROGRAM;
        if (result.origin && (insn[1].op == WS_OP_LOCAL_SET || insn[1].op == WS_OP_LOCAL_TEE))
            open_stretch(f, v->position);
    } else if (ws_insn_info(insn)->access || ws_insn_info(insn)->imm == WS_IMM_GLOBAL) {
        result.origin = follow_access(f, v, insn, in);
    } else if (calls_helper(f->family, insn)) {
        f->effect = WS_INLINED_UNKNOWN;
        exempt_around(f->sites, v->position, BEFORE_SIGN, AFTER_SIGN);
    } else if (!ws_op_has(insn->op, WS_FLAG_CALLS)) {
        for (uint32_t i = 0; i < insn->pops; i++)
            result.origin = in[i].origin ? FROM_STATE : result.origin;
    }
    for (uint32_t i = 0; i < insn->pushes; i++)
        in[i] = result;
}

static ws_inlined_effect find_frees(const ws_facts *facts, const ws_family *family,
                                    const ws_body *body, ws_operands *v, ws_inlined_sites *sites)
{
    follower f = {family, sites, ws_alloc((size_t)body->max_height + 1, sizeof(value)),
                  ws_alloc(body->locals.len + 1, sizeof(value)), WS_NONE};
    ws_operands_start(v, body, facts->stack_pointer, facts->adders);
    WS_EACH (insn, &body->insns) {
        if (!insn->dead)
            follow(&f, v, insn);
        ws_operands_step(v);
    }
    close_stretch(&f);
    free(f.stack);
    free(f.locals);
    return f.effect;
}

ws_inlined_effect ws_find_inlined(const ws_facts *facts, const ws_family *family,
                                  const ws_body *body, ws_operands *v, ws_inlined_sites *sites)
{
    return (family->headers ? find_header_steps : find_frees)(facts, family, body, v, sites);
}
