#include <string.h>
#include <strings.h>

#include "analysis/analysis.h"
#include "plans/weights.h"
#include "probes/count/pass.h"

extern const ws_analyzer ws_count_analyzer;

#define FIELD(member) WS_FIELD(ws_count_options, member)

static const ws_option table[] = {
    {"stacks", NULL, FIELD(stacks),
     "keep the counts of each calling context apart, for trees and flame graphs"},
    {"js-stacks", "N", FIELD(js_stacks),
     "as --stacks, with the JavaScript that made each of the first N calls of a module"},
    {"weights", "fuel|FILE", FIELD(weights),
     "weigh instructions as Wasmtime's fuel does, or by a file of costs", .reads_file = true},
    {0},
};

static bool load(void *fields, ws_arena *arena, ws_error *err)
{
    ws_count_options *options = fields;
    const char *given = options->weights;
    if (!given)
        return true;
    if (strcasecmp(given, "fuel") == 0) {
        options->costs = "fuel";
        return true;
    }
    ws_file file;
    if (!ws_file_open(&file, given, err))
        return ws_advise(err, "--weights takes 'fuel' or a file of costs");
    ws_str text = {(const char *)file.bytes.data, file.bytes.len};
    ws_weights weights;
    bool ok = (ws_check_encoding(text, err) && ws_weights_parse(&weights, text, err)) ||
              ws_fail_in(err, "%s", given);
    if (ok && strcmp(weights.unit, "instructions") == 0)
        ok = ws_fail(err, "%s has no costs", given) ||
             ws_advise(err, "write one on each line, as in: i32.add 2");
    options->costs = ws_arena_str(arena, text);
    ws_file_close(&file);
    return ok;
}

const ws_tool ws_tool_count = {
    .name = "count",
    .summary = "count exactly how many instructions each function and line ran",
    .examples = "wasmscope count app.wasm input.txt\n"
                "wasmscope count --stacks --dir . app.wasm\n"
                "wasmscope count --weights fuel --deterministic app.wasm\n"
                "wasmscope count -- npm test",
    .options = table,
    .options_size = sizeof(ws_count_options),
    .load = load,
    .pass = &ws_count_pass,
    .takes_traces = true,
    .analyzer = &ws_count_analyzer,
};
