#include "wasm/opcode.h"

enum {
    FREE = WS_FLAG_FREE,
    OPENS = WS_FLAG_OPENS,
    BRANCHES = WS_FLAG_BRANCHES,
    STOPS = WS_FLAG_STOPS,
    CALLS = WS_FLAG_CALLS,
    TRAPS = WS_FLAG_TRAPS,
    BULK = WS_FLAG_BULK,
};

const ws_op_info ws_ops[WS_OP_COUNT] = {
#define WS_OP(id, text, prefix, code, imm, signature, access, bytes, flags, feature)    \
    {text,  signature,           code, prefix, WS_IMM_##imm, WS_ACCESS_##access, bytes, \
     flags, WS_FEATURE_##feature},
#include "wasm/opcodes.def"
#undef WS_OP
};

const uint16_t ws_op_codes[WS_OP_PAGES][WS_OP_CODES] = {
#define WS_OP(id, text, prefix, code, ...) \
    [(prefix) ? (prefix) - WS_OP_PREFIX_BASE : 0][code] = WS_OP_##id + 1,
#include "wasm/opcodes.def"
#undef WS_OP
};
