#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/reading/shared.h"
#include "report/export.h"

static void print_formats(ws_out *out)
{
    ws_grid grid = {0};
    ws_grid_column(&grid, "format", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "recorded by", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "contents", WS_COLUMN_TEXT);
    for (const ws_export_format *const *row = ws_export_formats; *row; row++) {
        ws_grid_cell(&grid, WS_BOLD, "%s", (*row)->name);
        ws_grid_cell(&grid, WS_PLAIN, "%s", (*row)->tool ? (*row)->tool : "any tool");
        ws_grid_cell(&grid, WS_PLAIN, "%s", (*row)->summary);
    }
    ws_grid_print(&grid, out);
}

static int list_formats(const char *typed)
{
    ws_text_vec names = {0};
    for (const ws_export_format *const *row = ws_export_formats; *row; row++)
        WS_PUSH(&names, (*row)->name);
    if (typed)
        ws_say_unknown("format", typed, names.items, names.len);
    else
        ws_say("export needs --format, with one of these:");
    WS_FREE(&names);
    ws_out out = ws_out_to(STDERR_FILENO);
    print_formats(&out);
    ws_out_finish(&out);
    return WS_EXIT_USAGE;
}

static bool write_format(const ws_export_format *format, ws_analysis *analysis, ws_out *out,
                         ws_error *err)
{
    if (format->tool && !ws_is_recorded_by(analysis, ws_str_of(format->tool)))
        return ws_fail(err, "%s was recorded by `%s`", analysis->recording->path,
                       analysis->tool->name) ||
               ws_advise(err, "for the %s format, record with `wasmscope %s`", format->name,
                         format->tool);
    if (format->binary && isatty(out->fd))
        return ws_fail(err, "%s is a binary format", format->name) ||
               ws_advise(err, "name a file with -o");
    if (format->write)
        return format->write(analysis, out, err);
    analysis->coarse = format->coarse && !ws_selects_part(analysis->options);
    ws_selection selection;
    bool ok = ws_select(&selection, analysis, err) && format->write_profile(&selection, out, err);
    ws_selection_free(&selection);
    return ok;
}

static bool open_output(ws_output *to, const char *path, const ws_export_format *format,
                        ws_error *err)
{
    WS_VEC(ws_file_kind) kinds = {0};
    for (const ws_export_format *const *row = ws_export_formats; *row; row++)
        WS_PUSH(&kinds, (ws_file_kind){"an export", (*row)->pattern, (*row)->magic,
                                       (*row)->binary && (*row)->pattern});
    bool ok = ws_output_check(path, kinds.items, kinds.len, err) &&
              ws_output_open(to, path, format->shareable ? WS_FILE_PUBLIC : WS_FILE_PRIVATE, err);
    WS_FREE(&kinds);
    return ok;
}

static int export_to(const ws_command *command, const ws_export_format *format,
                     ws_analysis *analysis, const char *path)
{
    ws_error err;
    ws_output to = {STDOUT_FILENO};
    if (path && strcmp(path, "-") != 0 && !open_output(&to, path, format, &err))
        return ws_command_failed(command, &err);
    ws_out out = {.fd = to.fd};
    bool ok = write_format(format, analysis, &out, &err);
    int status = ws_exit_status(command, ok ? WS_VERDICT_OK : WS_VERDICT_ERROR, &out, &err);
    if (to.path && !ws_output_close(&to, status == WS_EXIT_OK, &err))
        return ws_command_failed(command, &err);
    return status;
}

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count > 1)
        return ws_usage_error(command, "export reads one recording; name its output with -o");
    const ws_read_options *options = args->fields;
    const char *name = options->format;
    const ws_export_format *const *format = ws_export_formats;
    while (*format && !(name && strcmp((*format)->name, name) == 0))
        format++;
    if (!*format)
        return list_formats(name);

    ws_error err;
    ws_analysis *analysis = ws_open_operand(args->operands[0], args, &err);
    if (!analysis)
        return ws_command_failed(command, &err);
    int status = export_to(command, *format, analysis, options->output);
    ws_say_warnings(analysis);
    ws_analysis_close(analysis);
    return status;
}

static const ws_option table[] = {
    {"format", "FORMAT", WS_READ(format),
     "pprof, speedscope, folded, cpuprofile, callgrind, lcov, cobertura, or a tool's own"},
    {"output", "FILE", WS_READ(output), "where to write (default: standard output)", 'o'},
    {"no-inline", NULL, WS_READ(no_inline), "leave inlined frames out of stacks"},
    {"all-sources", NULL, WS_READ(all_sources),
     "lcov, cobertura: also list the files of dependencies, and those that are not here"},
    {"steps", "FROM..TO", WS_READ(steps), "jsonl, csv: only these steps"},
    {"function", "FUNCTION", WS_READ(functions), "jsonl, csv: only the steps in this function"},
    {"shard-size", "N", WS_READ(shard_size), "zk: steps in a shard (default 1M)", .least = 1},
    {"instance", "N", WS_READ(instance),
     "jsonl, csv, zk: this instance's steps (default: the longest)"},
    {0},
};

const ws_command ws_cmd_export = {
    .name = "export",
    .summary = "convert a recording for another program to read",
    .usage = "[RECORDING] --format FORMAT [-o FILE] [OPTIONS]",
    .examples = "wasmscope export --format pprof -o app.pb.gz\n"
                "wasmscope export --format lcov -o app.info\n"
                "wasmscope export --format folded | flamegraph.pl > app.svg",
    .fields_size = sizeof(ws_read_options),
    .options = {table, ws_selection_table, ws_symbols_table, ws_source_table},
    .print_choices = print_formats,
    .run = run,
};
