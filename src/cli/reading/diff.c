#include <unistd.h>

#include "analysis/analysis.h"
#include "cli/reading/shared.h"
#include "report/diff.h"

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count != 2)
        return ws_usage_error(command, "diff compares two recordings: OLD NEW");
    ws_error err;
    ws_analysis *sides[2] = {ws_open_operand(args->operands[0], args, &err)};
    sides[1] = sides[0] ? ws_open_operand(args->operands[1], args, &err) : NULL;
    ws_out out = ws_out_to(STDOUT_FILENO);
    ws_verdict verdict =
        sides[1] ? ws_report_diff(sides[0], sides[1], &out, &err) : WS_VERDICT_ERROR;
    int status = ws_exit_status(command, verdict, &out, &err);
    for (size_t i = 0; i < WS_COUNT_OF(sides) && sides[i]; i++) {
        WS_EACH (warning, ws_analysis_warnings(sides[i]))
            ws_say("warning: %s: %s", args->operands[i], *warning);
        ws_analysis_close(sides[i]);
    }
    return status;
}

static const ws_option table[] = {
    {"fail-above", "PERCENT", WS_READ(fail_above),
     "exit with 99 if the total grew by more than this"},
    {"json", NULL, WS_READ(json), "print one JSON object"},
    {"top", "N", WS_READ(top), "functions to show, or 0 for all (default 20; with --json, all)"},
    {"instance", "N", WS_READ(instance),
     "trace: the instance to compare (default: the longest of each)"},
    {0},
};

const ws_command ws_cmd_diff = {
    .name = "diff",
    .summary = "compare two recordings, or fail a build that got slower",
    .usage = "[OPTIONS] OLD NEW",
    .examples = "wasmscope diff wasmscope.wscope.old wasmscope.wscope\n"
                "wasmscope diff main.wscope branch.wscope --fail-above 2%",
    .fields_size = sizeof(ws_read_options),
    .options = {table, ws_selection_table, ws_symbols_table},
    .run = run,
};
