/* `diff` of two traces: the first step at which they part. */
#include <inttypes.h>

#include "replay/compare.h"
#include "report/gate.h"
#include "report/sections.h"
#include "report/trace/diff.h"
#include "report/trace/request.h"

enum { CONTEXT_ROWS = 5 };

typedef struct comparison {
    ws_analysis *analyses[2];
    ws_trace *traces[2];
    ws_trace_split split;
} comparison;

static void put_split(const comparison *c, ws_out *out)
{
    ws_json json = {.out = &out->buf};
    ws_json_object(&json, NULL);
    ws_json_bool(&json, "equal", !c->split.what);
    ws_json_u64(&json, c->split.what ? "step" : "steps", c->split.step);
    if (c->split.what)
        ws_json_text(&json, "differs_in", c->split.what);
    for (size_t side = 0; c->split.what && side < 2; side++) {
        const char *key = side ? "new" : "old";
        if (!c->split.rows[side]) {
            ws_json_text(&json, key, NULL);
            continue;
        }
        ws_json_object(&json, key);
        ws_json_row(&json, c->traces[side], c->split.rows[side]);
        ws_json_object_end(&json);
    }
    ws_json_object_end(&json);
    ws_json_newline(&json);
}

/* Long effects are printed cut short, so name the first byte that differs. */
static void print_first_byte(const ws_row *a, const ws_row *b, ws_out *out)
{
    for (size_t i = 0; a && b && i < WS_MIN(a->effects.len, b->effects.len); i++) {
        const ws_effect *x = &a->effects.items[i], *y = &b->effects.items[i];
        size_t len = x->address == y->address ? WS_MIN(x->after.len, y->after.len) : 0;
        for (size_t at = 0; at < len; at++) {
            if (x->after.data[at] == y->after.data[at])
                continue;
            ws_print(out, WS_PLAIN,
                     "\nThe first byte that differs is at 0x%" PRIx64 ": %02x, then %02x.\n",
                     x->address + at, x->after.data[at], y->after.data[at]);
            return;
        }
    }
}

static void print_context(const comparison *c, ws_out *out)
{
    ws_trace *trace = c->traces[0];
    ws_row_printer printer = {out, trace};
    ws_print_heading(out, "Before that, in both");
    ws_trace_seek(trace, c->split.step - WS_MIN(c->split.step, CONTEXT_ROWS));
    for (const ws_row *row;
         ws_trace_position(trace) < c->split.step && (row = ws_trace_next(trace));)
        ws_print_row(&printer, row);
    ws_u32_vec stack = {0};
    ws_stack_frames frames = {0};
    ws_trace_stack(trace, SIZE_MAX, &stack);
    ws_frames_at(c->analyses[0], trace, &stack, &frames);
    if (frames.len)
        ws_print_heading(out, "Stack");
    ws_print_frames(out, &frames);
    WS_FREE(&stack);
    WS_FREE(&frames);
}

static void print_split(const comparison *c, ws_out *out)
{
    if (!c->split.what) {
        ws_print(out, WS_GREEN, "The traces are the same, for all %s.\n",
                 ws_quantity(c->split.step, "steps").text);
        return;
    }
    ws_print(out, WS_BOLD, "The traces part at step %" PRIu64 ", in their %s.\n", c->split.step,
             c->split.what);
    for (size_t side = 0; side < 2; side++) {
        ws_print_heading(out, "%s", c->analyses[side]->recording->path);
        if (c->split.rows[side])
            ws_print_row(&(ws_row_printer){out, c->traces[side]}, c->split.rows[side]);
        else
            ws_print(out, WS_PLAIN, "  has ended\n");
    }
    print_first_byte(c->split.rows[0], c->split.rows[1], out);
    if (c->split.step)
        print_context(c, out);
}

/* The budget of --fail-above is on the number of steps. */
static ws_verdict check_budget(const comparison *c, double percent, ws_out *out, ws_error *err)
{
    uint64_t before = ws_trace_length(c->traces[0]), after = ws_trace_length(c->traces[1]);
    bool over = after > before && (double)(after - before) * 100 > percent * (double)before;
    /* A trace that was cut short marks its recording as incomplete. */
    ws_trace_warn(c->traces[0]);
    ws_trace_warn(c->traces[1]);
    if (!ws_gate_can_decide((ws_gated_run){c->analyses[0], before > 0},
                            (ws_gated_run){c->analyses[1], after > 0}, over, err))
        return WS_VERDICT_ERROR;
    if (!over)
        return WS_VERDICT_OK;
    if (!c->analyses[1]->options->json)
        ws_print(out, WS_RED, "\nOver budget: from %s steps to %s.\n", ws_amount(before, NULL).text,
                 ws_amount(after, NULL).text);
    return WS_VERDICT_FOUND;
}

static ws_verdict compare(comparison *c, ws_out *out, ws_error *err)
{
    const ws_read_options *options = c->analyses[1]->options;

    c->split = ws_trace_compare(c->traces[0], c->traces[1]);
    if (ws_trace_failed(c->traces[0], err) || ws_trace_failed(c->traces[1], err))
        return WS_VERDICT_ERROR;
    ws_trace_warn(c->traces[0]);
    if (options->json)
        put_split(c, out);
    else
        print_split(c, out);
    return options->fail_above.given ? check_budget(c, options->fail_above.value, out, err)
                                     : WS_VERDICT_OK;
}

ws_verdict ws_trace_diff(ws_analysis *before, ws_analysis *after, ws_out *out, ws_error *err)
{
    comparison c = {{before, after}};
    c.traces[0] = ws_open_chosen_trace(before, err);
    c.traces[1] = c.traces[0] ? ws_open_chosen_trace(after, err) : NULL;
    ws_verdict verdict = c.traces[1] ? compare(&c, out, err) : WS_VERDICT_ERROR;
    for (size_t side = 0; side < 2 && c.traces[side]; side++)
        verdict = ws_close_trace(c.traces[side], verdict, err);
    return verdict;
}
