/* V8 tells a wasm function's name and index, or its offset, but never its module. These work that
 * out from the modules that were recorded. */
#ifndef WS_ANALYSIS_SAMPLES_V8_H
#define WS_ANALYSIS_SAMPLES_V8_H

#include "analysis/analysis.h"
#include "analysis/samples/tables.h"

/* Sorts the tables' codes, and sets the module of each where one fits. */
void ws_match_v8_code(ws_analysis *analysis, ws_sample_tables *tables);
/* After that: the module of the code that starts at `start` under that name, or WS_NONE. */
uint32_t ws_v8_code_module(const ws_sample_tables *tables, uint32_t image, uint64_t start,
                           const char *name);

/* The module that has a function starting at every place in an image, or WS_NONE. */
uint32_t ws_match_v8_image(ws_analysis *analysis, const ws_sample_tables *tables, uint32_t image);

#endif
