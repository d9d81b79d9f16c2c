/* LCOV's tracefile, as geninfo(1) describes it. */
#include <inttypes.h>
#include <unistd.h>

#include "analysis/derived/coverage.h"
#include "report/export.h"
#include "report/source_files.h"

static void put_item(ws_buf *out, ws_profile *profile, const ws_covered *item)
{
    if (item->kind == WS_COVERED_FUNCTION) {
        ws_buf_printf(out, "FN:%u,", item->line);
        ws_put_name(out, ws_function_name(profile, item->id), ',', ';');
        ws_buf_printf(out, "\nFNDA:%" PRIu64 ",", item->count);
        ws_put_name(out, ws_function_name(profile, item->id), ',', ';');
        ws_buf_put_u8(out, '\n');
    } else if (item->kind == WS_COVERED_LINE) {
        ws_buf_printf(out, "DA:%u,%" PRIu64 "\n", item->line, item->count);
    } else if (item->reached) {
        ws_buf_printf(out, "BRDA:%u,%u,%u,%" PRIu64 "\n", item->line, item->id, item->arm,
                      item->count);
    } else {
        ws_buf_printf(out, "BRDA:%u,%u,%u,-\n", item->line, item->id, item->arm);
    }
}

/* Writes the file whose items start at `first`. */
static void put_file(ws_out *out, ws_profile *profile, const char *path,
                     const ws_coverage *coverage, size_t first)
{
    static const char *const totals[] = {
        [WS_COVERED_FUNCTION] = "FN", [WS_COVERED_ARM] = "BR", [WS_COVERED_LINE] = "L"};
    ws_print(out, WS_PLAIN, "TN:\n");
    ws_print(out, WS_PLAIN, "SF:%s\n", path);
    const ws_covered *item = coverage->items + first, *end = coverage->items + coverage->len;
    for (ws_covered_kind kind = 0; kind < WS_COUNT_OF(totals); kind++) {
        size_t found = 0, hit = 0;
        for (; item < end && item->file == coverage->items[first].file && item->kind == kind;
             item++) {
            put_item(&out->buf, profile, item);
            found++;
            hit += item->count > 0;
        }
        ws_buf_printf(&out->buf, "%sF:%zu\n%sH:%zu\n", totals[kind], found, totals[kind], hit);
    }
    ws_print(out, WS_PLAIN, "end_of_record\n");
    ws_out_drain(out);
}

/* genhtml stops at a file that it cannot open, and a C library's are seldom at hand. Returns how
 * many were left out for that reason. */
static size_t put_files(ws_out *out, ws_profile *profile, ws_source_files *sources,
                        const ws_coverage *coverage, bool all, size_t *written)
{
    size_t left_out = 0;
    for (size_t i = 0; i < coverage->len; i++) {
        if (i && coverage->items[i].file == coverage->items[i - 1].file)
            continue;
        const char *name = ws_profile_file(profile, coverage->items[i].file);
        const char *path = access(name, R_OK) == 0 ? name : ws_source_files_locate(sources, name);
        if (path || all)
            put_file(out, profile, path ? path : name, coverage, i);
        ++*(path || all ? written : &left_out);
    }
    return left_out;
}

static bool write_lcov(const ws_selection *selection, ws_out *out, ws_error *err)
{
    ws_analysis *analysis = selection->analysis;
    if (!ws_selection_has_counts(selection))
        return ws_fail(err, "coverage is of the whole run") ||
               ws_advise(err, "leave out --thread, --focus and --metric");
    ws_source_files *sources = ws_source_files_new(analysis, err);
    if (!sources)
        return false;
    ws_coverage coverage = {0};
    ws_coverage_of(selection, &coverage);
    size_t written = 0;
    size_t left_out = put_files(out, selection->profile, sources, &coverage,
                                analysis->options->all_sources, &written);
    if (!written)
        put_files(out, selection->profile, sources, &coverage, true, &written);
    else if (left_out)
        ws_recording_warn(
            analysis->recording,
            "left out %s, not found under the working directory; add folders with --source-dir, "
            "or give --all-sources",
            ws_quantity(left_out, "source files").text);
    WS_FREE(&coverage);
    ws_source_files_free(sources);
    return written ||
           ws_fail(err, "%s: coverage needs line information", analysis->recording->path) ||
           ws_advise(err, "build with -g, or give an unstripped twin with --symbols");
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
