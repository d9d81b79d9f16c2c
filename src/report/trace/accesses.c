/* `query writes` and `query reads`: who touched an address or a variable, when, and with what
 * stack. */
#include <inttypes.h>

#include "report/trace/request.h"

/* How many frames are searched for the variable that has an address. */
enum { NAMED_FRAMES = 16 };

typedef struct search {
    ws_analysis *analysis;
    ws_trace *trace;
    ws_memory_range target;
    ws_step_range steps;
    bool reads;
} search;

static const ws_row *next_access(const search *s, ws_u32_vec *stack)
{
    ws_trace_access access = {s->target.memory, s->target.address, s->target.size, s->reads};
    return ws_trace_next_access(s->trace, &access, s->steps.end, stack);
}

static uint64_t start_of_last(const search *s, uint64_t count)
{
    ws_last_steps last = {.limit = count};
    ws_trace_seek(s->trace, s->steps.begin);
    for (const ws_row *row; (row = next_access(s, NULL));)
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

static void print_access(const search *s, const ws_row *row, const ws_stack_frames *frames,
                         const ws_live_stack *live, ws_out *out)
{
    bool cut = row->depth >= WS_WRITE_FRAMES;
    if (!s->analysis->options->json) {
        ws_print_row(&(ws_row_printer){out, s->trace, .stack = live}, row);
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
    ws_json_row_in(&json, s->trace, live, row);
    ws_json_frames(&json, "stack", frames);
    if (cut)
        ws_json_bool(&json, "stack_cut", true);
    ws_json_object_end(&json);
    ws_json_newline(&json);
}

static void print_accesses(const search *s, ws_out *out)
{
    ws_u32_vec stack = {0};
    ws_stack_frames frames = {0};
    ws_live_stack live = {0};
    bool has_variables = ws_symbols_variables(ws_trace_module(s->trace)->symbols);
    uint64_t count = 0;
    ws_trace_seek(s->trace, s->steps.begin);
    for (const ws_row *row; ws_out_drain(out) && (row = next_access(s, &stack)); count++) {
        ws_frames_at(s->analysis, s->trace, &stack, &frames);
        if (has_variables)
            ws_live_stack_read(&live, s->trace, NAMED_FRAMES);
        print_access(s, row, &frames, &live, out);
    }
    if (!count && !s->analysis->options->json)
        ws_print(out, WS_PLAIN, "No step %s there.%s\n", s->reads ? "read" : "wrote",
                 s->target.address >= ws_trace_memory(s->trace, s->target.memory).len
                     ? " The address is past the end of the memory."
                     : "");
    ws_live_stack_free(&live);
    WS_FREE(&stack);
    WS_FREE(&frames);
}

/* A variable is looked up where the range of steps ends. */
static bool find_variable(search *s, const char *text, ws_out *out, ws_error *err)
{
    ws_live_stack stack = {0};
    ws_object object;
    uint64_t began;
    if (ws_symbols_variables(ws_trace_module(s->trace)->symbols))
        ws_trace_seek(s->trace, s->steps.end);
    ws_live_stack_read(&stack, s->trace, WS_WRITE_FRAMES);
    bool ok = ws_live_stack_evaluate(&stack, text, &object, &began, err);
    if (!ok && !*err->hint)
        ws_advise(err,
                  "write an address such as 0x1000+16, or a variable; for a local one, end the "
                  "range of steps where it exists, as in ..5000");
    if (ok && !object.in_memory)
        ok = ws_fail(err, "`%s` is not in memory at step %" PRIu64 ": it is %s", text,
                     ws_trace_position(s->trace),
                     object.in_local ? "in a wasm local"
                     : object.known  ? "a computed value"
                                     : "optimised away");
    if (ok) {
        uint64_t size = object.bit_size ? (object.bit_offset + object.bit_size + 7U) / 8
                                        : WS_MAX(object.type->size, 1);
        s->target = (ws_memory_range){0, object.address, size};
        s->steps.begin = WS_MAX(s->steps.begin, began);
        if (!s->analysis->options->json)
            ws_print(out, WS_DIM, "%s is %s at 0x%" PRIx64 "+%" PRIu64 "\n\n", text,
                     object.type->name, object.address, size);
    }
    ws_live_stack_free(&stack);
    return ok;
}

static ws_verdict answer(search s, char *const *operands, ws_out *out, ws_error *err)
{
    uint64_t last = WS_GIVEN_OR(s.analysis->options->last, UINT64_MAX);
    const char *question = s.reads ? "reads" : "writes";
    if (!operands[0] || (operands[1] && operands[2])) {
        ws_fail_usage(err,
                      "%s takes an address or a variable, and may take a range of steps: "
                      "`%s 0x1000 ..5000`",
                      question, question);
        return WS_VERDICT_ERROR;
    }
    if (!ws_parse_steps(operands[1], &s.steps, err))
        return WS_VERDICT_ERROR;
    s.trace = ws_open_chosen_trace(s.analysis, err);
    if (!s.trace)
        return WS_VERDICT_ERROR;
    if (ws_is_address(operands[0]) ? !ws_parse_memory(s.trace, operands[0], 1, &s.target, err)
                                   : !find_variable(&s, operands[0], out, err))
        return ws_close_trace(s.trace, WS_VERDICT_ERROR, err);
    if (ws_trace_is_threaded(s.trace))
        ws_recording_warn(s.analysis->recording,
                          "the memory is shared, and these are one thread's steps: another "
                          "thread's write shows only where this one reads it, and its reads never");
    if (last != UINT64_MAX)
        s.steps.begin = start_of_last(&s, last);
    print_accesses(&s, out);
    return ws_close_trace(s.trace, WS_VERDICT_OK, err);
}

static ws_verdict answer_writes(ws_analysis *analysis, char *const *operands, ws_out *out,
                                ws_error *err)
{
    return answer((search){analysis}, operands, out, err);
}

static ws_verdict answer_reads(ws_analysis *analysis, char *const *operands, ws_out *out,
                               ws_error *err)
{
    return answer((search){analysis, .reads = true}, operands, out, err);
}

const ws_question ws_question_writes = {
    "writes", "PLACE [FROM..TO]", "who wrote an address or a variable, when, and with what stack",
    "trace", answer_writes};
const ws_question ws_question_reads = {"reads", "PLACE [FROM..TO]",
                                       "who read an address or a variable", "trace", answer_reads};
