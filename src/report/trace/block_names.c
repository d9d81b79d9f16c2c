#include "report/trace/block_names.h"

#include <inttypes.h>

#include "base/file.h"
#include "replay/blocks.h"

static ws_source_frame origin_of(ws_trace *trace, const ws_trace_block *block)
{
    const ws_loaded_module *loaded = ws_trace_module(trace);
    ws_source_frame frame = {0};
    uint32_t func = block->site ? ws_module_func_at(loaded->module, block->site) : WS_NONE;
    if (func != WS_NONE && !ws_own_frame_at(loaded->symbols, block->site, &frame))
        frame.function = ws_symbols_name(loaded->symbols, func);
    return frame;
}

bool ws_put_block_name(ws_buf *out, ws_trace *trace, uint64_t address)
{
    const ws_trace_block *block = ws_trace_block_at(trace, address);
    if (!block)
        return false;
    ws_source_frame origin = origin_of(trace, block);
    ws_buf_printf(out, "byte %" PRIu64 " of %u allocated ", address - block->address, block->size);
    if (origin.at.file)
        ws_buf_printf(out, "at %s:%u", ws_path_base(origin.at.file), origin.at.line);
    else if (origin.function)
        ws_buf_printf(out, "in %s", origin.function);
    else
        ws_buf_put_text(out, "by the host");
    if (block->freed < ws_trace_position(trace))
        ws_buf_printf(out, ", freed at step %" PRIu64, block->freed);
    return true;
}

void ws_json_block(ws_json *json, ws_trace *trace, uint64_t address)
{
    const ws_trace_block *block = ws_trace_block_at(trace, address);
    if (!block)
        return;
    ws_source_frame origin = origin_of(trace, block);
    ws_json_object(json, "block");
    ws_json_u64(json, "address", block->address);
    ws_json_u64(json, "bytes", block->size);
    ws_json_u64(json, "step", block->allocated);
    if (origin.function)
        ws_json_text(json, "function", origin.function);
    if (origin.at.file) {
        ws_json_text(json, "file", origin.at.file);
        ws_json_u64(json, "line", origin.at.line);
    }
    if (block->freed < ws_trace_position(trace))
        ws_json_u64(json, "freed", block->freed);
    ws_json_object_end(json);
}
