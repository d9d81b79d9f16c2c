#include "recognize/dlmalloc.h"

enum { MALLOC_LEAST = 700, MALLOC_MOST = 9000, LEAST_VARIABLES = 5 };
enum { LEAST_REQUEST = 11, MOST_SLACK = 39, CHUNK_OF_BLOCK = -8 };

typedef bool insn_test(const ws_operands *v, const ws_insn *insn);

static bool any_insn(const ws_facts *facts, uint32_t func, insn_test *test)
{
    ws_body body = {0};
    ws_operands v = {0};
    ws_error ignored;
    bool found = false;
    if (func >= facts->module->imported[WS_FUNC] &&
        ws_body_read(&body, facts->module, func, &ignored)) {
        ws_operands_start(&v, &body, facts->stack_pointer, facts->adders);
        for (; v.position < body.insns.len && !found; ws_operands_step(&v)) {
            const ws_insn *insn = &body.insns.items[v.position];
            found = !insn->dead && test(&v, insn);
        }
    }
    ws_operands_free(&v);
    ws_body_free(&body);
    return found;
}

/* `local < bound`, in any of the ways that compilers write it. */
static bool compares_below(const ws_body *body, uint32_t at, int32_t bound)
{
    const ws_insn *insn = &body->insns.items[at];
    if (insn->op != WS_OP_LOCAL_GET || (size_t)at + 2 >= body->insns.len)
        return false;
    unsigned op = insn[2].op;
    return (ws_is_constant(insn + 1, bound) && (op == WS_OP_I32_LT_U || op == WS_OP_I32_GE_U)) ||
           (ws_is_constant(insn + 1, bound - 1) && (op == WS_OP_I32_LE_U || op == WS_OP_I32_GT_U));
}

/* `local + 4`, then `align_up(16, 8)`: older Rust leaves even that call in its dlmalloc. */
static bool pads_by_call(const ws_body *body, uint32_t at)
{
    const ws_insn *insn = &body->insns.items[at];
    return insn->op == WS_OP_LOCAL_GET && (size_t)at + 5 < body->insns.len &&
           ws_is_constant(insn + 1, 4) && insn[2].op == WS_OP_I32_ADD &&
           ws_is_constant(insn + 3, 16) && ws_is_constant(insn + 4, 8) && insn[5].op == WS_OP_CALL;
}

bool ws_dlmalloc_rounds_request(const ws_body *body, uint32_t at)
{
    return compares_below(body, at, LEAST_REQUEST) || pads_by_call(body, at);
}

/* The largest small request, for blocks aligned to 8 and to 16. */
static bool tests_for_small_bin(const ws_operands *v, const ws_insn *insn)
{
    return insn->index == 0 &&
           (compares_below(v->body, v->position, 245) || compares_below(v->body, v->position, 237));
}

/* Emscripten's first back end, until release 1.39, wrote no rotation for that. */
static bool clears_bin_bit(const ws_operands *v, const ws_insn *insn)
{
    return insn->op == WS_OP_I32_ROTL ||
           (insn->op == WS_OP_I32_SHL &&
            ws_constant_follows(v->body, v->position + 1, 2, -1, WS_OP_I32_XOR));
}

static bool has_malloc_shape(const ws_facts *facts, uint32_t func)
{
    const ws_func_facts *f = &facts->funcs[func];
    if (f->insns < MALLOC_LEAST || f->insns > MALLOC_MOST || f->variables.len < LEAST_VARIABLES ||
        !ws_has_shape(facts, func, 1, 1) || !any_insn(facts, func, tests_for_small_bin))
        return false;
    bool rotates = any_insn(facts, func, clears_bin_bit);
    for (size_t i = 0; i < f->returning.len && !rotates; i++)
        rotates = any_insn(facts, f->returning.items[i], clears_bin_bit);
    return rotates;
}

uint32_t ws_dlmalloc_by_shape(const ws_facts *facts)
{
    uint32_t best = WS_NONE;
    for (uint32_t func = 0; func < facts->module->funcs.len && !facts->wide; func++)
        if (has_malloc_shape(facts, func) &&
            (best == WS_NONE || facts->funcs[func].callers.len > facts->funcs[best].callers.len))
            best = func;
    return best;
}

static bool reads_own_header(const ws_operands *v, const ws_insn *insn)
{
    if (insn->op == WS_OP_CALL)
        return v->adders[insn->index] == CHUNK_OF_BLOCK && ws_operands_at(v, 0).id == 1;
    return insn->op == WS_OP_I32_LOAD && ws_accesses_header(v) && ws_operands_at(v, 0).id == 1;
}

bool ws_dlmalloc_frees(const ws_facts *facts, uint32_t func)
{
    return ws_has_shape(facts, func, 1, 0) && any_insn(facts, func, reads_own_header);
}

static bool rounds_second_param(const ws_operands *v, const ws_insn *insn)
{
    return insn->index == 1 && ws_dlmalloc_rounds_request(v->body, v->position);
}

/* Unlike memalign, it also works back from its first parameter to the chunk. */
static bool finds_own_chunk(const ws_operands *v, const ws_insn *insn)
{
    return insn->op == WS_OP_LOCAL_GET && insn->index == 0 &&
           (ws_constant_follows(v->body, v->position + 1, 1, CHUNK_OF_BLOCK, WS_OP_I32_ADD) ||
            ws_constant_follows(v->body, v->position + 1, 1, -CHUNK_OF_BLOCK, WS_OP_I32_SUB));
}

bool ws_dlmalloc_reallocates(const ws_facts *facts, uint32_t func)
{
    return ws_has_shape(facts, func, 2, 1) &&
           facts->funcs[func].copies + facts->funcs[func].callees.len > 2 &&
           any_insn(facts, func, rounds_second_param) && any_insn(facts, func, finds_own_chunk);
}

bool ws_dlmalloc_is_outlined(const ws_facts *facts, uint32_t malloc_func)
{
    WS_EACH (callee, &facts->funcs[malloc_func].callees)
        if (facts->adders[*callee])
            return true;
    return false;
}

/* Once the size is a constant, so is the bound, and only the two tests of the header remain. */
static bool takes_header_apart(const ws_operands *v, const ws_insn *insn)
{
    const ws_body *body = v->body;
    uint32_t at = v->position;
    if (insn->op != WS_OP_I32_LOAD || !ws_accesses_header(v) ||
        !ws_constant_follows(body, at, 14, -8, WS_OP_I32_AND) ||
        !ws_constant_follows(body, at, 14, 3, WS_OP_I32_AND))
        return false;
    bool picks_overhead = false; /* 4 or 8 */
    for (size_t i = at - WS_MIN(at, 8); i < (size_t)at + 14 && i + 1 < body->insns.len; i++) {
        const ws_insn *pair = &body->insns.items[i];
        picks_overhead |= pair->op == WS_OP_I32_CONST && pair[1].op == WS_OP_I32_CONST &&
                          pair->value * pair[1].value == 32 && pair->value + pair[1].value == 12;
    }
    return picks_overhead || ws_constant_follows(body, at, 64, MOST_SLACK, WS_OP_I32_ADD);
}

bool ws_dlmalloc_validates(const ws_facts *facts, uint32_t func)
{
    return facts->funcs[func].looks_behind && any_insn(facts, func, takes_header_apart);
}
