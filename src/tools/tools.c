#include "tools/tools.h"

#define WS_TOOL(name) extern const ws_tool ws_tool_##name;
#include "tools/tools.def"
#undef WS_TOOL

const ws_tool *const ws_tools[] = {
#define WS_TOOL(name) &ws_tool_##name,
#include "tools/tools.def"
#undef WS_TOOL
    NULL,
};
