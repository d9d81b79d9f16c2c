/* Puts the sources under viewer/ and a payload together into one HTML file. */
#ifndef WS_REPORT_VIEW_PAGE_H
#define WS_REPORT_VIEW_PAGE_H

#include "base/buf.h"

/* `data` is base64, so nothing from a recording is ever parsed as markup. */
void ws_page_assemble(ws_bytes data, ws_buf *out);

#endif
