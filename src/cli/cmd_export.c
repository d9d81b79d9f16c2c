#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/read_options.h"
#include "report/export.h"

/* A regular file is written under another name first, so that a failure leaves the old one. */
typedef struct destination {
    char *path;      /* NULL for standard output */
    char *temporary; /* NULL if written in place */
    int fd;
} destination;

static bool open_destination(destination *to, const char *path, const char *recording,
                             ws_error *err)
{
    *to = (destination){.fd = STDOUT_FILENO};
    if (!path || strcmp(path, "-") == 0)
        return true;
    struct stat status;
    if (ws_is_same_file(path, recording))
        return ws_fail(err, "-o %s would overwrite the recording itself", path);
    to->path = ws_strdup(path);
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        to->temporary = ws_format("%s.%d.tmp", path, (int)getpid());
    to->fd = open(to->temporary ? to->temporary : path,
                  O_WRONLY | O_CREAT | O_CLOEXEC | (to->temporary ? O_EXCL : O_TRUNC), 0666);
    return to->fd >= 0 || ws_fail(err, "cannot write %s: %s", path, strerror(errno));
}

static bool close_destination(destination *to, bool keep)
{
    bool ok = true;
    if (to->path && to->fd >= 0) {
        ok =
            close(to->fd) == 0 && (!keep || !to->temporary || rename(to->temporary, to->path) == 0);
        if (!ok)
            ws_say("cannot write %s: %s", to->path, strerror(errno));
        if (to->temporary && !(ok && keep))
            unlink(to->temporary);
    }
    free(to->path);
    free(to->temporary);
    return ok;
}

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
    if (format->tool && strcmp(format->tool, analysis->tool->name) != 0)
        return ws_fail(err,
                       "%s was recorded by `%s`; for the %s format, record with `wasmscope %s`",
                       analysis->recording->path, analysis->tool->name, format->name, format->tool);
    if (format->binary && isatty(out->fd))
        return ws_fail(err, "%s is a binary format; name a file with -o", format->name);
    if (format->write)
        return format->write(analysis, out, err);
    analysis->coarse = format->coarse && !ws_selects_part(analysis->settings);
    ws_selection selection;
    bool ok = ws_select(&selection, analysis, err) && format->write_profile(&selection, out, err);
    ws_selection_free(&selection);
    return ok;
}

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count > 1)
        return ws_usage_error(command, "export reads one recording; name its output with -o");
    const char *name = ws_settings_get(&args->settings, "format");
    const ws_export_format *const *format = ws_export_formats;
    while (*format && !(name && strcmp((*format)->name, name) == 0))
        format++;
    if (!*format)
        return list_formats(name);

    ws_error err;
    ws_analysis *analysis = ws_open_operand(args->operands[0], args, &err);
    if (!analysis)
        return ws_command_failed(command, &err);
    destination to;
    bool ok = open_destination(&to, ws_settings_get(&args->settings, "output"),
                               analysis->recording->path, &err);
    ws_out out = {.fd = to.fd};
    ok = ok && write_format(*format, analysis, &out, &err);
    int status = ws_exit_status(command, ok ? WS_VERDICT_OK : WS_VERDICT_ERROR, &out, &err);
    if (!close_destination(&to, status == WS_EXIT_OK))
        status = WS_EXIT_BAD_INPUT;
    ws_say_warnings(analysis);
    ws_analysis_close(analysis);
    return status;
}

static const ws_option options[] = {
    {"format", "FORMAT",
     "pprof, speedscope, folded, cpuprofile, callgrind, lcov, or one of a single tool's"},
    {"output", "FILE", "where to write (default: standard output)", 'o'},
    {"no-inline", NULL, "leave inlined frames out of stacks"},
    {0},
};

const ws_command ws_cmd_export = {
    .name = "export",
    .summary = "convert a recording for another program to read",
    .usage = "[RECORDING] --format FORMAT [-o FILE] [OPTIONS]",
    .examples = "wasmscope export --format pprof -o app.pb.gz\n"
                "wasmscope export --format lcov -o app.info\n"
                "wasmscope export --format folded | flamegraph.pl > app.svg",
    .options = {options, ws_selection_options, ws_export_options, ws_symbols_options,
                ws_source_options},
    .print_choices = print_formats,
    .run = run,
};
