/* Evaluates the initialisers of globals, tables and segments. */
#include "replay/machine.h"

static uint64_t combine(ws_op op, uint64_t a, uint64_t b)
{
    uint64_t result = op == WS_OP_I32_ADD || op == WS_OP_I64_ADD   ? a + b
                      : op == WS_OP_I32_SUB || op == WS_OP_I64_SUB ? a - b
                                                                   : a * b;
    return ws_ops[op].signature[0] == 'i' ? (uint32_t)result : result;
}

ws_slot ws_machine_evaluate(const ws_machine *m, ws_span init)
{
    WS_VEC(ws_slot) stack = {0};
    ws_branch_vec none = {0};
    ws_slot top = {0};
    for (ws_cursor c = ws_module_cursor(m->module, init); ws_cursor_left(&c) > 1;) {
        ws_insn insn;
        ws_insn_read(&c, &insn, &none);
        const ws_op_info *info = ws_insn_info(&insn);
        if (insn.op == WS_OP_REF_I31) {
            top.bits = ws_pair(WS_REF_IS_I31, (uint32_t)top.bits & INT32_MAX);
        } else if (info->prefix == 0xfb && info->imm != WS_IMM_NONE) {
            /* Whatever follows an allocation can only wrap it, or convert it. */
            top.bits = ws_pair(WS_REF_IS_OBJECT, 0);
            break;
        } else if (info->prefix == 0 && info->imm == WS_IMM_NONE) {
            top.bits = combine(insn.op, stack.len ? WS_POP(&stack).bits : 0, top.bits);
        } else if (info->imm != WS_IMM_NONE) {
            WS_PUSH(&stack, top);
            top = (ws_slot){insn.value, ws_pair(insn.index2, insn.index)};
            if (insn.op == WS_OP_GLOBAL_GET)
                top = m->globals[insn.index];
            else if (insn.op == WS_OP_REF_FUNC)
                top.bits = ws_pair(WS_REF_IS_FUNC, insn.index);
            else if (insn.op == WS_OP_REF_NULL)
                top.bits = 0;
        }
    }
    WS_FREE(&stack);
    return top;
}

uint64_t ws_machine_elem(const ws_machine *m, const ws_elem *elem, uint32_t item)
{
    return elem->funcs[item] != WS_NONE ? ws_pair(WS_REF_IS_FUNC, elem->funcs[item])
                                        : ws_machine_evaluate(m, elem->exprs[item]).bits;
}

/* The sizes of what is imported come from the log. */
