/* Cobertura's XML, as its coverage-04.dtd describes it. A folder is a package, and a file a class.
 */
#include <inttypes.h>
#include <string.h>

#include "report/coverage/listed.h"
#include "report/export.h"
#include "symbols/path.h"

static void put_escaped(ws_buf *out, ws_str text)
{
    ws_buf printable = {0};
    ws_buf_put_printable(&printable, text);
    for (const char *at = ws_buf_text(&printable); *at; at++) {
        if (strchr("<>&\"", *at))
            ws_buf_printf(out, "&#%d;", *at);
        else
            ws_buf_put_u8(out, (uint8_t)*at);
    }
    ws_buf_free(&printable);
}

static void put_attribute(ws_buf *out, const char *name, ws_str value)
{
    ws_buf_printf(out, " %s=\"", name);
    put_escaped(out, value);
    ws_buf_put_u8(out, '"');
}

static double rate(ws_tally tally)
{
    return tally.all ? (double)tally.run / (double)tally.all : 1;
}

static void put_rates(ws_buf *out, ws_tallies tallies)
{
    ws_buf_printf(out, " line-rate=\"%.4f\" branch-rate=\"%.4f\" complexity=\"0\"",
                  rate(tallies.lines), rate(tallies.arms));
}

static void put_methods(ws_buf *out, const ws_covered_file *file)
{
    ws_buf_put_text(out, "<methods>\n");
    WS_EACH (function, &file->functions) {
        ws_tally entered = {function->calls > 0, 1};
        ws_buf_put_text(out, "<method");
        put_attribute(out, "name", ws_str_of(function->name));
        ws_buf_put_text(out, " signature=\"\"");
        put_rates(out, (ws_tallies){.lines = entered, .arms = entered});
        ws_buf_printf(out, "><lines><line number=\"%u\" hits=\"%" PRIu64 "\"/></lines></method>\n",
                      function->line, function->calls);
    }
    ws_buf_put_text(out, "</methods>\n");
}

static void put_lines(ws_buf *out, const ws_covered_file *file)
{
    ws_buf_put_text(out, "<lines>\n");
    size_t arm = 0;
    WS_EACH (line, &file->lines) {
        ws_tally arms = {0};
        for (; arm < file->arms.len && file->arms.items[arm].line == line->line; arm++) {
            arms.all++;
            arms.run += file->arms.items[arm].count > 0;
        }
        ws_buf_printf(out, "<line number=\"%u\" hits=\"%" PRIu64 "\" branch=\"%s\"", line->line,
                      line->count, arms.all ? "true" : "false");
        if (arms.all)
            ws_buf_printf(out, " condition-coverage=\"%" PRIu64 "%% (%" PRIu64 "/%" PRIu64 ")\"",
                          arms.run * 100 / arms.all, arms.run, arms.all);
        ws_buf_put_text(out, "/>\n");
    }
    ws_buf_put_text(out, "</lines>\n");
}

static ws_str name_of(const ws_covered_file *file)
{
    return ws_str_of(ws_short_path(file->path));
}

static void put_package(ws_out *out, const ws_covered_file *first, const ws_covered_file *end)
{
    ws_tallies total = {0};
    for (const ws_covered_file *file = first; file < end; file++)
        ws_tally_file(&total, file);
    ws_str dir = ws_path_dir(name_of(first));
    ws_buf_put_text(&out->buf, "<package");
    put_attribute(&out->buf, "name", dir.len ? (ws_str){dir.data, dir.len - 1} : ws_str_of("."));
    put_rates(&out->buf, total);
    ws_buf_put_text(&out->buf, ">\n<classes>\n");
    for (const ws_covered_file *file = first; file < end; file++) {
        ws_tallies tallies = {0};
        ws_tally_file(&tallies, file);
        ws_buf_put_text(&out->buf, "<class");
        put_attribute(&out->buf, "name", name_of(file));
        put_attribute(&out->buf, "filename", name_of(file));
        put_rates(&out->buf, tallies);
        ws_buf_put_text(&out->buf, ">\n");
        put_methods(&out->buf, file);
        put_lines(&out->buf, file);
        ws_buf_put_text(&out->buf, "</class>\n");
        ws_out_drain(out);
    }
    ws_buf_put_text(&out->buf, "</classes>\n</package>\n");
}

static void put_start(ws_buf *out, const ws_recording *recording, ws_tallies total)
{
    ws_buf_put_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<coverage");
    put_rates(out, total);
    ws_buf_printf(out,
                  " lines-covered=\"%" PRIu64 "\" lines-valid=\"%" PRIu64
                  "\" branches-covered=\"%" PRIu64 "\" branches-valid=\"%" PRIu64
                  "\" version=\"wasmscope " WS_VERSION "\" timestamp=\"%" PRIu64 "\">\n",
                  total.lines.run, total.lines.all, total.arms.run, total.arms.all,
                  recording->started_ms);
    char *here = realpath(".", NULL);
    ws_buf_put_text(out, "<sources><source>");
    put_escaped(out, ws_str_of(here ? here : "."));
    ws_buf_put_text(out, "</source></sources>\n<packages>\n");
    free(here);
}

static int by_folder(const void *left, const void *right)
{
    const ws_covered_file *a = left, *b = right;
    ws_str x = ws_path_dir(name_of(a)), y = ws_path_dir(name_of(b));
    int order = strncmp(x.data, y.data, WS_MIN(x.len, y.len));
    order = order ? order : WS_ORDER(x.len, y.len);
    return order ? order : strcmp(a->path, b->path);
}

static bool write_cobertura(const ws_selection *selection, ws_out *out, ws_error *err)
{
    ws_coverage coverage;
    bool ok = ws_listed_coverage(selection, &coverage, err);
    if (ok) {
        put_start(&out->buf, selection->analysis->recording, ws_tally_coverage(&coverage));
        WS_SORT(&coverage.files, by_folder);
        const ws_covered_file *last = &WS_LAST(&coverage.files);
        for (const ws_covered_file *first = coverage.files.items, *end; first <= last;
             first = end) {
            for (end = first; end <= last &&
                              ws_str_equal(ws_path_dir(name_of(end)), ws_path_dir(name_of(first)));)
                end++;
            put_package(out, first, end);
        }
        ws_buf_put_text(&out->buf, "</packages>\n</coverage>\n");
    }
    ws_coverage_free(&coverage);
    return ok;
}

const ws_export_format ws_format_cobertura = {
    "cobertura",       "the same coverage as XML, for GitLab and Jenkins",
    "count",           .write_profile = write_cobertura,
    .coarse = true,    .pattern = "^<[?]xml[^\n]*\n<coverage ",
    .shareable = true,
};
