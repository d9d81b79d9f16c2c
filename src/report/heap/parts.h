/* What the reports of `heap` and `check` share. */
#ifndef WS_REPORT_HEAP_PARTS_H
#define WS_REPORT_HEAP_PARTS_H

#include "analysis/heap/heap.h"
#include "report/report.h"

/* The members "heap" and, unless `brief`, "sites", "timeline", "growth" and "marks". */
void ws_json_heap(const ws_report *report, ws_json *json, bool brief);
/* With --module: the allocator's functions, and how each was found. */
void ws_print_entries(const ws_report *report);
/* One line of totals. */
void ws_print_heap_totals(const ws_report *report);

/* sites.c: the stacks with the most of a metric, if any has some. */
void ws_print_heap_sites(const ws_report *report, ws_heap_metric metric, const char *title,
                         size_t rows);
void ws_json_heap_sites(const ws_report *report, ws_json *json, const char *key,
                        ws_heap_metric metric);
/* What was allocated between the marks and is still live, if there are marks. */
void ws_print_between_marks(const ws_report *report, size_t rows);
void ws_json_between_marks(const ws_report *report, ws_json *json, const char *key);

/* handles.c: each of these gives nothing unless a component had resource handles. */
void ws_print_handles(const ws_report *report, size_t rows);
void ws_json_handles(const ws_report *report, ws_json *json);
/* The blocks that only JavaScript can still reach, if there are any; and the member "held_sites".
 */
void ws_print_held(const ws_report *report, size_t rows);
void ws_json_held(const ws_report *report, ws_json *json);

/* gc.c: each of these gives nothing unless the heap is AssemblyScript's. */
void ws_print_block_header(ws_out *out, const ws_finding *finding);
void ws_json_block_header(ws_json *json, const ws_finding *finding);
void ws_print_classes(const ws_report *report, size_t rows);
void ws_print_collector(const ws_report *report);
void ws_print_longest_pause(const ws_report *report);
/* The members "classes" and "gc". */
void ws_json_gc(const ws_report *report, ws_json *json);

#endif
