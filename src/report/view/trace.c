/* A window of a trace: each step, with the state that it starts from. */
#include <inttypes.h>

#include "report/trace/request.h"
#include "report/view/trace_memory.h"
#include "report/view/trace_variables.h"

enum {
    DEFAULT_STEPS = 10000,
    MAX_STEPS = 200000,
    MAX_ENTRIES = 8 << 20, /* of variables and written bytes */
    MAX_VARIABLES = 1000,  /* of each kind */
    MAX_CALLERS = 64,
    MAX_EFFECTS = 4,
    MAX_BYTES_TOLD = 16,
};

/* Locals or globals, as a log of their changes. */
typedef struct variables {
    ws_values last;
    ws_series rows, indices, values;
} variables;

typedef struct window {
    ws_view *view;
    ws_trace *trace;
    const ws_loaded_module *loaded;
    size_t row;
    ws_trace_frame frame; /* the last one seen, without its values */
    uint32_t frame_callers;
    ws_buf scratch;
    ws_interner texts;
    ws_series locations, depths, callers, fresh, operands, text_ids, inputs, outputs, effects;
    variables locals, globals;
    ws_window_memory memory;
    ws_window_variables source;
} window;

static void add_text(window *w, ws_series *series)
{
    ws_series_text(series, &w->texts, &w->scratch);
}

static void put_typed(ws_buf *out, ws_value value)
{
    ws_type_print(out, value.type);
    ws_buf_put_u8(out, ':');
    ws_put_value(out, value);
}

static void note_variable(window *w, variables *log, uint32_t index, ws_value value)
{
    if (index == log->last.len)
        WS_PUSH(&log->last, value);
    else if (log->last.items[index].bits == value.bits && log->last.items[index].high == value.high)
        return;
    log->last.items[index] = value;
    ws_series_delta(&log->rows, (int64_t)w->row);
    ws_series_id(&log->indices, index);
    put_typed(&w->scratch, value);
    add_text(w, &log->values);
}

static uint32_t find_callers(window *w)
{
    ws_profile *profile = w->view->profile;
    ws_u32_vec offsets = {0};
    ws_trace_stack(w->trace, MAX_CALLERS + 2, &offsets);
    uint32_t stack = WS_NONE;
    if (offsets.len > MAX_CALLERS + 1) {
        uint32_t rest = ws_profile_function(profile, WS_FUNCTION_HOST, "[more callers]", NULL);
        stack = ws_profile_stack(profile, stack, ws_profile_location(profile, rest, WS_NO_ADDRESS));
    }
    for (size_t i = WS_MIN(offsets.len, MAX_CALLERS + 1); i-- > 1;)
        stack = ws_profile_stack(
            profile, stack, ws_profile_wasm_location(profile, w->loaded->index, offsets.items[i]));
    WS_FREE(&offsets);
    return stack;
}

static bool add_frame(void *context, const ws_trace_frame *frame)
{
    window *w = context;
    bool fresh = !w->row || frame->func != w->frame.func || frame->depth != w->frame.depth ||
                 frame->call_id != w->frame.call_id;
    w->frame = (ws_trace_frame){frame->func, .depth = frame->depth, .call_id = frame->call_id};
    ws_series_number(&w->fresh, fresh);
    if (fresh) {
        w->locals.last.len = 0;
        w->frame_callers = WS_NONE;
    }
    for (uint32_t i = 0; i < WS_MIN(frame->locals.len, MAX_VARIABLES); i++)
        note_variable(w, &w->locals, i, frame->locals.items[i]);
    for (size_t i = frame->operands.len - WS_MIN(frame->operands.len, MAX_VARIABLES);
         i < frame->operands.len; i++) {
        put_typed(&w->scratch, frame->operands.items[i]);
        ws_buf_put_u8(&w->scratch, '\n');
    }
    add_text(w, &w->operands);
    ws_window_variables_add(&w->source, w->trace, frame, &w->texts);
    return false;
}

static void note_globals(window *w)
{
    for (uint32_t i = 0; i < WS_MIN(w->loaded->module->globals.len, MAX_VARIABLES); i++)
        note_variable(w, &w->globals, i, ws_trace_global(w->trace, i));
}

/* False at the end of the trace. */
static bool add_state(window *w)
{
    ws_trace_each_frame(w->trace, add_frame, w);
    if (w->fresh.count == w->row)
        return false;
    if (w->frame_callers == WS_NONE)
        w->frame_callers = find_callers(w);
    ws_series_id(&w->callers, w->frame_callers);
    note_globals(w);
    return true;
}

static void put_bytes(ws_buf *out, ws_bytes bytes, uint64_t size)
{
    for (size_t i = 0; i < WS_MIN(bytes.len, MAX_BYTES_TOLD); i++)
        ws_buf_printf(out, " %02x", bytes.data[i]);
    ws_buf_put_text(out, size > MAX_BYTES_TOLD ? " ..." : "");
}

static void put_change(ws_buf *out, const char *what, const ws_effect *effect)
{
    ws_buf_printf(out, "%s %u: ", what, effect->index);
    ws_put_value(out, effect->old);
    ws_buf_put_text(out, " → ");
    ws_put_value(out, effect->value);
}

/* Appends a line, for the effects that the step's own values do not show. */
static bool put_effect(ws_buf *out, ws_trace *trace, const ws_effect *effect)
{
    static const char *const changes[WS_EFFECT_SLOT_WRITE + 1] = {
        [WS_EFFECT_MEMORY_GROW] = "grows memory",
        [WS_EFFECT_GLOBAL_WRITE] = "sets global",
        [WS_EFFECT_TABLE_WRITE] = "sets an entry of table",
        [WS_EFFECT_TABLE_GROW] = "grows table",
    };
    bool writes = effect->kind == WS_EFFECT_MEMORY_WRITE;
    if (!writes && effect->kind != WS_EFFECT_MEMORY_READ && !changes[effect->kind])
        return false;
    ws_buf_put_text(out, effect->host ? "the host " : "");
    if (changes[effect->kind]) {
        put_change(out, changes[effect->kind], effect);
    } else {
        ws_buf_printf(out, "%s 0x%" PRIx64 "+%" PRIu64 ":", writes ? "writes" : "reads",
                      effect->address, effect->size);
        if (writes) {
            put_bytes(out, effect->before, effect->size);
            ws_buf_put_text(out, " →");
        }
        put_bytes(out, effect->after, effect->size);
        ws_label_effect(out, trace, NULL, effect);
    }
    ws_buf_put_u8(out, '\n');
    return true;
}

static void add_row(window *w, const ws_row *row)
{
    ws_profile *profile = w->view->profile;
    uint32_t function = ws_profile_wasm_function(profile, w->loaded->index, row->func);
    if (!w->view->featured.len || WS_LAST(&w->view->featured) != function)
        WS_PUSH(&w->view->featured, function);
    ws_series_id(&w->locations, ws_profile_location(profile, function, row->insn->offset));
    ws_series_id(&w->depths, row->depth);
    ws_insn_print(&w->scratch, row->insn, row->branches);
    if (ws_insn_info(row->insn)->imm == WS_IMM_FUNC)
        ws_buf_printf(&w->scratch, " <%s>", ws_symbols_name(w->loaded->symbols, row->insn->index));
    add_text(w, &w->text_ids);
    ws_put_values(&w->scratch, &row->inputs, ", ");
    add_text(w, &w->inputs);
    ws_put_values(&w->scratch, &row->outputs, ", ");
    add_text(w, &w->outputs);
    size_t told = 0, at = 0;
    for (; at < row->effects.len && told < MAX_EFFECTS; at++)
        told += put_effect(&w->scratch, w->trace, &row->effects.items[at]);
    if (at < row->effects.len)
        ws_buf_printf(&w->scratch, "and %zu more effects\n", row->effects.len - at);
    if (row->trap)
        ws_buf_printf(&w->scratch, "trap: %s\n", row->trap);
    add_text(w, &w->effects);
    ws_window_memory_record(&w->memory, w->trace, row, w->row++);
}

static void read_window(window *w, ws_step_range range)
{
    ws_trace_seek(w->trace, range.begin);
    for (const ws_row *row;
         ws_trace_position(w->trace) < range.end && (row = ws_trace_next(w->trace));)
        ws_window_memory_survey(&w->memory, row);
    ws_trace_seek(w->trace, range.begin);
    ws_window_memory_start(&w->memory, w->trace);
    for (const ws_row *row; ws_trace_position(w->trace) < range.end &&
                            w->locals.rows.count + w->memory.bytes.count < MAX_ENTRIES &&
                            add_state(w) && (row = ws_trace_next(w->trace));)
        add_row(w, row);
    note_globals(w); /* as the last step left them */
}

static void put_variables(ws_view *view, const char *key, variables *log)
{
    ws_json_object(view->json, key);
    ws_payload_series(view->payload, "row", &log->rows);
    ws_payload_series(view->payload, "index", &log->indices);
    ws_payload_series(view->payload, "value", &log->values);
    ws_json_object_end(view->json);
    WS_FREE(&log->last);
}

static void put_window(window *w, uint64_t first, uint64_t length)
{
    ws_view *view = w->view;
    ws_json_object(view->json, "trace");
    ws_json_u64(view->json, "first", first);
    ws_json_u64(view->json, "length", length);
    ws_json_bool(view->json, "chosen", view->analysis->options->steps != NULL);
    ws_payload_series(view->payload, "location", &w->locations);
    ws_payload_series(view->payload, "depth", &w->depths);
    ws_payload_series(view->payload, "callers", &w->callers);
    ws_payload_series(view->payload, "fresh", &w->fresh);
    ws_payload_series(view->payload, "operands", &w->operands);
    ws_payload_series(view->payload, "text", &w->text_ids);
    ws_payload_series(view->payload, "inputs", &w->inputs);
    ws_payload_series(view->payload, "outputs", &w->outputs);
    ws_payload_series(view->payload, "effects", &w->effects);
    ws_payload_strings(view->payload, "texts", &w->texts);
    put_variables(view, "locals", &w->locals);
    put_variables(view, "globals", &w->globals);
    ws_json_array(view->json, "globalNames");
    for (uint32_t i = 0; i < WS_MIN(w->loaded->module->globals.len, MAX_VARIABLES); i++)
        ws_json_str(view->json, NULL, ws_trace_global_name(w->trace, i));
    ws_json_array_end(view->json);
    ws_window_variables_put(&w->source, view);
    ws_window_memory_put(&w->memory, view);
    ws_json_object_end(view->json);
    ws_buf_free(&w->scratch);
    ws_interner_free(&w->texts);
}

static bool put_trace(window *w, ws_error *err)
{
    uint64_t length = ws_trace_length(w->trace);
    const char *chosen = w->view->analysis->options->steps;
    ws_step_range range = {length - WS_MIN(length, DEFAULT_STEPS), length};
    if (chosen && !ws_parse_steps(chosen, &range, err))
        return false;
    if (chosen && range.begin >= length)
        return ws_fail(err, "--steps %s starts past the end: the trace has %s", chosen,
                       ws_quantity(length, "steps").text);
    uint64_t wanted = WS_MIN(range.end, length) - range.begin;
    range.end = range.begin + WS_MIN(wanted, MAX_STEPS);
    read_window(w, range);
    if (w->row < wanted)
        ws_view_note(w->view, "only the first %s of the window's %s fit in the page",
                     ws_amount(w->row, NULL).text, ws_quantity(wanted, "steps").text);
    put_window(w, range.begin, length);
    return true;
}

bool ws_view_trace(ws_view *view, ws_error *err)
{
    if (ws_trace_main_instance(view->analysis) == WS_NONE)
        return true;
    window w = {view, ws_open_chosen_trace(view->analysis, err)};
    if (!w.trace)
        return false;
    w.loaded = ws_trace_module(w.trace);
    bool ok = put_trace(&w, err);
    /* The steps before a failure are still worth showing. */
    ws_trace_warn(w.trace);
    ws_trace_close(w.trace);
    return ok;
}
