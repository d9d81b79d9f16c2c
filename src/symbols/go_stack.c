#include "symbols/go_stack.h"

#include <string.h>

uint64_t ws_go_load(ws_go_memory memory, uint64_t address)
{
    uint64_t value = 0, at = address - memory.address;
    if (at < memory.bytes.len && sizeof value <= memory.bytes.len - at)
        memcpy(&value, memory.bytes.data + at, sizeof value);
    return value;
}

ws_go_walk ws_go_callers(ws_symbols *symbols, ws_go_memory memory, uint64_t slot, size_t most,
                         ws_go_calls *callers)
{
    const ws_go_table *go = ws_symbols_go(symbols);
    for (callers->len = 0; callers->len < most && slot < memory.address + memory.bytes.len;) {
        uint64_t address = ws_go_load(memory, slot);
        uint32_t func = ws_go_func_at(go, address);
        ws_go_role role = ws_go_role_of(go, func);
        if (role == WS_GO_BOTTOM)
            return WS_GO_WHOLE;
        uint32_t offset = func == WS_NONE ? WS_NONE
                                          : ws_go_call_before(ws_symbols_go_code(symbols, func),
                                                              (uint16_t)address);
        if (offset == WS_NONE)
            return WS_GO_BROKEN;
        WS_PUSH(callers, (ws_go_call){func, offset});
        if (role == WS_GO_EXPORT)
            return WS_GO_WHOLE;
        slot += WS_GO_WORD + ws_go_frame_size(go, func);
    }
    return WS_GO_CUT;
}
