/* LCOV's tracefile, as geninfo(1) describes it. Since release 2, lcov refuses a file in which the
 * figures of functions or branches seem to contradict those of lines. */
#include <inttypes.h>

#include "report/coverage/listed.h"
#include "report/export.h"

/* The first line with code at or after `line`. */
static const ws_covered_line *line_from(const ws_covered_file *file, uint32_t line)
{
    return file->lines.items +
           WS_COUNT_WHILE(each, file->lines.items, file->lines.len, each->line < line);
}

/* lcov 2 takes a function to end where the next begins, unless it is told otherwise; lcov 1 cannot
 * be told. So the end is given only for a function that never ran and is followed by a line that
 * did, such as one of a macro. Gives 0 where none is needed, and WS_NONE if even its own line ran.
 */
static uint32_t end_line(const ws_covered_file *file, const ws_covered_function *function)
{
    uint32_t next = UINT32_MAX;
    const ws_covered_function *all = file->functions.items, *other = function;
    while (other > all && other[-1].line == function->line)
        other--;
    for (; other < all + file->functions.len && next == UINT32_MAX; other++) {
        if (other->line > function->line)
            next = other->line;
        else if (other->calls) /* those of one line are one function to lcov */
            return 0;
    }
    const ws_covered_line *line = line_from(file, function->line);
    for (; line <= &WS_LAST(&file->lines) && line->line < next; line++) {
        if (line->count)
            return line->line == function->line ? WS_NONE : line[-1].line;
    }
    return 0;
}

static void put_totals(ws_buf *out, const char *key, ws_tally tally)
{
    ws_buf_printf(out, "%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", key, tally.all, key, tally.run);
}

static void put_functions(ws_buf *out, const ws_covered_file *file)
{
    ws_tally tally = {0};
    WS_EACH (function, &file->functions) {
        uint32_t end = end_line(file, function);
        if (end == WS_NONE)
            continue;
        ws_buf_printf(out, "FN:%u,", function->line);
        if (end)
            ws_buf_printf(out, "%u,", end);
        ws_put_name(out, function->name, ',', ';');
        ws_buf_printf(out, "\nFNDA:%" PRIu64 ",", function->calls);
        ws_put_name(out, function->name, ',', ';');
        ws_buf_put_u8(out, '\n');
        tally.all++;
        tally.run += function->calls > 0;
    }
    put_totals(out, "FN", tally);
}

/* lcov 2 refuses a line that ran if none of its branches did, so such branches are left out. */
static void put_branches(ws_buf *out, const ws_covered_file *file)
{
    ws_tally tally = {0};
    const ws_covered_arm *arms = file->arms.items;
    for (size_t first = 0, end; first < file->arms.len; first = end) {
        size_t taken = 0;
        for (end = first; end < file->arms.len && arms[end].line == arms[first].line; end++)
            taken += arms[end].count > 0;
        if (!taken && line_from(file, arms[first].line)->count)
            continue;
        for (const ws_covered_arm *arm = arms + first; arm < arms + end; arm++) {
            ws_buf_printf(out, "BRDA:%u,%u,%u,", arm->line, arm->branch, arm->arm);
            if (arm->reached)
                ws_buf_printf(out, "%" PRIu64 "\n", arm->count);
            else
                ws_buf_put_text(out, "-\n");
        }
        tally.all += end - first;
        tally.run += taken;
    }
    put_totals(out, "BR", tally);
}

static void put_file(ws_out *out, const ws_covered_file *file)
{
    ws_print(out, WS_PLAIN, "TN:\n");
    ws_print(out, WS_PLAIN, "SF:%s\n", file->path);
    put_functions(&out->buf, file);
    put_branches(&out->buf, file);
    WS_EACH (line, &file->lines)
        ws_buf_printf(&out->buf, "DA:%u,%" PRIu64 "\n", line->line, line->count);
    ws_tallies tallies = {0};
    ws_tally_file(&tallies, file);
    put_totals(&out->buf, "L", tallies.lines);
    ws_print(out, WS_PLAIN, "end_of_record\n");
    ws_out_drain(out);
}

static bool write_lcov(const ws_selection *selection, ws_out *out, ws_error *err)
{
    ws_coverage coverage;
    bool ok = ws_listed_coverage(selection, &coverage, err);
    WS_EACH (file, &coverage.files)
        put_file(out, file);
    ws_coverage_free(&coverage);
    return ok;
}

const ws_export_format ws_format_lcov = {
    "lcov",
    "coverage of lines, branches and functions, for genhtml",
    "count",
    .write_profile = write_lcov,
    .coarse = true,
    .pattern = "^TN:[^\n]*\nSF:",
    .shareable = true,
};
