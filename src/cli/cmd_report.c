#include <unistd.h>

#include "cli/read_options.h"

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count > 1)
        return ws_usage_error(command, "report reads one recording; `diff` compares two");
    ws_error err;
    ws_analysis *analysis = ws_open_operand(args->operands[0], args, &err);
    ws_out out = ws_out_to(STDOUT_FILENO);
    ws_verdict verdict = analysis ? ws_report_write(analysis, &out, &err) : WS_VERDICT_ERROR;
    ws_analysis_close(analysis);
    return ws_exit_status(command, verdict, &out, &err);
}

static const ws_option options[] = {
    {"json", NULL, "print one JSON object"},
    {"top", "N", "rows in each table, or 0 for all (default 20; with --json, all)"},
    {"function", "NAME", "one function in detail: callers, callees, source and disassembly"},
    {"tree", "KIND", "a call tree: top-down, bottom-up, callees or callers"},
    {"min-percent", "PERCENT", "leave lighter nodes out of a tree (default 1; with --json, 0)"},
    {"depth", "N", "the most levels of a tree"},
    {"no-inline", NULL, "leave inlined frames out of a tree"},
    {0},
};

const ws_command ws_cmd_report = {
    .name = "report",
    .summary = "show a recording in the terminal, or as JSON",
    .usage = "[OPTIONS] [RECORDING]",
    .examples = "wasmscope report\n"
                "wasmscope report --function parse_number\n"
                "wasmscope report --tree bottom-up --from 2s --to 3s\n"
                "wasmscope report old.wscope --json",
    .options = {options, ws_selection_options, ws_report_options, ws_symbols_options,
                ws_source_options},
    .run = run,
};
