#include "report/coverage/listed.h"

#include "report/out.h"

static void keep_nearest(ws_analysis *analysis, ws_coverage *coverage)
{
    ws_file_owner nearest = WS_OWNER_UNKNOWN;
    WS_EACH (file, &coverage->files)
        nearest = WS_MIN(nearest, file->owner);
    size_t kept = 0, tests = 0, others = 0;
    WS_EACH (file, &coverage->files) {
        if (file->owner == nearest) {
            coverage->files.items[kept++] = *file;
        } else {
            ++*(file->owner == WS_OWNER_TESTS ? &tests : &others);
            ws_covered_file_free(file);
        }
    }
    coverage->files.len = kept;
    if (tests)
        ws_recording_warn(analysis->recording, "left out %s of tests; --all-sources lists them",
                          ws_quantity(tests, "source files").text);
    if (others)
        ws_recording_warn(analysis->recording,
                          "left out %s of dependencies, or not found on this machine; add folders "
                          "with --source-dir, or give --all-sources",
                          ws_quantity(others, "source files").text);
}

bool ws_listed_coverage(const ws_selection *selection, ws_coverage *coverage, ws_error *err)
{
    ws_analysis *analysis = selection->analysis;
    const char *path = analysis->recording->path;
    *coverage = (ws_coverage){0};
    if (!analysis->recording->modules.len)
        return ws_fail(err, "%s: no WebAssembly module ran, so there is no coverage", path);
    if (!selection->profile->has_counts)
        return ws_fail(err, "%s was recorded by `%s`", path, analysis->tool->name) ||
               ws_advise(err, "for coverage, record with `wasmscope count`");
    if (!ws_selection_has_counts(selection))
        return ws_fail(err, "coverage is of the whole run") ||
               ws_advise(err, "leave out --thread, --focus and --metric");
    if (!ws_coverage_of(selection, coverage, err))
        return false;
    if (!coverage->files.len)
        return ws_fail(err, "%s: coverage needs line information", path) ||
               ws_advise(err, "build with -g, or give an unstripped twin with --symbols");
    if (!analysis->options->all_sources)
        keep_nearest(analysis, coverage);
    return true;
}

ws_tallies ws_tally_coverage(const ws_coverage *coverage)
{
    ws_tallies tallies = {0};
    WS_EACH (file, &coverage->files)
        ws_tally_file(&tallies, file);
    return tallies;
}
