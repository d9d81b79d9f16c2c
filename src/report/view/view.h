/* `wasmscope view`: a recording, or two to compare, as one self-contained page. */
#ifndef WS_REPORT_VIEW_VIEW_H
#define WS_REPORT_VIEW_VIEW_H

#include "report/report.h"

/* A zeroed one is empty. Its strings last as long as the analysis. */
typedef struct ws_page {
    ws_buf html;
    ws_text_vec sources; /* the source files that went in */
    size_t missing_sources;
    ws_text_vec notes; /* what was left out to keep the page small; the page says so too */
} ws_page;

/* `before` is the recording to compare with, or NULL. The options are in analysis->options. */
ws_verdict ws_view_write(ws_analysis *analysis, ws_analysis *before, ws_page *page, ws_error *err);
void ws_page_free(ws_page *page);

#endif
