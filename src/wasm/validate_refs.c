/* References, casts, structs and arrays. */
#include "wasm/limits.h"
#include "wasm/validate.h"

static ws_type non_null(ws_type type)
{
    return ws_ref_type(ws_type_heap(type), false);
}

static ws_type unpacked(ws_type storage)
{
    return storage == WS_I8 || storage == WS_I16 ? WS_I32 : storage;
}

static void check_ref_func(ws_validator *v, const ws_insn *insn)
{
    if (!ws_require(v, insn->index < v->module->funcs.len, "unknown function"))
        return;
    const ws_func *func = &v->module->funcs.items[insn->index];
    ws_require(v, v->body->func == WS_NONE || func->exported || func->referenced,
               "undeclared function reference");
    ws_push(v, ws_ref_type(func->type, false));
}

/* A branch that hands `taken` to its label, on top of values that also stay on the stack. */
static void branch_with_ref(ws_validator *v, ws_insn *insn, ws_type taken)
{
    ws_type single = WS_UNKNOWN;
    ws_types label = ws_label_types(v, insn->index, &insn->target, &single);
    if (taken != WS_UNKNOWN &&
        ws_require(v, label.len > 0, "type mismatch: the label takes nothing"))
        ws_require_match(v, taken, label.items[--label.len]);
    ws_pop_all(v, label);
    ws_push_all(v, label);
}

static void check_br_on_cast(ws_validator *v, ws_insn *insn)
{
    ws_type from = (ws_type)(insn->value >> 32), to = (ws_type)insn->value;
    if (!ws_require_type(v, from) || !ws_require_type(v, to))
        return;
    ws_require_match(v, to, from);
    ws_type otherwise = ws_type_is_nullable(to) ? non_null(from) : from;
    bool on_success = insn->op == WS_OP_BR_ON_CAST;
    ws_pop(v, from);
    branch_with_ref(v, insn, on_success ? to : otherwise);
    ws_push(v, on_success ? otherwise : to);
}

static void check_cast(ws_validator *v, const ws_insn *insn)
{
    ws_type to = ws_ref_type(insn->index, insn->op == WS_OP_REF_CAST_NULL);
    if (!ws_require_type(v, to))
        return;
    ws_pop(v, ws_ref_type(ws_heap_top(v->module, insn->index), true));
    ws_push(v, insn->op == WS_OP_REF_TEST || insn->op == WS_OP_REF_TEST_NULL ? WS_I32 : to);
}

static void check_convert(ws_validator *v, uint32_t from, uint32_t to)
{
    ws_push(v, ws_ref_type(to, ws_type_is_nullable(ws_pop(v, ws_ref_type(from, true)))));
}

static void check_field_get(ws_validator *v, ws_field field, bool extends)
{
    ws_require(v, extends == (unpacked(field.type) != field.type),
               "a packed field needs a get with a sign, and no other field may have one");
    ws_push(v, unpacked(field.type));
}

static void check_struct(ws_validator *v, const ws_insn *insn)
{
    const ws_type_def *def = ws_require_def(v, insn->index, WS_DEF_STRUCT);
    if (!def)
        return;
    if (insn->op == WS_OP_STRUCT_NEW || insn->op == WS_OP_STRUCT_NEW_DEFAULT) {
        v->compared += def->field_count;
        for (uint32_t i = def->field_count; i-- > 0;) {
            if (insn->op == WS_OP_STRUCT_NEW)
                ws_pop(v, unpacked(def->fields[i].type));
            else
                ws_require(v, ws_type_has_default(def->fields[i].type), "a field has no default");
        }
        ws_push(v, ws_ref_type(insn->index, false));
        return;
    }
    if (!ws_require(v, insn->index2 < def->field_count, "unknown field"))
        return;
    ws_field field = def->fields[insn->index2];
    if (insn->op == WS_OP_STRUCT_SET) {
        ws_require(v, field.is_mutable, "a field is immutable");
        ws_pop_all(v, WS_TYPES(ws_ref_type(insn->index, true), unpacked(field.type)));
    } else {
        ws_pop(v, ws_ref_type(insn->index, true));
        check_field_get(v, field, insn->op != WS_OP_STRUCT_GET);
    }
}

/* The segment or the other array that an instruction copies from. */
static void check_array_source(ws_validator *v, const ws_insn *insn, ws_type storage)
{
    ws_imm imm = ws_insn_info(insn)->imm;
    if (imm == WS_IMM_TYPE_DATA) {
        ws_require(v, !ws_type_is_ref(storage), "an array of references cannot come from data");
        ws_require_data(v, insn->index2);
    } else if (imm == WS_IMM_TYPE_ELEM) {
        if (ws_require(v, insn->index2 < v->module->elems.len, "unknown element segment"))
            ws_require_match(v, v->module->elems.items[insn->index2].type, storage);
    } else if (imm == WS_IMM_TYPE_TYPE) {
        const ws_type_def *source = ws_require_def(v, insn->index2, WS_DEF_ARRAY);
        if (source)
            ws_require_match(v, source->fields[0].type, storage);
    }
}

static void check_array_new(ws_validator *v, const ws_insn *insn, ws_type item)
{
    if (insn->op == WS_OP_ARRAY_NEW) {
        ws_pop_all(v, WS_TYPES(item, WS_I32));
    } else if (insn->op == WS_OP_ARRAY_NEW_DEFAULT) {
        ws_require(v, ws_type_has_default(item), "an array's items have no default");
        ws_pop(v, WS_I32);
    } else if (insn->op != WS_OP_ARRAY_NEW_FIXED) {
        ws_pop_all(v, WS_TYPES(WS_I32, WS_I32));
    } else if (ws_require(v, insn->index2 <= WS_MAX_FIELDS,
                          "more than our limit of 10,000 items")) {
        for (uint32_t i = 0; i < insn->index2; i++)
            ws_pop(v, item);
    }
    ws_push(v, ws_ref_type(insn->index, false));
}

static void check_array(ws_validator *v, const ws_insn *insn)
{
    const ws_type_def *def = ws_require_def(v, insn->index, WS_DEF_ARRAY);
    if (!def)
        return;
    ws_field field = def->fields[0];
    ws_type array = ws_ref_type(insn->index, true), item = unpacked(field.type);
    check_array_source(v, insn, field.type);
    if (insn->op < WS_OP_ARRAY_GET) {
        check_array_new(v, insn, item);
    } else if (insn->op < WS_OP_ARRAY_SET) {
        ws_pop_all(v, WS_TYPES(array, WS_I32));
        check_field_get(v, field, insn->op != WS_OP_ARRAY_GET);
    } else if (ws_require(v, field.is_mutable, "an array is immutable")) {
        if (insn->op != WS_OP_ARRAY_SET)
            ws_pop(v, WS_I32);
        if (insn->op == WS_OP_ARRAY_COPY)
            ws_pop_all(v, WS_TYPES(ws_ref_type(insn->index2, true), WS_I32));
        else
            ws_pop(v, ws_insn_info(insn)->imm == WS_IMM_TYPE ? item : WS_I32);
        ws_pop_all(v, WS_TYPES(array, WS_I32));
    }
}

static void unary(ws_validator *v, ws_type operand, ws_type result)
{
    ws_pop(v, operand);
    ws_push(v, result);
}

bool ws_validate_refs(ws_validator *v, ws_insn *insn)
{
    ws_type ref = WS_UNKNOWN;
    switch (insn->op) {
    case WS_OP_REF_NULL:
        if (ws_require_type(v, ws_ref_type(insn->index, true)))
            ws_push(v, ws_ref_type(insn->index, true));
        break;
    case WS_OP_REF_IS_NULL:
        ws_pop_ref(v);
        ws_push(v, WS_I32);
        break;
    case WS_OP_REF_FUNC:
        check_ref_func(v, insn);
        break;
    case WS_OP_REF_AS_NON_NULL:
        ws_push(v, non_null(ws_pop_ref(v)));
        break;
    case WS_OP_BR_ON_NULL:
        ref = ws_pop_ref(v);
        branch_with_ref(v, insn, WS_UNKNOWN);
        ws_push(v, non_null(ref));
        break;
    case WS_OP_BR_ON_NON_NULL:
        branch_with_ref(v, insn, non_null(ws_pop_ref(v)));
        break;
    case WS_OP_BR_ON_CAST:
    case WS_OP_BR_ON_CAST_FAIL:
        check_br_on_cast(v, insn);
        break;
    case WS_OP_ANY_CONVERT_EXTERN:
        check_convert(v, WS_HEAP_EXTERN, WS_HEAP_ANY);
        break;
    case WS_OP_EXTERN_CONVERT_ANY:
        check_convert(v, WS_HEAP_ANY, WS_HEAP_EXTERN);
        break;
    case WS_OP_REF_I31:
        unary(v, WS_I32, ws_ref_type(WS_HEAP_I31, false));
        break;
    case WS_OP_I31_GET_S:
    case WS_OP_I31_GET_U:
        unary(v, ws_ref_type(WS_HEAP_I31, true), WS_I32);
        break;
    case WS_OP_ARRAY_LEN:
        unary(v, ws_ref_type(WS_HEAP_ARRAY, true), WS_I32);
        break;
    default:
        if (insn->op >= WS_OP_STRUCT_NEW && insn->op <= WS_OP_STRUCT_SET)
            check_struct(v, insn);
        else if (insn->op >= WS_OP_ARRAY_NEW && insn->op <= WS_OP_ARRAY_INIT_ELEM)
            check_array(v, insn);
        else if (ws_insn_info(insn)->imm == WS_IMM_HEAP)
            check_cast(v, insn);
        else
            return false;
    }
    return true;
}
