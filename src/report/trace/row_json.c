#include "report/trace/block_names.h"
#include "report/trace/rows.h"

static void put_block_type(ws_json *json, ws_block_type type)
{
    if (ws_block_is_indexed(type))
        ws_json_u64(json, NULL, (uint32_t)type);
    else if (type != WS_BLOCK_VOID)
        ws_json_type(json, NULL, (ws_type)type);
}

static void put_immediates(ws_json *json, const ws_row *row)
{
    const ws_insn *insn = row->insn;
    ws_imm imm = ws_insn_info(insn)->imm;
    switch (imm) {
    case WS_IMM_NONE:
    case WS_IMM_FENCE:
        break;
    case WS_IMM_BLOCK:
        put_block_type(json, insn->value);
        break;
    case WS_IMM_LABELS:
        for (uint32_t i = 0; i < insn->index; i++)
            ws_json_u64(json, NULL, row->branches[insn->list + i].depth);
        break;
    case WS_IMM_CAST:
        ws_json_u64(json, NULL, insn->index);
        ws_json_type(json, NULL, (ws_type)(insn->value >> 32));
        ws_json_type(json, NULL, (ws_type)insn->value);
        break;
    case WS_IMM_MEMARG:
    case WS_IMM_MEMARG_LANE:
        ws_json_u64(json, NULL, insn->index);
        ws_json_exact(json, NULL, (int64_t)insn->value);
        ws_json_u64(json, NULL, UINT64_C(1) << insn->align);
        if (imm == WS_IMM_MEMARG_LANE)
            ws_json_u64(json, NULL, insn->lane);
        break;
    case WS_IMM_LANE:
        ws_json_u64(json, NULL, insn->lane);
        break;
    case WS_IMM_I32:
    case WS_IMM_I64:
    case WS_IMM_F32:
    case WS_IMM_F64:
        ws_json_value(json, NULL, (ws_value){WS_I32 - (imm - WS_IMM_I32), insn->value});
        break;
    case WS_IMM_V128:
    case WS_IMM_SHUFFLE:
        ws_json_value(json, NULL,
                      (ws_value){WS_V128, insn->value, ws_pair(insn->index2, insn->index)});
        break;
    case WS_IMM_HEAP:
        ws_json_type(
            json, NULL,
            ws_ref_type(insn->index, insn->op != WS_OP_REF_TEST && insn->op != WS_OP_REF_CAST));
        break;
    case WS_IMM_SELECT:
        ws_json_type(json, NULL, insn->index);
        break;
    default:
        ws_json_u64(json, NULL, insn->index);
        if (imm >= WS_IMM_TYPE_TABLE)
            ws_json_u64(json, NULL, insn->index2);
    }
}

void ws_json_immediates(ws_json *json, const char *key, const ws_row *row)
{
    ws_json_array(json, key);
    put_immediates(json, row);
    ws_json_array_end(json);
}

/* The names of each kind and of its members; NULL where it has no such member. */
static const struct effect_keys {
    const char *kind, *index, *address, *old, *value;
} effect_keys[] = {
    [WS_EFFECT_MEMORY_READ] = {"read", "memory", "address", NULL, "bytes"},
    [WS_EFFECT_MEMORY_WRITE] = {"write", "memory", "address", "old", "new"},
    [WS_EFFECT_MEMORY_GROW] = {"memory_grow", "memory", NULL, "old", "new"},
    [WS_EFFECT_GLOBAL_READ] = {"global_read", "global", NULL, NULL, "value"},
    [WS_EFFECT_GLOBAL_WRITE] = {"global_write", "global", NULL, "old", "new"},
    [WS_EFFECT_TABLE_READ] = {"table_read", "table", "entry", NULL, "value"},
    [WS_EFFECT_TABLE_WRITE] = {"table_write", "table", "entry", "old", "new"},
    [WS_EFFECT_TABLE_GROW] = {"table_grow", "table", NULL, "old", "new"},
    [WS_EFFECT_CALL] = {"indirect_call", "table", "entry"},
    [WS_EFFECT_SLOT_READ] = {"slot_read", NULL, "slot", NULL, "value"},
    [WS_EFFECT_SLOT_WRITE] = {"slot_write", NULL, "slot", NULL, "new"},
};

static void put_contents(ws_json *json, const ws_effect *effect, const struct effect_keys *keys)
{
    if (effect->size) {
        ws_json_u64(json, "size", effect->size);
        if (keys->old)
            ws_json_hex(json, keys->old, effect->before);
        ws_json_hex(json, keys->value, effect->after);
        if (effect->after.len < effect->size)
            ws_json_u64(json, "shown_from", effect->address + effect->skipped);
    } else if (effect->kind != WS_EFFECT_CALL) {
        if (keys->old)
            ws_json_value(json, keys->old, effect->old);
        ws_json_value(json, keys->value, effect->value);
    } else if (effect->value.bits >> 32 == WS_REF_IS_FUNC) {
        ws_json_u64(json, "target", (uint32_t)effect->value.bits);
    } else {
        ws_json_text(json, "target", NULL);
    }
}

static void put_effects(ws_json *json, const char *key, const ws_row *row, ws_trace *trace,
                        const ws_live_stack *stack)
{
    ws_json_array(json, key);
    WS_EACH (effect, &row->effects) {
        const struct effect_keys *keys = &effect_keys[effect->kind];
        ws_json_object(json, NULL);
        ws_json_text(json, "kind", keys->kind);
        if (keys->index && effect->index != WS_NONE)
            ws_json_u64(json, keys->index, effect->index);
        if (keys->address && effect->index != WS_NONE)
            ws_json_u64(json, keys->address, effect->address);
        put_contents(json, effect, keys);
        ws_buf name = {0};
        if (ws_put_effect_variable(&name, trace, stack, effect))
            ws_json_text(json, "variable", ws_buf_text(&name));
        else if (stack && effect->size && !effect->index)
            ws_json_block(json, trace, effect->address);
        ws_buf_free(&name);
        if (effect->host)
            ws_json_bool(json, "host", true);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
}

void ws_json_effects(ws_json *json, const char *key, ws_trace *trace, const ws_row *row)
{
    put_effects(json, key, row, trace, NULL);
}

void ws_json_row(ws_json *json, ws_trace *trace, const ws_row *row)
{
    ws_json_row_in(json, trace, NULL, row);
}

void ws_json_row_in(ws_json *json, ws_trace *trace, const ws_live_stack *stack, const ws_row *row)
{
    ws_symbols *symbols = ws_trace_module(trace)->symbols;
    ws_json_u64(json, "step", row->step);
    ws_json_text(json, "function", ws_symbols_name(symbols, row->func));
    ws_json_u64(json, "function_index", row->func);
    ws_json_u64(json, "offset", row->insn->offset + ws_trace_module(trace)->file_offset);
    ws_json_text(json, "opcode", ws_insn_info(row->insn)->text);
    ws_json_immediates(json, "immediates", row);
    ws_json_values(json, "inputs", &row->inputs);
    ws_json_values(json, "outputs", &row->outputs);
    ws_json_u64(json, "depth", row->depth);
    ws_json_u64(json, "call_id", row->call_id);
    put_effects(json, "effects", row, trace, stack);
    if (row->effects_cut)
        ws_json_bool(json, "effects_cut", true);
    if (row->trap)
        ws_json_text(json, "trap", row->trap);
    ws_source_line line = ws_symbols_line(symbols, row->insn->offset);
    if (line.file) {
        ws_json_text(json, "file", line.file);
        ws_json_u64(json, "line", line.line);
    }
}
