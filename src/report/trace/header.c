/* `query header`: what a trace starts from. */
#include <inttypes.h>

#include "report/trace/storage.h"

typedef struct header {
    ws_trace *trace;
    ws_out *out;
    ws_json json;
    ws_grid grid;
} header;

static void put_types(ws_json *json, const char *key, ws_types types)
{
    ws_json_array(json, key);
    for (size_t i = 0; i < types.len; i++)
        ws_json_type(json, NULL, types.items[i]);
    ws_json_array_end(json);
}

static void open_function(header *h, uint32_t func)
{
    const ws_loaded_module *loaded = ws_trace_module(h->trace);
    ws_json_object(&h->json, NULL);
    ws_json_u64(&h->json, "index", func);
    ws_json_text(&h->json, "name", ws_symbols_name(loaded->symbols, func));
    put_types(&h->json, "params", ws_func_type(loaded->module, func)->params);
    put_types(&h->json, "results", ws_func_type(loaded->module, func)->results);
}

static void put_function(void *context, const ws_body *body)
{
    header *h = context;
    open_function(h, body->func);
    put_types(&h->json, "locals", (ws_types){body->locals.items, body->locals.len});
    ws_json_u64(&h->json, "max_stack_height", body->max_height);
    ws_json_object_end(&h->json);
    ws_out_drain(h->out);
}

static void put_memory(header *h, uint32_t memory)
{
    ws_json *json = &h->json;
    ws_json_object(json, NULL);
    ws_json_u64(json, "index", memory);
    ws_json_u64(json, "pages", ws_trace_memory(h->trace, memory).len / WS_PAGE);
    ws_json_array(json, "data");
    ws_bytes data;
    for (uint64_t at = 0; ws_trace_next_data(h->trace, memory, &at, &data); at += data.len) {
        ws_json_object(json, NULL);
        ws_json_u64(json, "address", at);
        ws_json_hex(json, "bytes", data);
        ws_json_object_end(json);
        ws_out_drain(h->out);
    }
    ws_json_array_end(json);
    ws_json_object_end(json);
}

static void put_table(header *h, uint32_t table)
{
    ws_json *json = &h->json;
    ws_json_object(json, NULL);
    ws_json_u64(json, "index", table);
    ws_json_type(json, "type", ws_trace_module(h->trace)->module->tables.items[table].element);
    ws_json_array(json, "entries");
    for (uint64_t i = 0; i < ws_trace_table_size(h->trace, table) && ws_out_drain(h->out); i++)
        ws_json_value(json, NULL, ws_trace_table_entry(h->trace, table, i));
    ws_json_array_end(json);
    ws_json_object_end(json);
}

static bool put_header(header *h, ws_error *err)
{
    const ws_module *module = ws_trace_module(h->trace)->module;
    ws_json *json = &h->json;
    ws_json_object(json, NULL);
    ws_json_text(json, "module", ws_trace_module(h->trace)->name);
    ws_json_array(json, "memories");
    for (uint32_t i = 0; i < module->memories.len; i++)
        put_memory(h, i);
    ws_json_array_end(json);
    ws_json_globals(json, h->trace);
    ws_json_array(json, "tables");
    for (uint32_t i = 0; i < module->tables.len; i++)
        put_table(h, i);
    ws_json_array_end(json);
    ws_json_array(json, "imports");
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++) {
        open_function(h, func);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_array(json, "functions");
    bool ok = ws_trace_each_body(h->trace, put_function, h, err);
    ws_json_array_end(json);
    ws_json_object_end(json);
    ws_json_newline(json);
    return ok;
}

static void add_function_row(void *context, const ws_body *body)
{
    header *h = context;
    ws_grid_cell(&h->grid, WS_DIM, "%u", body->func);
    ws_grid_cell(&h->grid, WS_PLAIN, "%zu", ws_func_type(body->module, body->func)->params.len);
    ws_grid_cell(&h->grid, WS_PLAIN, "%zu", body->locals.len);
    ws_grid_cell(&h->grid, WS_PLAIN, "%u", body->max_height);
    ws_grid_cell(&h->grid, WS_PLAIN, "%s",
                 ws_symbols_name(ws_trace_module(h->trace)->symbols, body->func));
}

static void print_memory(header *h, uint32_t memory)
{
    uint64_t begin = UINT64_MAX, end = 0;
    for (ws_bytes data; ws_trace_next_data(h->trace, memory, &end, &data); end += data.len)
        begin = WS_MIN(begin, end);
    ws_print(h->out, WS_PLAIN, "  memory %u: %s", memory,
             ws_amount(ws_trace_memory(h->trace, memory).len, WS_UNIT_BYTES).text);
    if (end)
        ws_print(h->out, WS_PLAIN, ", zero but for data in 0x%" PRIx64 "..0x%" PRIx64, begin, end);
    ws_print(h->out, WS_PLAIN, "\n");
}

static bool print_header(header *h, ws_error *err)
{
    const ws_module *module = ws_trace_module(h->trace)->module;
    ws_print(h->out, WS_BOLD, "%s, as instantiated", ws_trace_module(h->trace)->name);
    ws_print(h->out, WS_DIM, " (--json has the data and the tables' entries)\n");
    for (uint32_t i = 0; i < module->memories.len; i++)
        print_memory(h, i);
    for (uint32_t i = 0; i < module->tables.len; i++)
        ws_print(h->out, WS_PLAIN, "  table %u: %s entries\n", i,
                 ws_amount(ws_trace_table_size(h->trace, i), NULL).text);
    ws_print_globals(h->out, h->trace);
    ws_print_heading(h->out, "Functions");
    ws_grid_column(&h->grid, "index", WS_COLUMN_NUMBER);
    ws_grid_column(&h->grid, "params", WS_COLUMN_NUMBER);
    ws_grid_column(&h->grid, "locals", WS_COLUMN_NUMBER);
    ws_grid_column(&h->grid, "stack", WS_COLUMN_NUMBER);
    ws_grid_column(&h->grid, "name", WS_COLUMN_TEXT);
    bool ok = ws_trace_each_body(h->trace, add_function_row, h, err);
    ws_grid_print(&h->grid, h->out);
    return ok;
}

static ws_verdict answer(ws_analysis *analysis, char *const *operands, ws_out *out, ws_error *err)
{
    if (operands[0]) {
        ws_fail_usage(err, "header takes no operands");
        return WS_VERDICT_ERROR;
    }
    header h = {ws_open_chosen_trace(analysis, err), out, {.out = &out->buf}};
    if (!h.trace)
        return WS_VERDICT_ERROR;
    bool ok = analysis->options->json ? put_header(&h, err) : print_header(&h, err);
    return ws_close_trace(h.trace, ok ? WS_VERDICT_OK : WS_VERDICT_ERROR, err);
}

const ws_question ws_question_header = {
    "header", NULL, "the initial memory, globals and tables, and each function's frame layout",
    "trace", answer};
