#include "plans/trace.h"

#include "wasm/wasi.h"

enum { PLAN_VERSION = 1 };
enum { FLAG_OPEN = 1, FLAG_TICKS_AFTER_CALLS = 2, FLAG_ALL_VALUES = 4, FLAG_BARE_TAIL_CALLS = 8 };

static size_t count_of(const ws_module *module, ws_kind kind)
{
    const size_t counts[WS_KIND_COUNT] = {[WS_FUNC] = module->funcs.len,
                                          [WS_TABLE] = module->tables.len,
                                          [WS_MEMORY] = module->memories.len,
                                          [WS_GLOBAL] = module->globals.len,
                                          [WS_TAG] = module->tags.len};
    return counts[kind];
}

void ws_trace_plan_init(ws_trace_plan *plan, const ws_module *module)
{
    *plan = (ws_trace_plan){0};
    for (ws_kind kind = 0; kind < WS_KIND_COUNT; kind++)
        plan->foreign[kind] = ws_alloc(count_of(module, kind), sizeof(bool));
}

void ws_trace_plan_free(ws_trace_plan *plan)
{
    for (ws_kind kind = 0; kind < WS_KIND_COUNT; kind++)
        free(plan->foreign[kind]);
    *plan = (ws_trace_plan){0};
}

void ws_trace_plan_write(const ws_trace_plan *plan, const ws_module *module, ws_buf *out)
{
    ws_buf_put_uleb(out, PLAN_VERSION);
    ws_buf_put_uleb(out, (plan->open ? FLAG_OPEN : 0U) |
                             (plan->ticks_after_calls ? FLAG_TICKS_AFTER_CALLS : 0U) |
                             (plan->bare_tail_calls ? FLAG_BARE_TAIL_CALLS : 0U) |
                             (plan->all_values ? FLAG_ALL_VALUES : 0U));
    for (ws_kind kind = 0; kind < WS_KIND_COUNT; kind++) {
        for (size_t i = 0; i < count_of(module, kind); i++) {
            if (!plan->foreign[kind][i])
                continue;
            ws_buf_put_u8(out, (uint8_t)kind);
            ws_buf_put_uleb(out, i);
        }
    }
}

bool ws_trace_plan_read(ws_trace_plan *plan, const ws_module *module, ws_bytes bytes, ws_error *err)
{
    ws_trace_plan_init(plan, module);
    ws_cursor c = ws_cursor_of(bytes, 0);
    uint32_t version = ws_cursor_uleb32(&c);
    if (version > PLAN_VERSION)
        return ws_fail(err, "the trace has format %u", version) ||
               ws_advise(err, "use a later wasmscope to read it");
    uint32_t flags = ws_cursor_uleb32(&c);
    plan->open = flags & FLAG_OPEN;
    plan->ticks_after_calls = flags & FLAG_TICKS_AFTER_CALLS;
    plan->bare_tail_calls = flags & FLAG_BARE_TAIL_CALLS;
    plan->all_values = flags & FLAG_ALL_VALUES;
    while (ws_cursor_left(&c)) {
        uint8_t kind = ws_cursor_u8(&c);
        uint32_t index = ws_cursor_uleb32(&c);
        if (kind < WS_KIND_COUNT && index < count_of(module, kind))
            plan->foreign[kind][index] = true;
        else
            ws_cursor_fail(&c, "it does not fit the module");
    }
    return !c.error || ws_fail(err, "the trace's plan is damaged: %s", c.error);
}

bool ws_trace_logs_result(const ws_trace_plan *plan, const ws_module *module, const ws_insn *insn)
{
    const bool *tables = plan->foreign[WS_TABLE];
    switch (insn->op) {
    case WS_OP_MEMORY_GROW:
    case WS_OP_TABLE_GROW:
    case WS_OP_MEMORY_ATOMIC_NOTIFY:
    case WS_OP_MEMORY_ATOMIC_WAIT32:
    case WS_OP_MEMORY_ATOMIC_WAIT64:
    case WS_OP_REF_EQ:
        return true;
    case WS_OP_MEMORY_SIZE:
        return module->memories.items[insn->index].shared;
    case WS_OP_GLOBAL_GET:
        return plan->foreign[WS_GLOBAL][insn->index] &&
               ws_type_is_ref(module->globals.items[insn->index].type);
    case WS_OP_TABLE_GET:
    case WS_OP_TABLE_SET:
    case WS_OP_TABLE_SIZE:
    case WS_OP_TABLE_FILL:
        return tables[insn->index];
    case WS_OP_TABLE_INIT:
        return tables[insn->index2];
    case WS_OP_TABLE_COPY:
        return tables[insn->index] || tables[insn->index2];
    case WS_OP_ANY_CONVERT_EXTERN:
    case WS_OP_EXTERN_CONVERT_ANY:
    case WS_OP_REF_I31:
    case WS_OP_BR_ON_CAST: /* these two log their test before they branch */
    case WS_OP_BR_ON_CAST_FAIL:
        return false;
    default:
        return ws_insn_info(insn)->prefix == 0xfb ||
               ws_insn_info(insn)->feature == WS_FEATURE_RELAXED_SIMD;
    }
}

bool ws_trace_logs_check(const ws_trace_plan *plan, const ws_module *module, const ws_insn *insn)
{
    const unsigned control =
        WS_FLAG_FREE | WS_FLAG_OPENS | WS_FLAG_BRANCHES | WS_FLAG_STOPS | WS_FLAG_CALLS;
    return plan->all_values && insn->pushes && !ws_op_has(insn->op, control) &&
           !ws_trace_logs_result(plan, module, insn);
}

bool ws_trace_logs_return(const ws_trace_plan *plan, const ws_insn *insn)
{
    if (insn->op == WS_OP_CALL)
        return plan->foreign[WS_FUNC][insn->index];
    return plan->open && (insn->op == WS_OP_CALL_INDIRECT || insn->op == WS_OP_CALL_REF);
}

bool ws_trace_leaves_by(const ws_trace_plan *plan, const ws_module *module, const ws_insn *insn)
{
    return plan->bare_tail_calls && insn->op == WS_OP_RETURN_CALL &&
           insn->index < module->imported[WS_FUNC] && !ws_wasi_of(module, insn->index, NULL);
}

#define ARITHMETIC(shape)         \
    case WS_OP_##shape##_CEIL:    \
    case WS_OP_##shape##_FLOOR:   \
    case WS_OP_##shape##_TRUNC:   \
    case WS_OP_##shape##_NEAREST: \
    case WS_OP_##shape##_SQRT:    \
    case WS_OP_##shape##_ADD:     \
    case WS_OP_##shape##_SUB:     \
    case WS_OP_##shape##_MUL:     \
    case WS_OP_##shape##_DIV:     \
    case WS_OP_##shape##_MIN:     \
    case WS_OP_##shape##_MAX

ws_type ws_trace_nan_type(ws_op op)
{
    /* clang-format off */
    switch (op) {
    ARITHMETIC(F32):
    ARITHMETIC(F32X4):
    case WS_OP_F32_DEMOTE_F64:
    case WS_OP_F32X4_DEMOTE_F64X2_ZERO:
        return WS_F32;
    ARITHMETIC(F64):
    ARITHMETIC(F64X2):
    case WS_OP_F64_PROMOTE_F32:
    case WS_OP_F64X2_PROMOTE_LOW_F32X4:
        return WS_F64;
    default:
        return 0;
    }
    /* clang-format on */
}
