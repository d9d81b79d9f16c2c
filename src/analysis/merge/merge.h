/* Makes one recording of many. docs/formats/merged.md has the format. */
#ifndef WS_ANALYSIS_MERGE_MERGE_H
#define WS_ANALYSIS_MERGE_MERGE_H

#include "analysis/analysis.h"

/* The recordings that some operands name, each once. A zeroed one is empty. */
typedef struct ws_inputs {
    ws_text_vec paths;
    ws_interner seen;
} ws_inputs;

/* Adds a file, or each *.wscope file of a directory in order of name. Fails if there is none. */
bool ws_inputs_add(ws_inputs *inputs, const char *path, ws_error *err);
void ws_inputs_free(ws_inputs *inputs);

typedef struct ws_merge_job {
    const ws_inputs *inputs;
    const ws_tool *const *tools;                     /* ends with NULL */
    int fd;                                          /* gets the result */
    void (*progress)(const char *work, double done); /* as in ws_analysis; may be NULL */
} ws_merge_job;

/* It has one input open at a time. Fails if they were recorded by different tools or with options
 * that do not add up. */
bool ws_merge(const ws_merge_job *job, ws_error *err);

/* As ws_analysis_open, but `path` may be a directory, whose recordings are then read as one. */
ws_analysis *ws_open_runs(const char *path, const ws_tool *const *tools,
                          const ws_read_options *options, ws_error *err);

#endif
