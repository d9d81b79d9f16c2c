/* The report of `check`. */
#include "analysis/heap/suppress.h"
#include "analysis/model/callers.h"
#include "report/heap/parts.h"
#include "report/sections.h"

enum { SUMMARY_FINDINGS = 5, SUMMARY_FRAMES = 8, SUMMARY_HELD = 3, LIVE_ROWS = 5 };

static void print_stack(const ws_report *report, const char *title, uint32_t stack, size_t most)
{
    if (stack == WS_NONE)
        return;
    ws_stack_frames frames = {0};
    ws_profile *profile = &report->analysis->profile;
    size_t own = ws_finding_frames(profile, &(ws_finding){.stack = stack}, &frames);
    size_t hidden = frames.len - own > most ? frames.len - own - most : 0;
    hidden = hidden ? WS_MIN(hidden, frames.len - ws_shown_frame(profile, &frames) - 1) : 0;
    frames.len -= hidden;
    if (title)
        ws_print(report->out, WS_CYAN, "  %s\n", title);
    ws_print_frames(report->out, &frames);
    if (hidden)
        ws_print(report->out, WS_DIM, "    ... %zu more\n", hidden);
    WS_FREE(&frames);
}

static void print_finding(const ws_report *report, const ws_finding *finding, size_t frames)
{
    ws_buf text = {0};
    ws_finding_describe(finding, &text);
    if (finding->count > 1 && finding->kind != WS_LEAK)
        ws_buf_printf(&text, " (%s)", ws_quantity(finding->count, "times").text);
    char *label = ws_format("%s: ", ws_finding_name(finding->kind));
    ws_buf_put_u8(&report->out->buf, '\n');
    ws_print_note(report->out, WS_RED, label, "%s", ws_buf_text(&text));
    print_stack(report, finding->noticed ? "noticed at" : NULL, finding->stack, frames);
    ws_print_block_header(report->out, finding);
    print_stack(report, "freed at", finding->freed, frames);
    print_stack(report, ws_origin_title(finding), finding->allocated, frames);
    if (finding->has_step) {
        ws_print(report->out, WS_DIM, "  at step %llu", (unsigned long long)finding->step);
        if (report->analysis->recording->instances.len > 1)
            ws_print(report->out, WS_DIM, " of instance %u", finding->instance);
        ws_buf_put_u8(&report->out->buf, '\n');
    }
    free(label);
    ws_buf_free(&text);
    ws_out_drain(report->out);
}

static void print_suppressions(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    if (!report->analysis->options->gen_suppressions || !heap->findings.len)
        return;
    ws_print_heading(report->out, "# For a file to give to --suppressions");
    ws_buf rule = {0};
    ws_interner printed = {0};
    WS_EACH (finding, &heap->unmerged) {
        rule.len = 0;
        ws_suppression_for(&report->analysis->profile, finding, &rule);
        size_t known = printed.strings.len;
        if (ws_intern(&printed, ws_str_of(ws_buf_text(&rule))) == known)
            ws_print(report->out, WS_PLAIN, "%s\n", ws_buf_text(&rule));
    }
    ws_interner_free(&printed);
    ws_buf_free(&rule);
}

static void print_verdict(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    ws_out *out = report->out;
    uint64_t counts[WS_FINDING_KINDS] = {0};
    WS_EACH (finding, &heap->findings)
        counts[finding->kind]++;
    ws_buf kinds = {0};
    for (ws_finding_kind kind = 0; kind < WS_FINDING_KINDS; kind++)
        if (counts[kind])
            ws_buf_printf(&kinds, "%s %s %s", kinds.len ? "," : ":",
                          ws_amount(counts[kind], NULL).text, ws_finding_name(kind));
    if (heap->suppressed)
        ws_buf_printf(&kinds, " (%s suppressed)", ws_amount(heap->suppressed, NULL).text);
    ws_buf_put_u8(&out->buf, '\n');
    if (heap->findings.len)
        ws_print(out, WS_RED, "%s%s\n", ws_quantity(heap->findings.len, "findings").text,
                 ws_buf_text(&kinds));
    else
        ws_print(out, heap->whole ? WS_GREEN : WS_YELLOW, "%s%s.\n", ws_check_verdict(heap),
                 ws_buf_text(&kinds));
    ws_buf_free(&kinds);
    WS_EACH (text, &heap->checked)
        ws_print_note(out, WS_PLAIN, "Checked: ", "%s", *text);
    WS_EACH (text, &heap->unchecked)
        ws_print_note(out, WS_YELLOW, "Not checked: ", "%s", *text);
    if (!heap->watched) {
        if (heap->findings.len)
            ws_print(out, WS_YELLOW, "%s.\n", ws_check_verdict(heap));
        return;
    }
    ws_print_heap_totals(report);
    uint64_t blocks = heap->live_blocks - heap->lost_blocks - heap->held_blocks;
    if (heap->leaks_checked && !heap->some_unsearched && blocks)
        ws_print_note(
            out, WS_PLAIN, "Still reachable: ", "%s in %s",
            ws_amount(heap->live_bytes - heap->lost_bytes - heap->held_bytes, WS_UNIT_BYTES).text,
            ws_quantity(blocks, "blocks").text);
}

/* A library may keep a list of all that JavaScript has forgotten to close, so none of it is lost.
 */
static bool grows_within_reach(const ws_heap *heap)
{
    uint64_t bytes = 0;
    WS_EACH (site, &heap->sites)
        bytes += site->growing ? site->weights[WS_METRIC_LIVE] - site->held_bytes : 0;
    return heap->has_callers && bytes > heap->lost_bytes + heap->held_bytes &&
           bytes > heap->live_bytes / 2;
}

static void summary(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    for (size_t i = 0; i < WS_MIN(heap->findings.len, SUMMARY_FINDINGS); i++)
        print_finding(report, &heap->findings.items[i], SUMMARY_FRAMES);
    if (heap->findings.len > SUMMARY_FINDINGS)
        ws_print(report->out, WS_DIM, "\n... and %zu more\n",
                 heap->findings.len - SUMMARY_FINDINGS);
    print_suppressions(report);
    ws_print_held(report, SUMMARY_HELD);
    if (grows_within_reach(heap))
        ws_print_heap_sites(report, WS_METRIC_LIVE, "Live at the end, and mostly still growing",
                            SUMMARY_HELD);
    print_verdict(report);
}

/* Silence must mean that every heap was checked, and nothing was found. */
static void quiet_summary(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    bool skipped = !heap->whole || heap->some_unwatched;
    if (heap->findings.len || skipped)
        summary(report);
    if (skipped)
        ws_print_warnings(report->out, report->analysis);
}

static void sections(const ws_report *report)
{
    const ws_heap *heap = report->analysis->results;
    ws_print_entries(report);
    WS_EACH (finding, &heap->findings)
        print_finding(report, finding, SIZE_MAX);
    print_suppressions(report);
    ws_print_held(report,
                  report->analysis->options->top.given ? report->top : 2 * (size_t)LIVE_ROWS);
    print_verdict(report);
    ws_print_between_marks(report, LIVE_ROWS);
    if (heap->live_blocks > heap->lost_blocks)
        ws_print_heap_sites(report, WS_METRIC_LIVE, "Live at the end", LIVE_ROWS);
}

static void json_deep(const ws_finding *finding, ws_json *json)
{
    static const char *const uses[WS_USES] = {"branch", "address", "host",
                                              "result", "size",    "result"};
    if (!finding->has_step)
        return;
    ws_json_u64(json, "step", finding->step);
    ws_json_u64(json, "instance", finding->instance);
    if (finding->kind == WS_UNINITIALISED)
        ws_json_text(json, "use", uses[finding->detail[0]]);
}

static void json_variable(const ws_finding *finding, ws_json *json)
{
    static const char *const storages[WS_STORAGES] = {"heap", "stack", "alloca", "static", "stack"};
    if (finding->storage == WS_IN_HEAP || (!finding->variable && !finding->declared.file))
        return;
    ws_json_object(json, "variable");
    if (finding->variable)
        ws_json_text(json, "name", finding->variable);
    ws_json_u64(json, "bytes", finding->block_size);
    ws_json_text(json, "storage", storages[finding->storage]);
    if (finding->declared.file) {
        ws_json_text(json, "file", finding->declared.file);
        ws_json_u64(json, "line", finding->declared.line);
    }
    ws_json_object_end(json);
}

static void json_finding(ws_profile *profile, const ws_finding *finding, ws_json *json)
{
    static const char *const actions[] = {"read", "write", "free", "push"};
    static const char *const moments[] = {NULL, "free", "reuse", "end", "read"};
    ws_buf text = {0};
    ws_finding_describe(finding, &text);
    ws_json_object(json, NULL);
    ws_json_text(json, "kind", ws_finding_name(finding->kind));
    ws_json_u64(json, "count", finding->count);
    ws_json_u64(json, "address", finding->address);
    ws_json_u64(json, "bytes", finding->bytes);
    ws_json_text(json, "message", ws_buf_text(&text));
    if (finding->kind < WS_LEAK ||
        (finding->kind > WS_BLOCK_OVERLAP && finding->kind != WS_UNINITIALISED))
        ws_json_text(json, "access", actions[finding->action]);
    json_deep(finding, json);
    json_variable(finding, json);
    if (finding->has_block && finding->action != WS_PUSHES && finding->block) {
        ws_json_object(json, "block");
        ws_json_u64(json, "address", finding->block);
        ws_json_u64(json, "bytes", finding->block_size);
        ws_json_object_end(json);
    }
    if (finding->noticed)
        ws_json_text(json, "noticed", moments[finding->noticed]);
    ws_json_block_header(json, finding);
    ws_json_stack(json, "stack", profile, finding->stack);
    ws_json_stack(json, "allocated", profile, finding->allocated);
    ws_json_stack(json, "freed", profile, finding->freed);
    ws_json_object_end(json);
    ws_buf_free(&text);
}

static void write_json(const ws_report *report, ws_json *json)
{
    const ws_heap *heap = report->analysis->results;
    ws_json_array(json, "findings");
    WS_EACH (finding, &heap->findings) {
        json_finding(&report->analysis->profile, finding, json);
        ws_out_drain(report->out);
    }
    ws_json_array_end(json);
    ws_json_u64(json, "suppressed", heap->suppressed);
    ws_json_bool(json, "heap_checked", heap->whole);
    ws_json_bool(json, "red_zones", heap->red_zones);
    ws_json_bool(json, "leaks_checked", heap->leaks_checked);
    if (heap->deep)
        ws_json_u64(json, "steps_checked", heap->steps);
    ws_json_texts(json, "checked", &heap->checked);
    ws_json_texts(json, "unchecked", &heap->unchecked);
    ws_json_held(report, json);
    ws_json_heap(report, json, true);
}

const ws_reporter ws_check_reporter = {.sections = sections,
                                       .summary = summary,
                                       .quiet_summary = quiet_summary,
                                       .hide_profile = true,
                                       .has_findings = true,
                                       .json = write_json};
