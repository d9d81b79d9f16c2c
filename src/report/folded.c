/* Folded stacks, as flamegraph.pl and inferno read them: "main;parse;next 1234". */
#include <inttypes.h>

#include "analysis/derived/contexts.h"
#include "analysis/model/copies.h"
#include "report/export.h"

static bool write_folded(const ws_selection *selection, ws_out *out, ws_error *err)
{
    (void)err;
    ws_contexts contexts = ws_contexts_of(selection, 0);
    ws_u32_vec path = {0};
    for (uint32_t i = 0; i < contexts.nodes.len && ws_out_drain(out); i++) {
        if (!contexts.nodes.items[i].self)
            continue;
        ws_context_path(selection, &contexts, i, &path);
        while (path.len) {
            ws_put_name(&out->buf, ws_function_label(selection->profile, WS_POP(&path)), ';', ':');
            ws_buf_put_u8(&out->buf, path.len ? ';' : ' ');
        }
        ws_buf_printf(&out->buf, "%" PRIu64 "\n", contexts.nodes.items[i].self);
    }
    WS_FREE(&path);
    ws_contexts_free(&contexts);
    return true;
}

const ws_export_format ws_format_folded = {
    "folded",
    "one stack a line, for flamegraph.pl and inferno",
    .write_profile = write_folded,
    .pattern = "^([^\n]+ [0-9]+\n)+$",
    .shareable = true,
};
