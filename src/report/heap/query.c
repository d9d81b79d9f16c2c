/* `query REC heap`: the event log. */
#include "analysis/heap/heap.h"
#include "analysis/model/callers.h"
#include "report/export.h"

typedef struct printer {
    ws_analysis *analysis;
    ws_out *out;
    bool json;
    ws_stack_frames frames;
} printer;

static void print_json(printer *p, const ws_heap_row *row, double time_ms)
{
    ws_json json = {&p->out->buf};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "event", row->event);
    ws_json_double(&json, "time_ms", time_ms);
    if (row->is_cut) {
        ws_json_u64(&json, "left_out", row->left_out);
    } else if (row->name) {
        ws_json_text(&json, "name", row->name);
    } else {
        ws_json_u64(&json, "address", row->address);
        if (row->old_address)
            ws_json_u64(&json, "old_address", row->old_address);
        ws_json_u64(&json, "bytes", row->bytes);
        if (row->class_name)
            ws_json_text(&json, "class", row->class_name);
        ws_json_stack(&json, "stack", &p->analysis->profile, row->stack);
    }
    ws_json_object_end(&json);
    ws_json_newline(&json);
}

static void print_text(printer *p, const ws_heap_row *row, double time_ms)
{
    ws_print(p->out, WS_PLAIN, "%10.3f ms  %-7s  ", time_ms, row->event);
    if (row->is_cut) {
        ws_print(p->out, WS_BOLD,
                 "the log was cut here: %s only in the totals; record with --events=all to keep "
                 "every one\n",
                 !row->left_out      ? "later events are"
                 : row->left_out > 1 ? ws_arena_format(&p->analysis->arena, "%s are",
                                                       ws_quantity(row->left_out, "events").text)
                                     : "1 event is");
        return;
    }
    if (row->name) {
        ws_print(p->out, WS_BOLD, "%s\n", row->name);
        return;
    }
    ws_print(p->out, WS_PLAIN, "0x%08llx %10llu", (unsigned long long)row->address,
             (unsigned long long)row->bytes);
    if (row->old_address && row->old_address != row->address)
        ws_print(p->out, WS_PLAIN, "  from 0x%08llx", (unsigned long long)row->old_address);
    if (row->class_name)
        ws_print(p->out, WS_CYAN, "  %s", row->class_name);
    p->frames.len = 0;
    ws_profile_stack_frames(&p->analysis->profile, row->stack, &p->frames);
    size_t own = ws_shown_frame(&p->analysis->profile, &p->frames);
    const ws_source_frame *frame = own < p->frames.len ? &p->frames.items[own].source : NULL;
    if (frame)
        ws_print(p->out, WS_PLAIN, "  %s", frame->function);
    if (frame && frame->at.file)
        ws_print(p->out, WS_DIM, "  %s:%u", ws_short_path(frame->at.file), frame->at.line);
    ws_buf_put_u8(&p->out->buf, '\n');
}

static bool print_row(void *context, const ws_heap_row *row)
{
    printer *p = context;
    uint64_t start = p->analysis->recording->start_time;
    (p->json ? print_json : print_text)(p, row,
                                        (double)(row->time - WS_MIN(row->time, start)) / 1e6);
    return ws_out_drain(p->out);
}

static ws_verdict answer(ws_analysis *analysis, char *const *operands, ws_out *out, ws_error *err)
{
    if (operands[0]) {
        ws_fail_usage(err, "'heap' takes no operand");
        return WS_VERDICT_ERROR;
    }
    printer p = {analysis, out, analysis->options->json};
    bool ok = ws_heap_replay(analysis, print_row, &p, err);
    WS_FREE(&p.frames);
    return ok ? WS_VERDICT_OK : WS_VERDICT_ERROR;
}

const ws_question ws_question_heap = {
    .name = "heap",
    .summary = "each allocation, resize, free, growth and mark, in order",
    .tools = "heap check",
    .answer = answer};
