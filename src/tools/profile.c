#include "analysis/analysis.h"

extern const ws_analyzer ws_samples_analyzer;

const ws_tool ws_tool_profile = {
    .name = "profile",
    .summary = "sample where the time goes, in a module or in any command",
    .examples = "wasmscope profile app.wasm input.txt\n"
                "wasmscope profile -- node app.js\n"
                "wasmscope profile --rate 4000 -- ./native-program",
    .takes_traces = true,
    .analyzer = &ws_samples_analyzer,
};
