/* `query state`: the call stack, locals, operands, globals and memory before a step. */
#include <inttypes.h>
#include <string.h>

#include "report/trace/block_names.h"
#include "report/trace/storage.h"

enum { DEFAULT_DUMP = 64, MAX_FRAMES_PRINTED = 32, LINE_ROOM = 120, VALUE_ROOM = 2000 };

typedef WS_VEC(ws_memory_range) memory_ranges;

typedef struct view {
    ws_trace *trace;
    ws_out *out;
    ws_json json;
    size_t frames;
    ws_live_stack frame, whole; /* the one being shown; and all, if there are expressions */
    ws_variable_vec locals, asked;
} view;

static void put_variables(view *v, const char *key, const ws_scope *scope,
                          const ws_variable_vec *variables)
{
    ws_json_array(&v->json, key);
    WS_EACH (variable, variables)
        ws_json_variable(&v->json, v->trace, &scope->state, variable);
    ws_json_array_end(&v->json);
}

static void put_source_frames(view *v, const ws_trace_frame *frame)
{
    ws_live_stack_of(&v->frame, v->trace, frame);
    if (!v->frame.outside.variables || !v->frame.frames.len)
        return;
    const ws_live_frame *real = &WS_LAST(&v->frame.frames);
    ws_scope_locals(&real->scope, &v->locals);
    put_variables(v, "variables", &real->scope, &v->locals);
    ws_json_array(&v->json, "inlined");
    for (const ws_live_frame *call = v->frame.frames.items; call < real; call++) {
        ws_json_object(&v->json, NULL);
        ws_json_text(&v->json, "function", call->source.function);
        ws_scope_locals(&call->scope, &v->locals);
        put_variables(v, "variables", &call->scope, &v->locals);
        ws_json_object_end(&v->json);
    }
    ws_json_array_end(&v->json);
}

static void print_variables(view *v, const ws_scope *scope, const ws_variable_vec *variables,
                            size_t room)
{
    ws_buf text = {0};
    WS_EACH (variable, variables) {
        text.len = 0;
        ws_put_object(&text, v->trace, &scope->state, &variable->object, room);
        ws_print(v->out, WS_PLAIN, "     %s", variable->name);
        ws_print(v->out, WS_DIM, ": %s", variable->object.type->name);
        ws_print(v->out, WS_PLAIN, " = %s\n", ws_buf_text(&text));
    }
    ws_buf_free(&text);
}

static void print_source_frames(view *v, const ws_trace_frame *frame)
{
    ws_live_stack_of(&v->frame, v->trace, frame);
    WS_EACH (call, &v->frame.frames) {
        ws_scope_locals(&call->scope, &v->locals);
        if (v->locals.len && v->frame.frames.len > 1)
            ws_print(v->out, WS_DIM, "    in %s%s\n", call->source.function,
                     call->scope.inlined ? " (inlined)" : "");
        print_variables(v, &call->scope, &v->locals, LINE_ROOM);
    }
}

static bool put_frame(void *context, const ws_trace_frame *frame)
{
    view *v = context;
    ws_symbols *symbols = ws_trace_module(v->trace)->symbols;
    ws_source_line line = ws_symbols_line(symbols, frame->offset);
    ws_json_object(&v->json, NULL);
    ws_json_text(&v->json, "function", ws_symbols_name(symbols, frame->func));
    ws_json_u64(&v->json, "function_index", frame->func);
    if (line.file) {
        ws_json_text(&v->json, "file", line.file);
        ws_json_u64(&v->json, "line", line.line);
    }
    ws_json_u64(&v->json, "offset", frame->offset + ws_trace_module(v->trace)->file_offset);
    ws_json_u64(&v->json, "depth", frame->depth);
    ws_json_u64(&v->json, "call_id", frame->call_id);
    ws_json_values(&v->json, "locals", &frame->locals);
    ws_json_values(&v->json, "operands", &frame->operands);
    put_source_frames(v, frame);
    ws_json_object_end(&v->json);
    return ws_out_drain(v->out);
}

static bool print_frame(void *context, const ws_trace_frame *frame)
{
    view *v = context;
    if (v->frames == MAX_FRAMES_PRINTED) {
        ws_print(v->out, WS_DIM, "  ... and %u more; --json has them all\n", frame->depth + 1);
        return false;
    }
    ws_symbols *symbols = ws_trace_module(v->trace)->symbols;
    ws_source_line line = ws_symbols_line(symbols, frame->offset);
    ws_print(v->out, WS_BOLD, "  #%zu %s", v->frames++, ws_symbols_name(symbols, frame->func));
    if (line.file && line.line)
        ws_print(v->out, WS_CYAN, "  %s:%u", ws_short_path(line.file), line.line);
    ws_print(v->out, WS_DIM, "  0x%06x\n", frame->offset + ws_trace_module(v->trace)->file_offset);
    print_source_frames(v, frame);
    ws_buf text = {0};
    for (size_t i = 0; i < frame->locals.len; i++) {
        ws_buf_printf(&text, "%s%zu=", i ? " " : "", i);
        ws_put_value(&text, frame->locals.items[i]);
    }
    if (text.len)
        ws_print_note(v->out, WS_DIM, "     locals    ", "%s", ws_buf_text(&text));
    text.len = 0;
    ws_put_values(&text, &frame->operands, ", ");
    if (text.len)
        ws_print_note(v->out, WS_DIM, "     operands  ", "%s", ws_buf_text(&text));
    ws_buf_free(&text);
    return true;
}

/* A range that runs past the end stops there. */
static ws_bytes bytes_of(const view *v, const ws_memory_range *range)
{
    ws_bytes memory = ws_trace_memory(v->trace, range->memory);
    if (range->address >= memory.len)
        return (ws_bytes){0};
    return (ws_bytes){memory.data + range->address,
                      WS_MIN(range->size, memory.len - range->address)};
}

static void put_state(view *v, const memory_ranges *ranges)
{
    ws_json *json = &v->json;
    ws_json_object(json, NULL);
    ws_json_u64(json, "step", ws_trace_position(v->trace));
    ws_json_array(json, "stack");
    ws_trace_each_frame(v->trace, put_frame, v);
    ws_json_array_end(json);
    ws_json_bool(json, "ended", ws_trace_end(v->trace) != WS_TRACE_GOING);
    if (ws_trace_end(v->trace) != WS_TRACE_GOING && ws_trace_trap(v->trace))
        ws_json_text(json, "trap", ws_trace_trap(v->trace));
    ws_json_globals(json, v->trace);
    ws_json_array(json, "pages");
    for (uint32_t i = 0; i < ws_trace_module(v->trace)->module->memories.len; i++)
        ws_json_u64(json, NULL, ws_trace_memory(v->trace, i).len / WS_PAGE);
    ws_json_array_end(json);
    if (v->asked.len)
        put_variables(v, "values", &v->whole.outside, &v->asked);
    ws_json_array(json, "memory");
    WS_EACH (range, ranges) {
        ws_json_object(json, NULL);
        ws_json_u64(json, "memory", range->memory);
        ws_json_u64(json, "address", range->address);
        ws_json_hex(json, "bytes", bytes_of(v, range));
        if (!range->memory)
            ws_json_block(json, v->trace, range->address);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_object_end(json);
    ws_json_newline(json);
}

static void print_state(view *v, const memory_ranges *ranges)
{
    uint64_t step = ws_trace_position(v->trace);
    if (ws_trace_end(v->trace) == WS_TRACE_GOING)
        ws_print(v->out, WS_BOLD, "Before step %" PRIu64 "\n", step);
    else
        ws_print(v->out, WS_BOLD, "At the end, after %s steps\n", ws_amount(step, NULL).text);
    if (ws_trace_end(v->trace) != WS_TRACE_GOING && ws_trace_trap(v->trace))
        ws_print(v->out, WS_RED, "  trap: %s\n", ws_trace_trap(v->trace));
    ws_trace_each_frame(v->trace, print_frame, v);
    ws_print_globals(v->out, v->trace);
    if (v->asked.len)
        ws_print_heading(v->out, "Values");
    print_variables(v, &v->whole.outside, &v->asked, VALUE_ROOM);
    WS_EACH (range, ranges) {
        ws_print_heading(
            v->out, "Memory %u, of %s", range->memory,
            ws_amount(ws_trace_memory(v->trace, range->memory).len, WS_UNIT_BYTES).text);
        ws_buf name = {0};
        if (!range->memory &&
            (ws_variables_put_name(ws_symbols_variables(ws_trace_module(v->trace)->symbols), &name,
                                   range->address, 1) ||
             ws_put_block_name(&name, v->trace, range->address)))
            ws_print(v->out, WS_DIM, "  0x%" PRIx64 " is %s\n", range->address, ws_buf_text(&name));
        ws_buf_free(&name);
        ws_print_dump(v->out, range->address, bytes_of(v, range));
        if (!bytes_of(v, range).len && range->size)
            ws_print(v->out, WS_PLAIN, "  0x%" PRIx64 " is past its end\n", range->address);
    }
}

static bool read_ranges(const ws_analysis *analysis, view *v, char *const *operands,
                        memory_ranges *ranges, ws_error *err)
{
    const ws_text_vec *given = &analysis->options->memory;
    for (size_t at = 0; *operands || at < given->len;) {
        const char *text = *operands ? *operands++ : given->items[at++];
        ws_memory_range range;
        if (!ws_is_address(text)) {
            WS_PUSH(&v->asked, (ws_variable){text});
            continue;
        }
        if (!ws_parse_memory(v->trace, text, DEFAULT_DUMP, &range, err))
            return false;
        WS_PUSH(ranges, range);
    }
    return true;
}

static bool evaluate_asked(view *v, ws_error *err)
{
    uint64_t began;
    if (v->asked.len)
        ws_live_stack_read(&v->whole, v->trace, WS_WRITE_FRAMES);
    WS_EACH (asked, &v->asked)
        if (!ws_live_stack_evaluate(&v->whole, asked->name, &asked->object, &began, err))
            return false;
    return true;
}

static ws_verdict answer(ws_analysis *analysis, char *const *operands, ws_out *out, ws_error *err)
{
    uint64_t step = UINT64_MAX;
    if (!operands[0] ||
        (strcmp(operands[0], "end") != 0 && !ws_str_to_u64(ws_str_of(operands[0]), &step))) {
        ws_fail_usage(err, "state needs a step's number, or `end`: `state 1000 0x2000+64`");
        return WS_VERDICT_ERROR;
    }
    view v = {ws_open_chosen_trace(analysis, err), out, {.out = &out->buf}};
    if (!v.trace)
        return WS_VERDICT_ERROR;
    memory_ranges ranges = {0};
    ws_verdict verdict = WS_VERDICT_OK;
    if (!read_ranges(analysis, &v, operands + 1, &ranges, err)) {
        verdict = WS_VERDICT_ERROR;
    } else if (!ws_trace_seek(v.trace, step) && step != UINT64_MAX) {
        verdict = WS_VERDICT_ERROR;
        if (!ws_trace_failed(v.trace, err))
            ws_fail(err, "there is no step %" PRIu64 ": the trace has %" PRIu64 "; try `state end`",
                    step, ws_trace_position(v.trace));
    } else if (!evaluate_asked(&v, err)) {
        verdict = WS_VERDICT_ERROR;
    } else if (analysis->options->json) {
        put_state(&v, &ranges);
    } else {
        print_state(&v, &ranges);
    }
    WS_FREE(&ranges);
    WS_FREE(&v.locals);
    WS_FREE(&v.asked);
    ws_live_stack_free(&v.frame);
    ws_live_stack_free(&v.whole);
    return ws_close_trace(v.trace, verdict, err);
}

const ws_question ws_question_state = {"state", "STEP|end [PLACE...]",
                                       "the stack, variables, globals and memory before a step",
                                       "trace", answer};
