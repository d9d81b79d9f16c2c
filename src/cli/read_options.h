/* Options that the commands which read a recording share. */
#ifndef WS_CLI_READ_OPTIONS_H
#define WS_CLI_READ_OPTIONS_H

#include "cli/command.h"
#include "report/report.h"

extern const ws_option ws_symbols_options[];   /* --symbols */
extern const ws_option ws_source_options[];    /* --source-dir */
extern const ws_option ws_selection_options[]; /* those of ws_select */
/* Those that belong to one tool, format or question. */
extern const ws_option ws_report_options[], ws_export_options[], ws_query_options[];

/* Opens the recording at `path`, or with NULL the default one. */
ws_analysis *ws_open_operand(const char *path, const ws_args *args, ws_error *err);
/* Finishes `out`, prints the error of a verdict that has one, and returns the exit status. */
int ws_exit_status(const ws_command *command, ws_verdict verdict, ws_out *out, const ws_error *err);
/* Prints the analysis's warnings on stderr, for commands whose output has no place for them. */
void ws_say_warnings(ws_analysis *analysis);

#endif
