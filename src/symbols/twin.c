#include "symbols/twin.h"

#include <string.h>

/* False if either body is invalid. */
static bool look_at(ws_twin *twin, uint32_t func)
{
    if (twin->func == func)
        return true;
    ws_bytes ours = ws_module_span(twin->of, twin->of->funcs.items[func].body);
    ws_bytes theirs = ws_module_span(twin->module, twin->module->funcs.items[func].body);
    ws_error ignored;
    twin->same_bytes = ours.len == theirs.len && !memcmp(ours.data, theirs.data, ours.len);
    bool ok = twin->same_bytes || (ws_body_read(&twin->ours, twin->of, func, &ignored) &&
                                   ws_body_read(&twin->theirs, twin->module, func, &ignored));
    twin->func = ok ? func : WS_NONE;
    return ok;
}

static bool same_instructions(const ws_body *ours, const ws_body *theirs)
{
    ws_buf a = {0}, b = {0};
    WS_EACH (insn, &ours->insns)
        ws_insn_write(&a, insn, ours->branches.items);
    WS_EACH (insn, &theirs->insns)
        ws_insn_write(&b, insn, theirs->branches.items);
    bool same = a.len == b.len && !memcmp(a.data, b.data, a.len);
    ws_buf_free(&a);
    ws_buf_free(&b);
    return same;
}

static bool compare(ws_twin *twin, ws_error *err)
{
    const ws_module *ours = twin->of, *theirs = twin->module;
    if (ours->funcs.len != theirs->funcs.len)
        return ws_fail(err, "it has %zu functions, and the module has %zu", theirs->funcs.len,
                       ours->funcs.len);
    if (ours->imported[WS_FUNC] != theirs->imported[WS_FUNC])
        return ws_fail(err, "it imports %u functions, and the module imports %u",
                       theirs->imported[WS_FUNC], ours->imported[WS_FUNC]);
    for (uint32_t func = ours->imported[WS_FUNC]; func < ours->funcs.len; func++) {
        if (!look_at(twin, func) ||
            !(twin->same_bytes || same_instructions(&twin->ours, &twin->theirs)))
            return ws_fail(
                err, "the code of function %u differs, so it is the output of another build", func);
    }
    return true;
}

bool ws_twin_open(ws_twin *twin, ws_bytes bytes, const ws_module *of, ws_error *err)
{
    *twin = (ws_twin){.of = of, .module = ws_module_decode(bytes, err), .func = WS_NONE};
    bool ok = twin->module && compare(twin, err);
    if (!ok)
        ws_twin_close(twin);
    return ok;
}

void ws_twin_close(ws_twin *twin)
{
    ws_body_free(&twin->ours);
    ws_body_free(&twin->theirs);
    ws_module_free(twin->module);
    *twin = (ws_twin){0};
}

uint32_t ws_twin_offset(ws_twin *twin, uint32_t offset)
{
    uint32_t func = ws_module_func_at(twin->of, offset);
    if (func == WS_NONE || !look_at(twin, func))
        return WS_NONE;
    uint32_t start = twin->module->funcs.items[func].body.offset;
    if (twin->same_bytes)
        return start + (offset - twin->of->funcs.items[func].body.offset);
    uint32_t position = ws_body_find(&twin->ours, offset);
    return position == WS_NONE ? start : twin->theirs.insns.items[position].offset;
}
