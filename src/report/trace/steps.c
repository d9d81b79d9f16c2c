/* Rows as they come: `query steps`, and the jsonl and csv exports. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "report/trace/request.h"

static bool print_text(void *context, const ws_row *row)
{
    ws_row_printer *printer = context;
    ws_print_row(printer, row);
    return ws_out_drain(printer->out);
}

static bool print_json(void *context, const ws_row *row)
{
    ws_row_printer *printer = context;
    ws_json json = {.out = &printer->out->buf};
    ws_json_object(&json, NULL);
    ws_json_row(&json, printer->trace, row);
    ws_json_object_end(&json);
    ws_json_newline(&json);
    return ws_out_drain(printer->out);
}

/* Puts the text from `start` on in quotes, and ends the field. */
static void quote_field(ws_buf *out, size_t start, char ending)
{
    char *text = ws_strdup(ws_buf_text(out) + start);
    out->len = start;
    ws_buf_put_u8(out, '"');
    for (const char *at = text; *at; at++)
        ws_buf_put(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    ws_buf_printf(out, "\"%c", ending);
    free(text);
}

/* A spreadsheet would run a name that starts like a formula. */
static void put_name_field(ws_buf *out, const char *name, char ending)
{
    size_t start = out->len;
    if (name && *name && strchr("=+-@", *name))
        ws_buf_put_u8(out, '\'');
    ws_buf_put_printable(out, ws_str_of(name ? name : ""));
    quote_field(out, start, ending);
}

static bool print_csv(void *context, const ws_row *row)
{
    ws_row_printer *printer = context;
    ws_buf *out = &printer->out->buf;
    ws_symbols *symbols = ws_trace_module(printer->trace)->symbols;
    ws_source_line line = ws_symbols_line(symbols, row->insn->offset);
    ws_buf_printf(out, "%" PRIu64 ",", row->step);
    put_name_field(out, ws_symbols_name(symbols, row->func), ',');
    ws_buf_printf(out, "%u,%u,%s,", row->func,
                  row->insn->offset + ws_trace_module(printer->trace)->file_offset,
                  ws_insn_info(row->insn)->text);
    size_t start = out->len;
    ws_json_immediates(&(ws_json){out}, NULL, row);
    quote_field(out, start, ',');
    ws_put_values(out, &row->inputs, " ");
    ws_buf_put_u8(out, ',');
    ws_put_values(out, &row->outputs, " ");
    ws_buf_printf(out, ",%u,%" PRIu64 ",", row->depth, row->call_id);
    start = out->len;
    ws_json_effects(&(ws_json){out}, NULL, printer->trace, row);
    quote_field(out, start, ',');
    put_name_field(out, row->trap, ',');
    put_name_field(out, line.file, ',');
    ws_buf_printf(out, "%u\n", line.line);
    return ws_out_drain(printer->out);
}

static ws_verdict print_rows(ws_analysis *analysis, const char *steps, const char *function,
                             ws_row_visitor *print, ws_out *out, ws_error *err)
{
    ws_step_range range;
    if (!ws_parse_steps(steps, &range, err))
        return WS_VERDICT_ERROR;
    ws_row_printer printer = {out, ws_open_chosen_trace(analysis, err)};
    if (!printer.trace)
        return WS_VERDICT_ERROR;
    if (print == print_csv)
        ws_buf_put_text(&out->buf, "step,function,function_index,offset,opcode,immediates,inputs,"
                                   "outputs,depth,call_id,effects,trap,file,line\n");
    ws_verdict verdict =
        ws_each_selected_row(analysis, printer.trace, range, function, print, &printer, err);
    return ws_close_trace(printer.trace, verdict, err);
}

static ws_verdict answer_steps(ws_analysis *analysis, char *const *operands, ws_out *out,
                               ws_error *err)
{
    const char *steps = NULL, *function = NULL;
    for (; *operands; operands++) {
        bool is_range =
            (isdigit((unsigned char)**operands) || **operands == '.') && !strchr(*operands, ':');
        const char **slot = is_range ? &steps : &function;
        if (*slot) {
            ws_fail_usage(err, "steps takes one range and one function");
            ws_advise(err, "`%s` is one too many", *operands);
            return WS_VERDICT_ERROR;
        }
        *slot = *operands;
    }
    return print_rows(analysis, steps, function, analysis->options->json ? print_json : print_text,
                      out, err);
}

const ws_question ws_question_steps = {"steps", "[FROM..TO] [FUNCTION|FILE:LINE]",
                                       "each instruction that ran, with its operands and effects",
                                       "trace", answer_steps};

static bool export_rows(ws_analysis *analysis, ws_row_visitor *print, ws_out *out, ws_error *err)
{
    const char *steps = analysis->options->steps;
    return print_rows(analysis, steps, NULL, print, out, err) == WS_VERDICT_OK;
}

static bool write_jsonl(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    return export_rows(analysis, print_json, out, err);
}

static bool write_csv(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    return export_rows(analysis, print_csv, out, err);
}

const ws_export_format ws_format_jsonl = {
    "jsonl",
    "a JSON object for each step",
    "trace",
    .write = write_jsonl,
    .pattern = "^\\{\"step\":[0-9]+,\"function\":",
};
const ws_export_format ws_format_csv = {
    "csv",
    "a line for each step",
    "trace",
    .write = write_csv,
    .pattern = "^step,function,function_index,",
};
