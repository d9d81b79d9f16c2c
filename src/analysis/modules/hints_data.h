/* A module's static data as its code sees it, and the text that can be recognised there. */
#ifndef WS_ANALYSIS_MODULES_HINTS_DATA_H
#define WS_ANALYSIS_MODULES_HINTS_DATA_H

#include "wasm/body.h"

typedef struct ws_static_data {
    uint8_t *bytes;       /* from `begin` to `end`, or NULL */
    uint64_t begin, end;  /* addresses */
    uint32_t base;        /* the global that they count from (__memory_base), or WS_NONE */
    bool counted_strings; /* as in ws_toolchain */
} ws_static_data;

void ws_static_data_load(ws_static_data *data, const ws_module *module, bool counted_strings);
void ws_static_data_free(ws_static_data *data);

/* Whether the instruction at `position` is a constant that is used as an address in the data. */
bool ws_static_address(const ws_static_data *data, const ws_body *body, size_t position);
/* Replaces `text` with the string that such a constant stands for, if it does. */
bool ws_static_string(const ws_static_data *data, const ws_body *body, size_t position,
                      ws_buf *text);

#endif
