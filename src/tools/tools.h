/* The table of tools. docs/architecture.md shows how to add one. */
#ifndef WS_TOOLS_TOOLS_H
#define WS_TOOLS_TOOLS_H

#include "base/tool.h"

/* Ends with NULL. */
extern const ws_tool *const ws_tools[];

#endif
