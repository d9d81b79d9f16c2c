/* The parts that a page's data is put together from. Private to this folder. */
#ifndef WS_REPORT_VIEW_PARTS_H
#define WS_REPORT_VIEW_PARTS_H

#include "report/view/payload.h"
#include "report/view/view.h"

/* One recording on its way into a page. */
typedef struct ws_view {
    ws_analysis *analysis;
    ws_profile *profile;
    ws_selection selection; /* by the first metric; the page gets the other samples too */
    ws_payload *payload;
    ws_json *json;
    ws_page *page;
    ws_interner sites;   /* each is the bytes of an array of ws_frame, innermost first */
    ws_map shown_files;  /* from a file of the profile to the module that named it, or WS_NONE */
    ws_u32_vec featured; /* functions whose code must go in, whatever their weight */
} ws_view;

/* The number of the site that these frames make. The page gets their files. */
uint32_t ws_view_site(ws_view *view, const ws_frame *frames, size_t count);
uint32_t ws_view_site_at(ws_view *view, uint32_t function, uint64_t address);
/* Asks for a file's source. `module` may be WS_NONE. */
void ws_view_show_file(ws_view *view, uint32_t file, uint32_t module);
/* Adds a stack's number, which may be WS_NONE, and features its innermost functions. */
void ws_view_stack(ws_view *view, const char *key, uint32_t stack);
/* Says that something was left out. */
void ws_view_note(ws_view *view, const char *format, ...) WS_PRINTF(2, 3);

/* Nanoseconds since the recording began. */
static inline int64_t ws_view_time(const ws_view *view, uint64_t time)
{
    uint64_t start = view->analysis->recording->start_time;
    return time > start ? (int64_t)WS_MIN(time - start, INT64_MAX) : 0;
}

/* Each adds members to the recording's object. A tool's runs first, then the rest in this order,
 * since each may name functions, sites and files that the later ones list. */
bool ws_view_calls(ws_view *view, ws_error *err);
bool ws_view_heap(ws_view *view, ws_error *err);
bool ws_view_check(ws_view *view, ws_error *err);
bool ws_view_trace(ws_view *view, ws_error *err);
void ws_view_samples(ws_view *view);
void ws_view_code(ws_view *view);
bool ws_view_coverage(ws_view *view, ws_error *err);
void ws_view_names(ws_view *view);
bool ws_view_sources(ws_view *view, ws_error *err);

#endif
