#include "wasm/skim.h"

#include <pthread.h>

#include "wasm/decode.h"

/* Plain instructions are skipped by an automaton that takes one shift a byte. A byte's row has the
 * next state for each state, and a state is its own position in a row. */
enum { STATE_BITS = 6, STATE_MASK = (1 << STATE_BITS) - 1 };
enum {
    OPCODE = 0 * STATE_BITS,
    NUMBER = 1 * STATE_BITS,
    ALIGNMENT = 2 * STATE_BITS,
    MEMORY = 3 * STATE_BITS,
    NOTABLE = 4 * STATE_BITS, /* this and the next end the run */
    ODD = 5 * STATE_BITS,
};

static uint32_t rows[256];

static unsigned after_opcode(unsigned byte)
{
    ws_op op = ws_op_by_code(0, byte);
    if (op == WS_OP_COUNT || ws_ops[op].feature != WS_FEATURE_CORE ||
        ws_ops[op].flags & ~WS_FLAG_TRAPS)
        return NOTABLE;
    switch (ws_ops[op].imm) {
    case WS_IMM_NONE:
        return OPCODE;
    case WS_IMM_LOCAL:
    case WS_IMM_GLOBAL:
    case WS_IMM_I32:
    case WS_IMM_I64:
        return NUMBER;
    case WS_IMM_MEMARG:
        return ALIGNMENT;
    default:
        return NOTABLE;
    }
}

static void fill_rows(void)
{
    for (unsigned byte = 0; byte < 256; byte++) {
        bool more = byte >= 0x80;
        unsigned after_alignment = more ? ODD : byte & WS_MEMARG_HAS_MEMORY ? MEMORY : NUMBER;
        rows[byte] = after_opcode(byte) << OPCODE | (unsigned)(more ? NUMBER : OPCODE) << NUMBER |
                     after_alignment << ALIGNMENT | (unsigned)(more ? MEMORY : NUMBER) << MEMORY;
    }
}

/* Whether it has come to a notable instruction. */
static bool skip_plain(ws_cursor *c)
{
    const uint8_t *at = c->data + c->pos, *end = c->data + c->len;
    unsigned state = OPCODE;
    while (at < end && state < NOTABLE)
        state = rows[*at++] >> state & STATE_MASK;
    c->pos = (size_t)(at - c->data) - (state == NOTABLE);
    return state == NOTABLE;
}

static bool is_in_range(const ws_module *module, const ws_insn *insn)
{
    switch (ws_insn_info(insn)->imm) {
    case WS_IMM_FUNC:
        return insn->index < module->funcs.len;
    case WS_IMM_TABLE:
        return insn->index < module->tables.len;
    case WS_IMM_TABLE_TABLE:
        return insn->index < module->tables.len && insn->index2 < module->tables.len;
    case WS_IMM_TYPE_TABLE:
    case WS_IMM_ELEM_TABLE:
        return insn->index2 < module->tables.len;
    default:
        return true;
    }
}

static bool skim_code(ws_body *body, ws_cursor *c)
{
    /* The outermost block in which code has stopped, as a depth, or 0. */
    size_t depth = 1, stopped = 0;
    while (depth && skip_plain(c)) {
        WS_RESERVE(&body->insns, body->insns.len + 1);
        ws_insn *insn = &body->insns.items[body->insns.len++];
        ws_insn_read(c, insn, &body->branches);
        if (c->error || !is_in_range(body->module, insn))
            return false;
        const ws_op_info *info = ws_insn_info(insn);
        body->features |= 1U << info->feature;
        insn->dead = stopped != 0;
        bool closes = insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE;
        bool next_arm =
            insn->op == WS_OP_ELSE || insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL;
        if ((closes || next_arm) && stopped == depth)
            stopped = 0;
        else if (info->flags & WS_FLAG_STOPS && !stopped)
            stopped = depth;
        depth += (info->flags & WS_FLAG_OPENS) != 0;
        depth -= closes;
    }
    return !depth;
}

bool ws_body_skim(ws_body *body, const ws_module *module, uint32_t func, ws_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_rows);
    ws_cursor c = ws_module_cursor(module, module->funcs.items[func].body);
    body->module = module;
    body->func = func;
    body->locals.len = body->insns.len = body->branches.len = 0;
    body->features = 1U << WS_FEATURE_CORE;
    for (uint32_t runs = ws_cursor_count(&c); runs && !c.error; runs--) {
        ws_cursor_uleb32(&c);
        ws_decode_value_type(&c, module->types.len);
    }
    return (!c.error && skim_code(body, &c)) || ws_body_read(body, module, func, err);
}

bool ws_module_skim(const ws_module *module, ws_body_visitor *visit, void *context, ws_error *err)
{
    if (ws_module_walk(module, ws_body_skim, visit, context, err))
        return true;
    ws_module_validate(module, err); /* an earlier function may have a fault that skimming missed */
    return false;
}
