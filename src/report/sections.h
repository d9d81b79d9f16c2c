/* The parts that `report` and the summary are put together from. Private to this folder. */
#ifndef WS_REPORT_SECTIONS_H
#define WS_REPORT_SECTIONS_H

#include "report/report.h"

/* Reads --top. No limit gives SIZE_MAX. */
size_t ws_top_rows(const ws_read_options *options);

void ws_print_headline(const ws_report *report);
/* The trap that ended the run belongs to every module's part. */
bool ws_trap_is_selected(ws_analysis *analysis, const ws_recorded_trap *trap);
/* With `fatal_only`, just the trap that ended the run. Returns whether there was one to print. */
bool ws_print_traps(ws_out *out, ws_analysis *analysis, bool fatal_only);
/* The table, without a heading. */
void ws_print_functions(const ws_report *report, const ws_function_totals *totals);
void ws_print_lines(const ws_report *report);
void ws_print_opcodes(const ws_report *report);
/* Only with --module. The second adds members to that module's object. */
void ws_print_recognition(const ws_report *report);
void ws_json_recognition(ws_analysis *analysis, uint32_t module, ws_json *json);
/* Modules, threads and instances, where there are several. */
void ws_print_shares(const ws_report *report);
/* A blank line, then how to get names or lines for the hottest module, and the warnings. */
void ws_print_footer(const ws_report *report, const ws_function_totals *totals);

/* The columns "`title`" and "%", and the two cells for them. */
void ws_grid_weight_columns(ws_grid *grid, const char *title);
void ws_grid_weight(ws_grid *grid, const ws_selection *selection, uint64_t weight);
/* A cell with "file:line". `file` may be NULL. */
void ws_grid_place(ws_grid *grid, const char *file, uint32_t line);

/* The views of `report`. Each has a form for the terminal, and one that adds to the JSON object. */
void ws_report_tree(const ws_report *report, ws_json *json);
ws_verdict ws_report_function(const ws_report *report, ws_json *json, ws_error *err);
ws_verdict ws_report_coverage(const ws_report *report, ws_json *json, ws_error *err);

/* Members of the object of `report --json`: those before the tool's own, and those after. */
void ws_json_profile(const ws_report *report, ws_json *json);
void ws_json_outcome(const ws_report *report, ws_json *json);
/* The members "module", "index", "name" and "kind". */
void ws_json_function(ws_json *json, ws_profile *profile, uint32_t function);
void ws_json_texts(ws_json *json, const char *key, const ws_text_vec *texts);

#endif
