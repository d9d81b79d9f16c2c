#include "recognize/inlined.h"

#include "recognize/dlmalloc.h"
#include "recognize/inlined_frees.h"

/* Distances in instructions. */
enum { SIZE_WINDOW = 20, REQUEST_WINDOW = 24 };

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

/* With headers, the run-time follows what the code does to them. */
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
        if (rounds || ws_calls_helper(family, insn) ||
            ws_set_has(&family->state, ws_static_accessed(v)))
            ws_exempt_around(sites, at, WS_BEFORE_SIGN, WS_AFTER_SIGN);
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
    if (!ws_sets_meet(&f->stores, &family->state) && !ws_sets_meet(&f->callees, &family->helpers))
        return WS_INLINED_READS;
    /* What rounds a request, allocates and gives something back is realloc or memalign, which must
     * write a header. */
    const ws_entry *freer = ws_family_entry(family, WS_ROLE_FREE);
    bool trades = ws_set_has(&f->callees, family->entries.items[0].func) &&
                  ((freer && ws_set_has(&f->callees, freer->func)) ||
                   ws_sets_meet(&f->callees, &family->helpers));
    bool requests = false, writes = false;
    WS_EACH (site, sites) {
        requests |= site->step == WS_STEP_REQUEST;
        writes |= site->step == WS_STEP_HEADER;
    }
    return trades && requests && !writes ? WS_INLINED_UNKNOWN : WS_INLINED_FOLLOWED;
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

ws_inlined_effect ws_find_inlined(const ws_facts *facts, const ws_family *family,
                                  const ws_body *body, ws_operands *v, ws_inlined_sites *sites)
{
    return (family->headers ? find_header_steps : ws_find_inlined_frees)(facts, family, body, v,
                                                                         sites);
}
