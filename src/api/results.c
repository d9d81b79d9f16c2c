/* The public interface, include/wasmscope.h. */
#include <stdio.h>
#include <wasmscope.h>

#include "analysis/merge/merge.h"
#include "report/report.h"
#include "tools/tools.h"

struct ws_results {
    ws_read_options options;
    ws_analysis *analysis;
    ws_selection selection;
    ws_function_totals functions;
    ws_out json;
};

const char *ws_version(void)
{
    return WS_VERSION;
}

static ws_failure_kind public_kind(ws_error_kind kind)
{
    switch (kind) {
    case WS_ERROR_SYSTEM:
        return WS_FAILURE_UNREADABLE;
    case WS_ERROR_WRONG_FILE:
        return WS_FAILURE_NOT_A_RECORDING;
    case WS_ERROR_UNSUPPORTED:
        return WS_FAILURE_UNSUPPORTED;
    default:
        return WS_FAILURE_DAMAGED;
    }
}

static ws_results *open_results(const char *path, ws_error *err)
{
    ws_results *results = ws_alloc(1, sizeof *results);
    results->json.fd = -1;
    results->options.json = true;
    results->analysis = ws_open_runs(path, ws_tools, &results->options, err);
    if (!results->analysis || !ws_select(&results->selection, results->analysis, err)) {
        ws_results_close(results);
        return NULL;
    }
    ws_total_functions(&results->selection, &results->functions);
    return results;
}

ws_results *ws_results_open(const char *path, char *error, size_t error_size)
{
    ws_error err;
    ws_results *results = open_results(path, &err);
    if (!results)
        snprintf(error, error_size, "%s", ws_explain(&err).text);
    return results;
}

ws_results *ws_results_try_open(const char *path, ws_failure *failure)
{
    ws_error err;
    ws_results *results = open_results(path, &err);
    if (!results) {
        failure->kind = public_kind(err.kind);
        snprintf(failure->message, sizeof failure->message, "%s", err.message);
        snprintf(failure->hint, sizeof failure->hint, "%s", err.hint);
    }
    return results;
}

void ws_results_close(ws_results *results)
{
    if (!results)
        return;
    ws_buf_free(&results->json.buf);
    WS_FREE(&results->functions);
    ws_selection_free(&results->selection);
    ws_analysis_close(results->analysis);

    free(results);
}

const char *ws_results_tool(const ws_results *results)
{
    return results->analysis->tool->name;
}

const char *ws_results_unit(const ws_results *results)
{
    return ws_selection_metric(&results->selection)->unit;
}

uint64_t ws_results_total(const ws_results *results)
{
    return results->selection.total;
}

bool ws_results_complete(const ws_results *results)
{
    return results->analysis->recording->complete;
}

size_t ws_results_findings(const ws_results *results)
{
    return results->analysis->findings;
}

const char *ws_results_warning(ws_results *results, size_t position)
{
    const ws_text_vec *warnings = ws_analysis_warnings(results->analysis);
    return position < warnings->len ? warnings->items[position] : NULL;
}

bool ws_results_function(ws_results *results, size_t rank, ws_function_result *function)
{
    if (rank >= results->functions.len)
        return false;
    ws_profile *profile = results->selection.profile;
    const ws_function_total *found = &results->functions.items[rank];
    *function = (ws_function_result){
        .name = ws_function_name(profile, found->function),
        .module = ws_function_home(profile, found->function),
        .self = found->self,
        .total = found->total,
        .calls = profile->has_calls ? profile->functions.items[found->function].calls : 0,
    };
    return true;
}

const char *ws_results_json(ws_results *results)
{
    ws_error unreachable; /* the selection succeeded once, and nothing else can fail */
    if (!results->json.buf.len)
        ws_report_write(results->analysis, &results->json, &unreachable);
    return ws_buf_text(&results->json.buf);
}
