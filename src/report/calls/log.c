/* One call as a line of the log, or as an object. */
#include <inttypes.h>
#include <string.h>

#include "analysis/calls/decoder.h"
#include "report/calls/text.h"
#include "report/calls/wit.h"
#include "report/report.h"
#include "wasm/glue.h"

void ws_call_print_indent(ws_out *out, uint32_t depth)
{
    enum { DEEPEST = 40, STEP = 2 };
    size_t width = (size_t)WS_MIN(depth, DEEPEST) * STEP;
    memset(ws_buf_room(&out->buf, width), ' ', width);
    out->buf.len += width;
    if (depth > DEEPEST)
        ws_print(out, WS_DIM, "[%" PRIu32 "] ", depth);
}

void ws_call_print_entry(ws_out *out, const ws_call *call)
{
    const ws_wit_func *wit = ws_call_wit(call);
    ws_buf name = {0};
    /* An import has its WIT name already, and an export may have one from its source. */
    if (wit && call->func >= call->module->loaded->module->imported[WS_FUNC])
        ws_put_wit_name(&name, wit->name.interface, wit->name.item);
    ws_put_styled(out, WS_BOLD,
                  name.len ? ws_str_of(ws_buf_text(&name)) : ws_call_short_name(call, call->func));
    ws_buf_free(&name);

    ws_buf_put_u8(&out->buf, '(');
    ws_call_put_args(&out->buf, call);
    ws_buf_put_u8(&out->buf, ')');
}

static void print_outcome(ws_out *out, const ws_call *call)
{
    if (call->outcome != WS_CALL_RETURN) {
        bool bad = call->outcome == WS_CALL_EXCEPTION || call->outcome == WS_CALL_TRAP;
        ws_print(out, bad ? WS_RED : WS_YELLOW, " <%s>", ws_call_outcome_name(call->outcome));
    } else if (ws_call_errno(call)) {
        ws_buf name = {0};
        ws_call_put_results(&name, call);
        ws_print(out, WS_RED, " = %s", ws_buf_text(&name));
        ws_buf_free(&name);
    } else if (ws_call_wit(call) ? ws_call_wit(call)->result != NULL : call->out.values.len > 0) {
        ws_buf_put_text(&out->buf, " = ");
        ws_call_put_results(&out->buf, call);
    }
}

static void print_line(ws_out *out, ws_source_line line)
{
    if (line.file && line.line)
        ws_print(out, WS_DIM, " (%s:%" PRIu32 ")", ws_path_base(line.file), line.line);
}

void ws_call_print_ending(ws_out *out, const ws_call *call)
{
    print_outcome(out, call);
    uint32_t caller = ws_call_caller(call);
    const ws_stack_frame *script = call->from_script ? call->shown : NULL;
    bool starts_goroutine = call->goroutine && !call->depth &&
                            !call->module->loaded->module->funcs.items[call->func].exported;
    ws_put_styled(out, WS_DIM, ws_str_of("  from "));
    if (caller == WS_NONE && !script)
        ws_put_styled(out, WS_DIM, ws_str_of(starts_goroutine ? "the scheduler" : "the host"));
    if (caller != WS_NONE && call->module->is_adapter) {
        ws_put_styled(out, WS_DIM, ws_str_of(WS_ADAPTER_NAME));
    } else if (caller != WS_NONE) {
        ws_put_styled(out, WS_DIM, ws_call_short_name(call, caller));
        print_line(out, ws_symbols_line(call->module->loaded->symbols, call->site));
    }
    if (script) {
        ws_print(out, WS_DIM, "%s%s", caller == WS_NONE ? "" : " < ", script->source.function);
        print_line(out, script->source.at);
    }
    if (call->module->plan.timed)
        ws_print(out, WS_CYAN, "  %s", ws_amount(call->end - call->start, WS_UNIT_TIME).text);
    ws_buf_put_u8(&out->buf, '\n');
}

void ws_call_print_origin(ws_out *out, const ws_call *call, ws_origin origin)
{
    ws_print(out, WS_DIM, "--- %s, instance %" PRIu32 ", thread %" PRIu32 "/%" PRIu32 "\n",
             call->module->loaded->name, origin.instance, origin.process, origin.thread);
}

void ws_call_print_goroutine(ws_out *out, const ws_call *call, uint32_t *last)
{
    if (call->goroutine && call->goroutine != *last)
        ws_print(out, WS_DIM, "--- goroutine 0x%" PRIx32 "\n", call->goroutine);
    *last = call->goroutine;
}

void ws_call_json(ws_json *json, const ws_recording *recording, const ws_call *call)
{
    ws_origin origin = recording->instances.items[call->instance].origin;
    ws_json_object(json, NULL);
    ws_json_text(json, "function", ws_call_name(call));
    ws_call_json_values(json, call);
    ws_json_u64(json, "depth", call->depth);
    ws_json_u64(json, "thread", origin.thread);
    if (call->goroutine)
        ws_json_u64(json, "goroutine", call->goroutine);
    ws_json_text(json, "outcome", ws_call_outcome_name(call->outcome));
    if (call->module->plan.timed) {
        ws_json_u64(json, "start_ns", call->start - WS_MIN(call->start, recording->start_time));
        ws_json_u64(json, "duration_ns", call->end - call->start);
    }
    ws_json_text(json, "caller", ws_call_caller_name(call));
    if (call->site) {
        ws_source_line line = ws_symbols_line(call->module->loaded->symbols, call->site);
        ws_json_u64(json, "offset", call->site + call->module->loaded->file_offset);
        if (line.file && line.line) {
            ws_json_text(json, "file", line.file);
            ws_json_u64(json, "line", line.line);
        }
    }
    if (call->script)
        ws_json_frames(json, "js_stack", call->script);
    ws_json_text(json, "module", call->module->loaded->name);
    ws_json_u64(json, "index", call->func);
    ws_json_u64(json, "process", origin.process);
    ws_json_u64(json, "instance", origin.instance);
    ws_json_object_end(json);
}
