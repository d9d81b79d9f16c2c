/* Blocks, branches, calls and exceptions. */
#include "wasm/limits.h"
#include "wasm/validate.h"

static uint32_t position(const ws_validator *v)
{
    return (uint32_t)v->body->insns.len - 1;
}

static void signature_of(const ws_validator *v, const ws_control *control, ws_type *single,
                         ws_types *params, ws_types *results)
{
    if (control->opener == WS_NONE) {
        *params = WS_NO_TYPES;
        *results = v->results;
    } else {
        ws_block_signature(v->module, control->type, single, params, results);
    }
}

ws_types ws_label_types(ws_validator *v, uint32_t depth, uint32_t *target, ws_type *single)
{
    if (!ws_require(v, depth < v->controls.len, "unknown label"))
        return WS_NO_TYPES;
    const ws_control *control = &v->controls.items[v->controls.len - 1 - depth];
    ws_types params, results;
    signature_of(v, control, single, &params, &results);
    *target = control->opener;
    return control->op == WS_OP_LOOP ? params : results;
}

static void stop(ws_validator *v)
{
    v->stack.len = v->floor;
    WS_LAST(&v->controls).unreachable = v->dead = true;
}

static ws_types tag_params(ws_validator *v, uint32_t tag)
{
    if (!ws_require(v, tag < v->module->tags.len, "unknown tag"))
        return WS_NO_TYPES;
    return v->module->types.items[v->module->tags.items[tag]].params;
}

static void check_catch_clause(ws_validator *v, ws_branch *clause)
{
    ws_type single = WS_UNKNOWN;
    ws_types label = ws_label_types(v, clause->depth, &clause->target, &single);
    ws_types carried = clause->kind < WS_CATCH_ALL ? tag_params(v, clause->tag) : WS_NO_TYPES;
    if (clause->kind == WS_CATCH_REF || clause->kind == WS_CATCH_ALL_REF) {
        if (!ws_require(v, label.len > 0, "type mismatch: the label takes no exception"))
            return;
        ws_require_match(v, ws_ref_type(WS_HEAP_EXN, false), label.items[--label.len]);
    }
    v->compared += label.len;
    ws_require(v, ws_types_match(v->module, carried, label),
               "type mismatch between a catch and its label");
}

static void open_block(ws_validator *v, ws_insn *insn)
{
    if (ws_block_is_indexed(insn->value) ? !ws_require_def(v, (uint32_t)insn->value, WS_DEF_FUNC)
                                         : !ws_require_type(v, (ws_type)insn->value))
        return;
    if (insn->op == WS_OP_IF)
        ws_pop(v, WS_I32);
    for (uint32_t i = 0; insn->op == WS_OP_TRY_TABLE && i < insn->index; i++)
        check_catch_clause(v, &v->body->branches.items[insn->list + i]);
    ws_type single = WS_UNKNOWN;
    ws_types params, results;
    ws_block_signature(v->module, insn->value, &single, &params, &results);
    ws_pop_all(v, params);
    v->floor = v->stack.len;
    WS_PUSH(&v->controls, (ws_control){.op = insn->op,
                                       .type = insn->value,
                                       .opener = position(v),
                                       .marker = WS_NONE,
                                       .height = (uint32_t)v->floor,
                                       .inits = (uint32_t)v->inits.len,
                                       .opened_dead = v->dead});
    ws_push_all(v, params);
}

/* Ends the innermost block's current arm, and gives the block's signature. */
static void close_arm(ws_validator *v, ws_type *single, ws_types *params, ws_types *results)
{
    ws_control *control = &WS_LAST(&v->controls);
    signature_of(v, control, single, params, results);
    ws_pop_all(v, *results);
    ws_require(v, v->stack.len == v->floor, "type mismatch: values are left at the end of a block");
    while (v->inits.len > control->inits)
        v->unset.items[WS_POP(&v->inits)] = true;
    control->unreachable = false;
    v->dead = control->opened_dead;
}

static void next_arm(ws_validator *v, ws_insn *insn)
{
    ws_control *control = &WS_LAST(&v->controls);
    bool in_place = insn->op == WS_OP_ELSE ? control->op == WS_OP_IF
                                           : control->op == WS_OP_TRY || control->op == WS_OP_CATCH;
    if (!ws_require(v, in_place, "an else or a catch is out of place"))
        return;
    ws_type single = WS_UNKNOWN;
    ws_types params, results;
    close_arm(v, &single, &params, &results);
    control->op = insn->op;
    insn->target = control->marker;
    control->marker = position(v);
    if (insn->op == WS_OP_ELSE) {
        v->body->insns.items[control->opener].index2 = position(v);
        ws_push_all(v, params);
    } else if (insn->op == WS_OP_CATCH) {
        ws_push_all(v, tag_params(v, insn->index));
    }
}

static void close_block(ws_validator *v, ws_insn *insn)
{
    ws_type single = WS_UNKNOWN;
    ws_types params, results;
    close_arm(v, &single, &params, &results);
    ws_control control = WS_POP(&v->controls);
    if (control.op == WS_OP_IF)
        ws_require(v, ws_types_match(v->module, params, results),
                   "type mismatch: an if with results needs an else");
    if (insn->op == WS_OP_DELEGATE &&
        ws_require(v, control.op == WS_OP_TRY, "a delegate is out of place"))
        ws_require(v, insn->index < v->controls.len, "unknown label");

    ws_insn *insns = v->body->insns.items;
    for (uint32_t marker = control.marker; marker != WS_NONE;) {
        uint32_t earlier = insns[marker].target;
        insns[marker].target = position(v);
        marker = earlier;
    }
    insn->target = control.opener;
    if (control.opener != WS_NONE) {
        insns[control.opener].target = position(v);
        v->floor = WS_LAST(&v->controls).height;
    }
    ws_push_all(v, results);
}

static void check_br(ws_validator *v, ws_insn *insn)
{
    ws_type single = WS_UNKNOWN;
    ws_types label = ws_label_types(v, insn->index, &insn->target, &single);
    if (insn->op == WS_OP_BR_IF)
        ws_pop(v, WS_I32);
    ws_pop_all(v, label);
    if (insn->op == WS_OP_BR_IF)
        ws_push_all(v, label);
}

static void check_br_table(ws_validator *v, const ws_insn *insn)
{
    ws_branch *labels = &v->body->branches.items[insn->list];
    ws_branch *last = &labels[insn->index - 1];
    ws_type single = WS_UNKNOWN;
    size_t arity = ws_label_types(v, last->depth, &last->target, &single).len;
    ws_pop(v, WS_I32);
    for (size_t i = 0; i < arity; i++)
        ws_pop_any(v);
    const ws_type *top_first = &v->body->types.items[insn->types + 1];
    v->compared += arity * insn->index;
    for (ws_branch *label = labels; label <= last && v->compared <= WS_MAX_OPERAND_TYPES; label++) {
        ws_types types = ws_label_types(v, label->depth, &label->target, &single);
        if (!ws_require(v, types.len == arity, "type mismatch between the labels of a br_table"))
            return;
        for (size_t i = 0; i < arity; i++)
            ws_require_match(v, top_first[i], types.items[arity - 1 - i]);
    }
}

/* Pops what selects the callee, and gives its type or NULL. */
static const ws_type_def *check_callee(ws_validator *v, const ws_insn *insn)
{
    const ws_module *module = v->module;
    ws_imm imm = ws_insn_info(insn)->imm;
    if (imm == WS_IMM_FUNC) {
        bool known = ws_require(v, insn->index < module->funcs.len, "unknown function");
        return known ? ws_func_type(module, insn->index) : NULL;
    }
    const ws_type_def *type = ws_require_def(v, insn->index, WS_DEF_FUNC);
    if (type && imm == WS_IMM_TYPE) {
        ws_pop(v, ws_ref_type(insn->index, true));
    } else if (ws_require(v, insn->index2 < module->tables.len, "unknown table")) {
        const ws_table *table = &module->tables.items[insn->index2];
        ws_require_match(v, table->element, ws_ref_type(WS_HEAP_FUNC, true));
        ws_pop(v, ws_address_type(&table->limits));
    }
    return type;
}

static void check_call(ws_validator *v, const ws_insn *insn)
{
    const ws_type_def *type = check_callee(v, insn);
    if (!type)
        return;
    ws_pop_all(v, type->params);
    if (!ws_op_has(insn->op, WS_FLAG_STOPS)) {
        ws_push_all(v, type->results);
        return;
    }
    v->compared += v->results.len;
    ws_require(v, ws_types_match(v->module, type->results, v->results),
               "type mismatch: a tail call must give the function's results");
}

static void check_rethrow(ws_validator *v, ws_insn *insn)
{
    if (!ws_require(v, insn->index < v->controls.len, "unknown label"))
        return;
    const ws_control *control = &v->controls.items[v->controls.len - 1 - insn->index];
    insn->target = control->opener;
    ws_require(v, control->op == WS_OP_CATCH || control->op == WS_OP_CATCH_ALL,
               "a rethrow must name a catch");
}

bool ws_validate_control(ws_validator *v, ws_insn *insn)
{
    switch (insn->op) {
    case WS_OP_UNREACHABLE:
    case WS_OP_NOP:
        break;
    case WS_OP_ELSE:
    case WS_OP_CATCH:
    case WS_OP_CATCH_ALL:
        next_arm(v, insn);
        break;
    case WS_OP_END:
    case WS_OP_DELEGATE:
        close_block(v, insn);
        break;
    case WS_OP_BR:
    case WS_OP_BR_IF:
        check_br(v, insn);
        break;
    case WS_OP_BR_TABLE:
        check_br_table(v, insn);
        break;
    case WS_OP_RETURN:
        ws_pop_all(v, v->results);
        break;
    case WS_OP_THROW:
        ws_pop_all(v, tag_params(v, insn->index));
        break;
    case WS_OP_THROW_REF:
        ws_pop(v, ws_ref_type(WS_HEAP_EXN, true));
        break;
    case WS_OP_RETHROW:
        check_rethrow(v, insn);
        break;
    default:
        if (ws_op_has(insn->op, WS_FLAG_OPENS))
            open_block(v, insn);
        else if (ws_op_has(insn->op, WS_FLAG_CALLS))
            check_call(v, insn);
        else
            return false;
    }
    if (ws_op_has(insn->op, WS_FLAG_STOPS))
        stop(v);
    return true;
}
