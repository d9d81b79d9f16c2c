/* Options that the commands which read a recording share. */
#ifndef WS_CLI_READING_SHARED_H
#define WS_CLI_READING_SHARED_H

#include "cli/command.h"
#include "report/report.h"

/* A reading command's fields are a ws_read_options. */
#define WS_READ(member) WS_FIELD(ws_read_options, member)

extern const ws_option ws_symbols_table[];   /* --symbols */
extern const ws_option ws_source_table[];    /* --source-dir */
extern const ws_option ws_selection_table[]; /* those of ws_select */

/* Opens the recording at `path`, or with NULL the default one. */
ws_analysis *ws_open_operand(const char *path, const ws_args *args, ws_error *err);
/* Whether the recording has that tool's data. One of `check --deep` has a trace too. */
static inline bool ws_is_recorded_by(const ws_analysis *analysis, ws_str tool)
{
    return ws_str_is(tool, analysis->tool->name) ||
           (ws_str_is(tool, "trace") && analysis->recording->has_trace);
}
/* Finishes `out`, prints the error of a verdict that has one, and returns the exit status. */
int ws_exit_status(const ws_command *command, ws_verdict verdict, ws_out *out, const ws_error *err);
/* Prints the analysis's warnings on stderr, for commands whose output has no place for them. */
void ws_say_warnings(ws_analysis *analysis);

#endif
