#include <unistd.h>

#include "cli/reading/shared.h"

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

static const ws_option table[] = {
    {"json", NULL, WS_READ(json), "print one JSON object"},
    {"top", "N", WS_READ(top), "rows in each table, or 0 for all (default 20; with --json, all)"},
    {"function", "NAME", WS_READ(functions),
     "one function in detail: callers, callees, source and disassembly"},
    {"module", "GLOB", WS_READ(module), "only this module's part, and how it was recognised"},
    {"tree", "top-down|bottom-up|callees|callers", WS_READ(tree), "show a call tree"},
    {"min-percent", "PERCENT", WS_READ(min_percent),
     "leave lighter nodes out of a tree (default 1; with --json, 0)"},
    {"depth", "N", WS_READ(depth), "the most levels of a tree"},
    {"no-inline", NULL, WS_READ(no_inline), "leave inlined frames out of a tree"},
    {"coverage", NULL, WS_READ(coverage),
     "count: show each source file's coverage and missed lines"},
    {"fail-under", "PERCENT", WS_READ(fail_under),
     "count: show coverage, and exit with 99 if a smaller share of the lines ran"},
    {"all-sources", NULL, WS_READ(all_sources), "coverage: also list the files of dependencies"},
    {"marks", "FROM[,TO]", WS_READ(marks),
     "heap: show what was allocated between these marks and is still live"},
    {"suppressions", "FILE", WS_READ(suppressions),
     "check: leave out the findings that this file lists"},
    {"gen-suppressions", NULL, WS_READ(gen_suppressions),
     "check: print a line for such a file for each finding"},
    {0},
};

const ws_command ws_cmd_report = {
    .name = "report",
    .summary = "show a recording in the terminal, or as JSON",
    .usage = "[OPTIONS] [RECORDING]",
    .examples = "wasmscope report\n"
                "wasmscope report --function parse_number\n"
                "wasmscope report --tree bottom-up --from 2s --to 3s\n"
                "wasmscope report --coverage --fail-under 80\n"
                "wasmscope report old.wscope --json",
    .fields_size = sizeof(ws_read_options),
    .options = {table, ws_selection_table, ws_symbols_table, ws_source_table},
    .run = run,
};
