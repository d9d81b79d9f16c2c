#include <inttypes.h>

#include "report/trace/rows.h"

enum { MAX_BYTES_SHOWN = 16, MAX_EFFECTS_SHOWN = 8, INSTRUCTION_WIDTH = 26, MAX_INSTRUCTION = 60 };

static void put_bytes(ws_buf *text, ws_bytes bytes, const ws_effect *effect)
{
    ws_buf_put_text(text, effect->skipped ? " ..." : "");
    for (size_t i = 0; i < WS_MIN(bytes.len, MAX_BYTES_SHOWN); i++)
        ws_buf_printf(text, " %02x", bytes.data[i]);
    ws_buf_put_text(text, effect->size - effect->skipped > MAX_BYTES_SHOWN ? " ..." : "");
}

static void put_access(ws_buf *text, const ws_effect *effect)
{
    bool writes = effect->kind == WS_EFFECT_MEMORY_WRITE;
    ws_buf_put_text(text, writes ? "wrote " : "read ");
    if (effect->size > MAX_BYTES_SHOWN)
        ws_buf_printf(text, "%" PRIu64 " bytes at ", effect->size);
    if (effect->index)
        ws_buf_printf(text, "%u:", effect->index);
    ws_buf_printf(text, "0x%" PRIx64 ":", effect->address);
    if (writes) {
        put_bytes(text, effect->before, effect);
        ws_buf_put_text(text, " ->");
    }
    put_bytes(text, effect->after, effect);
}

static void put_change(ws_buf *text, const ws_effect *effect)
{
    ws_buf_put_text(text, ": ");
    ws_put_value(text, effect->old);
    ws_buf_put_text(text, " -> ");
    ws_put_value(text, effect->value);
}

/* Appends nothing for an effect that the operands show already. */
static void put_effect(ws_buf *text, ws_trace *trace, const ws_effect *effect)
{
    ws_buf_put_text(text, effect->host ? "host " : "");
    switch (effect->kind) {
    case WS_EFFECT_MEMORY_READ:
    case WS_EFFECT_MEMORY_WRITE:
        put_access(text, effect);
        return;
    case WS_EFFECT_MEMORY_GROW:
        ws_buf_printf(text, "grew memory %u, in pages", effect->index);
        break;
    case WS_EFFECT_TABLE_GROW:
        ws_buf_printf(text, "grew table %u", effect->index);
        break;
    case WS_EFFECT_GLOBAL_WRITE: {
        ws_str name = ws_trace_global_name(trace, effect->index);
        if (name.len)
            ws_buf_printf(text, "set %.*s", WS_STR_ARGS(name));
        else
            ws_buf_printf(text, "set global %u", effect->index);
        break;
    }
    case WS_EFFECT_TABLE_WRITE:
        ws_buf_printf(text, "set table %u[%" PRIu64 "]", effect->index, effect->address);
        break;
    case WS_EFFECT_CALL:
        ws_buf_printf(
            text, "calls %s",
            effect->value.bits >> 32 == WS_REF_IS_FUNC
                ? ws_symbols_name(ws_trace_module(trace)->symbols, (uint32_t)effect->value.bits)
                : "the host");
        return;
    default:
        return;
    }
    put_change(text, effect);
}

static void print_heading(ws_row_printer *printer, const ws_row *row)
{
    ws_symbols *symbols = ws_trace_module(printer->trace)->symbols;
    ws_source_line line = ws_symbols_line(symbols, row->insn->offset);
    bool same_call = printer->started && row->func == printer->func && row->depth == printer->depth;
    if (same_call &&
        (!line.line || (line.file == printer->line.file && line.line == printer->line.line)))
        return;
    *printer = (ws_row_printer){printer->out, printer->trace, true,          row->func,
                                row->depth,   line,           printer->stack};
    ws_print(printer->out, WS_BOLD, "%s", ws_symbols_name(symbols, row->func));
    if (line.file && line.line)
        ws_print(printer->out, WS_CYAN, "  %s:%u", ws_short_path(line.file), line.line);
    if (!same_call)
        ws_print(printer->out, WS_DIM, "  (depth %u, call %" PRIu64 ")", row->depth, row->call_id);
    ws_print(printer->out, WS_PLAIN, "\n");
}

static void put_instruction(ws_buf *text, ws_trace *trace, const ws_row *row)
{
    if (row->insn->op == WS_OP_CALL || row->insn->op == WS_OP_RETURN_CALL)
        ws_buf_printf(text, "%s %s", ws_insn_info(row->insn)->text,
                      ws_symbols_name(ws_trace_module(trace)->symbols, row->insn->index));
    else
        ws_insn_print(text, row->insn, row->branches);
    if (row->insn->op == WS_OP_BR_TABLE && text->len > MAX_INSTRUCTION) {
        text->len = MAX_INSTRUCTION;
        ws_buf_put_text(text, "...");
    }
    if (!row->inputs.len && !row->outputs.len)
        return;
    do
        ws_buf_put_u8(text, ' ');
    while (text->len < INSTRUCTION_WIDTH);
    ws_put_values(text, &row->inputs, ", ");
    ws_buf_put_text(text, !row->outputs.len ? "" : row->inputs.len ? " -> " : "-> ");
    ws_put_values(text, &row->outputs, ", ");
}

void ws_print_row(ws_row_printer *printer, const ws_row *row)
{
    static const char indent[] = "                        ";
    ws_out *out = printer->out;
    ws_buf text = {0};
    print_heading(printer, row);
    put_instruction(&text, printer->trace, row);
    ws_print(out, WS_DIM, "%10" PRIu64 "  0x%06x", row->step,
             row->insn->offset + ws_trace_module(printer->trace)->file_offset);
    ws_print(out, WS_PLAIN, "  %s\n", ws_buf_text(&text));
    size_t shown = 0;
    WS_EACH (effect, &row->effects) {
        text.len = 0;
        put_effect(&text, printer->trace, effect);
        ws_label_effect(&text, printer->trace, printer->stack, effect);
        if (text.len && shown++ < MAX_EFFECTS_SHOWN)
            ws_print(out, effect->kind == WS_EFFECT_MEMORY_READ ? WS_DIM : WS_YELLOW, "%s%s\n",
                     indent, ws_buf_text(&text));
    }
    if (shown > MAX_EFFECTS_SHOWN)
        ws_print(out, WS_DIM, "%s... and %zu more; see --json\n", indent,
                 shown - MAX_EFFECTS_SHOWN);
    if (row->trap)
        ws_print(out, WS_RED, "%strap: %s\n", indent, row->trap);
    ws_buf_free(&text);
}
