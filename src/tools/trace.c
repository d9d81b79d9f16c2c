#include "analysis/trace/tool.h"
#include "probes/trace/pass.h"
#include "report/report.h"

extern const ws_reporter ws_trace_reporter;

#define FIELD(member) WS_FIELD(ws_tracing_options, member)

static const ws_option table[] = {
    {"max-size", "BYTES", FIELD(max_size),
     "stop recording once an instance's log is this big (K, M or G)"},
    {"all-values", NULL, FIELD(all_values),
     "log every result too, so that decoding checks each one (slow, large)"},
    {"foreign-writes", NULL, FIELD(foreign_writes),
     "watch exported memories for outside writes, as under JavaScript"},
    {0},
};

const ws_tool ws_tool_trace = {
    .name = "trace",
    .summary = "record every instruction, then ask what happened",
    .examples = "wasmscope trace app.wasm input.txt\n"
                "wasmscope query wasmscope.wscope steps 1000..1100\n"
                "wasmscope query wasmscope.wscope writes 0x11f40\n"
                "wasmscope query wasmscope.wscope state 1050 --memory 0x11f40+32\n",
    .options = table,
    .options_size = sizeof(ws_tracing_options),
    .pass = &ws_trace_pass,
    .analyzer = &ws_trace_analyzer,
    .reporter = &ws_trace_reporter,
};
