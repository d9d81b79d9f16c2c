#include "symbols/go_code.h"

#include "base/cursor.h"
#include "wasm/body.h"

typedef struct reader {
    const ws_go_table *table;
    const ws_body *body;
    ws_go_code *code;
    uint64_t slot; /* the high bits of the function's return addresses */
    uint32_t from; /* the position of the first instruction that has no pc yet */
    uint32_t pc;   /* the lowest that it can have */
} reader;

static void add_stretch(reader *r, uint32_t end, uint32_t pc)
{
    if (r->from < end)
        WS_PUSH(&r->code->stretches, (ws_go_stretch){r->body->insns.items[r->from].offset, pc});
    r->from = end;
    r->pc = pc + 1;
}

/* The instruction before `end` is known to have `pc`. Of the others since the last such one, only
 * a `nop`, which marks an inlined call, is known to end a pc. */
static void settle(reader *r, uint32_t end, uint32_t pc)
{
    for (uint32_t i = r->from; i < end && r->pc < pc; i++) {
        if (r->body->insns.items[i].op == WS_OP_NOP)
            add_stretch(r, i + 1, r->pc);
    }
    add_stretch(r, end, pc);
}

static void read_calls(reader *r, uint32_t end, uint32_t last_pc)
{
    uint32_t returns_to = 0;
    for (uint32_t i = r->from; i < end; i++) {
        const ws_insn *insn = &r->body->insns.items[i];
        if (insn->op == WS_OP_I64_CONST && insn->value >> 16 == r->slot &&
            insn[1].op == WS_OP_I64_STORE)
            returns_to = (uint16_t)insn->value;
        if (!ws_op_has(insn->op, WS_FLAG_CALLS))
            continue;
        if (insn->op == WS_OP_CALL && ws_go_role_of(r->table, insn->index) == WS_GO_GROWS) {
            r->code->stack_growth = insn->offset;
            settle(r, i + 1, r->pc);
        } else if (returns_to > r->pc && returns_to - 1 <= last_pc) {
            settle(r, i + 1, returns_to - 1);
        }
        returns_to = 0;
    }
    settle(r, end, WS_MAX(last_pc == WS_NONE ? r->pc : last_pc, WS_MAX(r->pc, 1) - 1));
}

static void read_block(reader *r, uint32_t end, uint32_t first_pc, uint32_t last_pc)
{
    ws_go_block block = {WS_NONE, first_pc, last_pc};
    for (uint32_t i = end; i-- > r->from;) {
        const ws_insn *insn = &r->body->insns.items[i];
        if (!insn->dead && !ws_op_has(insn->op, WS_FLAG_FREE))
            block.offset = insn->offset;
    }
    WS_PUSH(&r->code->blocks, block);
    r->pc = first_pc;
    read_calls(r, end, last_pc);
}

/* The position of the br_table that the function starts with, or WS_NONE. */
static uint32_t find_dispatch(const ws_body *body)
{
    const ws_insn *insns = body->insns.items;
    uint32_t at = 0;
    while (insns[at].op == WS_OP_BLOCK || insns[at].op == WS_OP_LOOP ||
           insns[at].op == WS_OP_GLOBAL_GET || insns[at].op == WS_OP_LOCAL_SET)
        at++;
    if (insns[at].op != WS_OP_LOCAL_GET || insns[at].index || insns[at + 1].op != WS_OP_BR_TABLE)
        return WS_NONE;
    const ws_branch *labels = body->branches.items + insns[at + 1].list;
    for (uint32_t pc = 0; pc < insns[at + 1].index; pc++) {
        uint32_t step = labels[pc].depth - (pc ? labels[pc - 1].depth : 0);
        if (step > 1 || labels[pc].target == WS_NONE || insns[labels[pc].target].op != WS_OP_BLOCK)
            return WS_NONE;
    }
    return at + 1;
}

/* A label's code starts after the `end` of its block. */
static void read_blocks(reader *r, const ws_insn *dispatch)
{
    const ws_insn *insns = r->body->insns.items;
    const ws_branch *labels = r->body->branches.items + dispatch->list;
    add_stretch(r, insns[labels[0].target].target + 1, 0);
    for (uint32_t first = 0, next; first < dispatch->index; first = next) {
        for (next = first; next < dispatch->index && labels[next].depth == labels[first].depth;)
            next++;
        if (next < dispatch->index)
            read_block(r, insns[labels[next].target].target + 1, first, next - 1);
        else /* only the exits follow the last label */
            add_stretch(r, (uint32_t)r->body->insns.len, WS_MAX(first, 1) - 1);
    }
}

ws_go_code ws_go_code_read(const ws_go_table *table, const ws_module *module, uint32_t func)
{
    ws_go_code code = {.stack_growth = WS_NONE};
    ws_body body = {0};
    ws_error ignored;
    if (ws_go_number(table, func) != WS_NONE && ws_body_read(&body, module, func, &ignored)) {
        reader r = {table, &body, &code, WS_GO_FIRST_SLOT + (uint64_t)ws_go_number(table, func)};
        uint32_t dispatch = find_dispatch(&body);
        if (dispatch != WS_NONE)
            read_blocks(&r, &body.insns.items[dispatch]);
        else
            read_calls(&r, (uint32_t)body.insns.len, WS_NONE);
    }
    ws_body_free(&body);
    return code;
}

void ws_go_code_free(ws_go_code *code)
{
    WS_FREE(&code->stretches);
    WS_FREE(&code->blocks);
}

uint32_t ws_go_pc_at(const ws_go_code *code, uint32_t offset)
{
    size_t count =
        WS_COUNT_WHILE(each, code->stretches.items, code->stretches.len, each->offset <= offset);
    return count ? code->stretches.items[count - 1].pc : 0;
}

uint32_t ws_go_call_before(const ws_go_code *code, uint32_t return_pc)
{
    uint32_t pc = return_pc - (return_pc > 0);
    size_t before = WS_COUNT_WHILE(each, code->stretches.items, code->stretches.len, each->pc < pc);
    if (before == code->stretches.len || (before && code->stretches.items[before].pc > pc))
        before--;
    return before < code->stretches.len ? code->stretches.items[before].offset : WS_NONE;
}

bool ws_go_is_jump(const ws_module *module, uint32_t func, uint32_t offset)
{
    ws_span body = module->funcs.items[func].body;
    ws_cursor c = ws_cursor_of(ws_module_span(module, body), 0);
    ws_cursor_bytes(&c, offset - body.offset);
    uint8_t call = ws_cursor_u8(&c);
    ws_cursor_uleb32(&c);
    if (call == ws_ops[WS_OP_CALL_INDIRECT].code)
        ws_cursor_uleb32(&c);
    else if (call != ws_ops[WS_OP_CALL].code)
        return false;
    /* After each call, Go fetches the stack pointer anew. */
    if (ws_cursor_peek(&c) == ws_ops[WS_OP_GLOBAL_GET].code) {
        ws_cursor_bytes(&c, 2);
        if (ws_cursor_u8(&c) != ws_ops[WS_OP_LOCAL_SET].code)
            return false;
        ws_cursor_uleb32(&c);
    }
    return ws_cursor_left(&c) == 1 || ws_cursor_peek(&c) == ws_ops[WS_OP_RETURN].code;
}
