/* The validator's operand stack, and the requirements that every kind of instruction shares. */
#include "wasm/validate.h"

void ws_validator_fail(ws_validator *v, const char *why)
{
    if (v->c->error)
        return;
    ws_cursor_fail(v->c, why);
    v->c->error_at = v->insn->offset;
}

bool ws_require_type(ws_validator *v, ws_type type)
{
    uint32_t heap = ws_type_heap(type);
    return ws_require(
        v, !ws_type_is_ref(type) || heap >= WS_HEAP_ABSTRACT || heap < v->module->types.len,
        "unknown type");
}

const ws_type_def *ws_require_def(ws_validator *v, uint32_t index, ws_def_kind kind)
{
    if (!ws_require(v, index < v->module->types.len, "unknown type"))
        return NULL;
    const ws_type_def *def = &v->module->types.items[index];
    return ws_require(v, def->kind == kind, "a type of the wrong kind") ? def : NULL;
}

bool ws_require_data(ws_validator *v, uint32_t index)
{
    return ws_require(v, v->module->data_count != WS_NONE, "the data count section is required") &&
           ws_require(v, index < v->module->data_count, "unknown data segment");
}

void ws_require_match(ws_validator *v, ws_type found, ws_type expected)
{
    if (v->c->error || ws_type_matches(v->module, found, expected))
        return;
    v->message.len = 0;
    ws_buf_printf(&v->message, "type mismatch: %s expects ", ws_insn_info(v->insn)->text);
    ws_type_print(&v->message, expected);
    ws_buf_put_text(&v->message, " but finds ");
    ws_type_print(&v->message, found);
    ws_validator_fail(v, ws_buf_text(&v->message));
}

ws_type ws_pop_empty(ws_validator *v)
{
    ws_require(v, WS_LAST(&v->controls).unreachable, "type mismatch: an operand is missing");
    return WS_UNKNOWN;
}

ws_type ws_pop_ref(ws_validator *v)
{
    ws_type type = ws_pop_any(v);
    ws_require(v, type == WS_UNKNOWN || ws_type_is_ref(type), "type mismatch: not a reference");
    return ws_type_is_ref(type) ? type : ws_ref_type(WS_HEAP_UNKNOWN, false);
}

void ws_pop_all(ws_validator *v, ws_types types)
{
    for (size_t i = types.len; i > 0; i--)
        ws_pop(v, types.items[i - 1]);
}

void ws_push_all(ws_validator *v, ws_types types)
{
    for (size_t i = 0; i < types.len; i++)
        ws_push(v, types.items[i]);
}
