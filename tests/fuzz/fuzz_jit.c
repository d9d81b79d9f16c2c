/* Perf maps and jitdump files, fed in two pieces as a growing file is. */
#include "support.h"
#include "symbols/demangle.h"
#include "symbols/jit.h"

static void look_up(const ws_jit *jit, const ws_jit_code *code)
{
    uint64_t last = code->start + code->size - 1;
    uint32_t found = ws_jit_find(jit, last, code->time);
    if (found != UINT32_MAX)
        ws_jit_line_at(jit, found, last);
    ws_buf name = {0};
    ws_demangle(&name, ws_jit_parse_name(ws_str_of(code->name)).function);
    ws_name_without_params(ws_str_of(ws_buf_text(&name)));
    ws_buf_free(&name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ws_jit jit = {.is_dump = size && data[0] == 'D'};
    ws_jit_feed(&jit, (ws_bytes){data, size / 2}, 1);
    ws_jit_feed(&jit, (ws_bytes){data + size / 2, size - size / 2}, 2);
    WS_EACH (code, &jit.codes)
        look_up(&jit, code);
    ws_jit_free(&jit);
    return 0;
}
