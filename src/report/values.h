/* WebAssembly values, as text and as JSON. */
#ifndef WS_REPORT_VALUES_H
#define WS_REPORT_VALUES_H

#include "base/json.h"
#include "wasm/value.h"

/* Integers are signed decimals, a vector is one hexadecimal number, and a reference is null,
 * func[N], i31:N, ref or unknown. */
void ws_put_value(ws_buf *out, ws_value value);
void ws_put_values(ws_buf *out, const ws_values *values, const char *separator);
/* Bytes between quotes, escaped as in C, with "..." after them if they were cut. */
void ws_put_quoted(ws_buf *out, ws_str text, bool cut);
/* A JSON number or null where that is exact, and otherwise the text. */
void ws_json_value(ws_json *json, const char *key, ws_value value);
void ws_json_values(ws_json *json, const char *key, const ws_values *values);
void ws_json_type(ws_json *json, const char *key, ws_type type);
/* Two digits a byte, in the order of memory. */
void ws_json_hex(ws_json *json, const char *key, ws_bytes bytes);

#endif
