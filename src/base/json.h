/* Writes compact JSON into a buffer, as it goes. (jansson reads it.)
 *
 * Each call takes the member's key, or NULL inside an array and at the top. The owner of the buffer
 * may drain it between any two calls. */
#ifndef WS_BASE_JSON_H
#define WS_BASE_JSON_H

#include "base/buf.h"

typedef struct ws_json {
    ws_buf *out;
    bool comma; /* whether the next value needs one before it */
} ws_json;

void ws_json_object(ws_json *json, const char *key);
void ws_json_object_end(ws_json *json);
void ws_json_array(ws_json *json, const char *key);
void ws_json_array_end(ws_json *json);
/* Ends a top-level value with a newline, as JSON Lines does. */
void ws_json_newline(ws_json *json);

/* Broken UTF-8 becomes U+FFFD. Control characters and `<` are escaped, so the output is safe on a
 * terminal and inside a <script> element. */
void ws_json_str(ws_json *json, const char *key, ws_str value);
/* NULL gives null. */
void ws_json_text(ws_json *json, const char *key, const char *value);
void ws_json_u64(ws_json *json, const char *key, uint64_t value);
void ws_json_i64(ws_json *json, const char *key, int64_t value);
/* A number, or a string of digits where a double would round it. */
void ws_json_exact(ws_json *json, const char *key, int64_t value);
/* The fewest digits that read back the same. NaN and the infinities give null. */
void ws_json_double(ws_json *json, const char *key, double value);
void ws_json_bool(ws_json *json, const char *key, bool value);
/* `value` is JSON already. */
void ws_json_raw(ws_json *json, const char *key, const char *value);

#endif
