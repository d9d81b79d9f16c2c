/* export --format wasm. */
#include "repeat/standalone.h"

#include "analysis/trace/instances.h"
#include "report/export.h"

static bool write_wasm(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    uint32_t instance = ws_trace_choose_instance(analysis, err);
    ws_script script = {0};
    bool ok = instance != WS_NONE && ws_instance_script(analysis, instance, &script, err) &&
              ws_instance_standalone(analysis, instance, &script, &out->buf, err);
    ws_script_free(&script);
    return ok;
}

const ws_export_format ws_format_wasm = {
    "wasm",
    "a module with no imports that repeats the run",
    "trace",
    .binary = true,
    .write = write_wasm,
    .magic = {WS_STANDALONE_MAGIC, sizeof WS_STANDALONE_MAGIC - 1},
};
