/* Base64 with the standard alphabet. */
#ifndef WS_BASE_BASE64_H
#define WS_BASE_BASE64_H

#include "base/buf.h"

void ws_put_base64(ws_buf *out, ws_bytes bytes);
/* Skips padding, and any other character that is no digit. */
void ws_put_from_base64(ws_buf *out, ws_str text);

#endif
