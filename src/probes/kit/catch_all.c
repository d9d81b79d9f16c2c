#include "probes/kit/catch_all.h"

ws_catch_all ws_catch_all_open(ws_emitter *e, const ws_code_survey *survey, const ws_probe *probe)
{
    /* V8 refuses a module that mixes the two forms of exceptions. Wasmtime has only the new one,
     * and more JavaScript engines have the legacy one. */
    bool legacy =
        !ws_code_uses(survey, WS_FEATURE_EXNREF) &&
        (ws_code_uses(survey, WS_FEATURE_LEGACY_EH) || probe->request->host == WS_HOST_JS);
    ws_block_type results = ws_emit_result_type(e);
    ws_catch_all handler = {legacy, ws_emit_block(e, legacy ? WS_OP_TRY : WS_OP_BLOCK, results)};
    if (!legacy) {
        ws_emit_block(e, WS_OP_BLOCK, ws_ref_type(WS_HEAP_EXN, true));
        ws_emit_insn(e, &(ws_insn){.op = WS_OP_TRY_TABLE, .value = results, .index = 1},
                     &(ws_branch){.kind = WS_CATCH_ALL_REF});
    }
    return handler;
}

void ws_catch_all_handle(ws_emitter *e, ws_catch_all handler)
{
    if (handler.legacy) {
        ws_emit(e, WS_OP_CATCH_ALL);
        return;
    }
    ws_emit(e, WS_OP_END);
    ws_emit_br(e, WS_OP_BR, handler.returned);
    ws_emit(e, WS_OP_END);
}

void ws_catch_all_close(ws_emitter *e, ws_catch_all handler)
{
    if (handler.legacy)
        ws_emit_index(e, WS_OP_RETHROW, 0);
    else
        ws_emit(e, WS_OP_THROW_REF);
    ws_emit(e, WS_OP_END);
}
