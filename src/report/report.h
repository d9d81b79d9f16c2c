/* `report`, the end-of-run summary, and what each tool adds to them. */
#ifndef WS_REPORT_REPORT_H
#define WS_REPORT_REPORT_H

#include "analysis/model/selection.h"
#include "base/json.h"
#include "report/grid.h"

/* What a tool's hooks are given. The analysis is built; options are in analysis->options. */
typedef struct ws_report {
    ws_analysis *analysis;
    const ws_selection *selection;
    ws_out *out;
    size_t top; /* rows for each table */
} ws_report;

/* How a comparison or a question came out. */
typedef enum ws_verdict {
    WS_VERDICT_OK,
    WS_VERDICT_FOUND, /* over budget, or a check failed: exit status 99 */
    WS_VERDICT_ERROR, /* `err` is set */
} ws_verdict;

/* What a tool shows beyond its profile. Any hook may be NULL. */
typedef struct ws_reporter {
    /* Terminal sections after the headline: in `report`, and in the summary. */
    void (*sections)(const ws_report *report);
    void (*summary)(const ws_report *report);
    /* What --quiet leaves of the summary. Needed with `has_findings`. */
    void (*quiet_summary)(const ws_report *report);
    /* Leaves out the headline's total and the tables of functions and lines. */
    bool hide_profile;
    /* Its analysis may set `findings`, so a run builds it even under --quiet. */
    bool has_findings;
    /* Adds members to the object of `report --json`. */
    void (*json)(const ws_report *report, ws_json *json);
    /* For the summary's last line; "%s" stands for the recording. By default "report %s". */
    const char *next;
    /* Replaces `diff`. Neither analysis is built. */
    ws_verdict (*diff)(ws_analysis *before, ws_analysis *after, ws_out *out, ws_error *err);
} ws_reporter;

/* Never NULL. */
static inline const ws_reporter *ws_reporter_of(const ws_analysis *analysis)
{
    static const ws_reporter plain;
    return analysis->tool->reporter ? analysis->tool->reporter : &plain;
}

/* The whole of `wasmscope report`, as the analysis's options ask. */
ws_verdict ws_report_write(ws_analysis *analysis, ws_out *out, ws_error *err);

/* Prints the one-screen summary of a run, from an analysis that is not built. It includes a fatal
 * trap and its stack. With --quiet it prints only that trap, and the tool's `quiet_summary`. */
bool ws_report_summary(ws_analysis *analysis, ws_out *out, ws_error *err);

/* ---- Pieces for the hooks. ---- */

/* One frame a line, as "#0 function  file:line", from the innermost. Very deep ones are cut. */
void ws_print_frames(ws_out *out, const ws_stack_frames *frames);
/* An array of {"function", "file", "line", "offset"}. */
void ws_json_frames(ws_json *json, const char *key, const ws_stack_frames *frames);
/* The same two for a stack of the profile, which may be WS_NONE. */
void ws_print_stack(ws_out *out, ws_profile *profile, uint32_t stack);
void ws_json_stack(ws_json *json, const char *key, ws_profile *profile, uint32_t stack);

/* Each warning on a line of its own. */
void ws_print_warnings(ws_out *out, ws_analysis *analysis);
/* A source file's path, relative to the working directory if it is inside it. Borrows `path`. */
const char *ws_short_path(const char *path);

#endif
