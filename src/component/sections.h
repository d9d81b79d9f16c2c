/* The outer structure of a component's file, for the files of this folder. */
#ifndef WS_COMPONENT_SECTIONS_H
#define WS_COMPONENT_SECTIONS_H

#include "base/cursor.h"

typedef enum ws_component_section {
    WS_IN_CUSTOM,
    WS_IN_MODULE,
    WS_IN_CORE_INSTANCES,
    WS_IN_CORE_TYPES,
    WS_IN_COMPONENT,
    WS_IN_INSTANCES,
    WS_IN_ALIASES,
    WS_IN_TYPES,
    WS_IN_CANONS,
    WS_IN_START,
    WS_IN_IMPORTS,
    WS_IN_EXPORTS,
    WS_IN_VALUES,
} ws_component_section;

enum { WS_PREAMBLE_SIZE = 8, WS_MAX_NESTING = 100 };

/* Reads the next section's header, and steps over its contents. False at the end or on an error. */
static inline bool ws_next_section(ws_cursor *in, uint8_t *id, ws_cursor *contents)
{
    if (!ws_cursor_left(in))
        return false;
    *id = ws_cursor_u8(in);
    ws_bytes bytes = ws_cursor_sized(in);
    *contents = ws_cursor_of(bytes, ws_cursor_offset(in) - bytes.len);
    return !in->error;
}

/* Passes the failure of a section's cursor on to the cursor around it. */
static inline void ws_leave_section(ws_cursor *in, const ws_cursor *contents)
{
    if (contents->error && !in->error) {
        ws_cursor_fail(in, contents->error);
        in->error_at = contents->error_at;
    }
}

#endif
