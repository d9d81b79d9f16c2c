/* `query writes`: who wrote an address, when, and with what stack. */
#include <inttypes.h>

#include "report/trace/request.h"

typedef struct search {
    ws_analysis *analysis;
    ws_trace *trace;
    ws_memory_range target;
    ws_step_range steps;
} search;

static const ws_row *next_write(const search *s, ws_u32_vec *stack)
{
    return ws_trace_next_write(s->trace, s->target.memory, s->target.address, s->target.size,
                               s->steps.end, stack);
}

static uint64_t start_of_last(const search *s, uint64_t count)
{
    ws_last_steps last = {.limit = count};
    ws_trace_seek(s->trace, s->steps.begin);
    for (const ws_row *row; (row = next_write(s, NULL));)
        ws_last_steps_add(&last, row->step);
    return ws_last_steps_first(&last, s->steps.end);
}

/* A long write may be shown cut short, so say what it did to the first byte asked about. */
static void print_target(const search *s, const ws_row *row, ws_out *out)
{
    WS_EACH (effect, &row->effects) {
        uint64_t at = s->target.address - effect->address - effect->skipped;
        if (effect->kind == WS_EFFECT_MEMORY_WRITE && effect->index == s->target.memory &&
            effect->size > sizeof(uint64_t) && at < effect->after.len)
            ws_print(out, WS_YELLOW, "%24sof which 0x%" PRIx64 ": %02x -> %02x\n", "",
                     s->target.address, effect->before.data[at], effect->after.data[at]);
    }
}

static void print_write(const search *s, const ws_row *row, const ws_stack_frames *frames,
                        ws_out *out)
{
    bool cut = row->depth >= WS_WRITE_FRAMES;
    if (!s->analysis->options->json) {
        ws_print_row(&(ws_row_printer){out, s->trace}, row);
        print_target(s, row, out);
        ws_print_frames(out, frames);
        if (cut)
            ws_print(out, WS_DIM, "  ... and %s; `state %" PRIu64 "` has them all\n",
                     ws_quantity(row->depth + 1 - WS_WRITE_FRAMES, "outer frames").text, row->step);
        ws_print(out, WS_PLAIN, "\n");
        return;
    }
    ws_json json = {.out = &out->buf};
    ws_json_object(&json, NULL);
    ws_json_row(&json, s->trace, row);
    ws_json_frames(&json, "stack", frames);
    if (cut)
        ws_json_bool(&json, "stack_cut", true);
    ws_json_object_end(&json);
    ws_json_newline(&json);
}

static void print_writes(const search *s, ws_out *out)
{
    ws_u32_vec stack = {0};
    ws_stack_frames frames = {0};
    uint64_t count = 0;
    ws_trace_seek(s->trace, s->steps.begin);
    for (const ws_row *row; ws_out_drain(out) && (row = next_write(s, &stack)); count++) {
        ws_frames_at(s->analysis, s->trace, &stack, &frames);
        print_write(s, row, &frames, out);
    }
    if (!count && !s->analysis->options->json)
        ws_print(out, WS_PLAIN, "No step wrote there.%s\n",
                 s->target.address >= ws_trace_memory(s->trace, s->target.memory).len
                     ? " The address is past the end of the memory."
                     : "");
    WS_FREE(&stack);
    WS_FREE(&frames);
}

static ws_verdict answer(ws_analysis *analysis, char *const *operands, ws_out *out, ws_error *err)
{
    search s = {analysis};
    uint64_t last = WS_GIVEN_OR(analysis->options->last, UINT64_MAX);
    if (!operands[0] || (operands[1] && operands[2])) {
        ws_fail_usage(
            err, "writes takes an address, and may take a range of steps: `writes 0x1000 ..5000`");
        return WS_VERDICT_ERROR;
    }
    if (!ws_parse_steps(operands[1], &s.steps, err))
        return WS_VERDICT_ERROR;
    s.trace = ws_open_chosen_trace(analysis, err);
    if (!s.trace)
        return WS_VERDICT_ERROR;
    if (!ws_parse_memory(s.trace, operands[0], 1, &s.target, err))
        return ws_close_trace(s.trace, WS_VERDICT_ERROR, err);
    if (last != UINT64_MAX)
        s.steps.begin = start_of_last(&s, last);
    print_writes(&s, out);
    return ws_close_trace(s.trace, WS_VERDICT_OK, err);
}

const ws_question ws_question_writes = {"writes", "ADDRESS[+SIZE] [FROM..TO]",
                                        "who wrote an address, when, and with what stack", "trace",
                                        answer};
