/* The instructions of a traced module that a line of source stands for. */
#ifndef WS_ANALYSIS_TRACE_LINES_H
#define WS_ANALYSIS_TRACE_LINES_H

#include "replay/trace.h"

typedef struct ws_line_site {
    uint32_t offset, line;
    bool begins; /* the line before it in the code is another, and it is past the prologue */
} ws_line_site;

typedef WS_VEC(ws_line_site) ws_line_sites;

/* Whether either path is the other, or its last parts. */
bool ws_paths_agree(const char *a, const char *b);
/* Splits "file.c:42". False for any other text. */
bool ws_split_file_line(const char *text, ws_str *file, uint32_t *line);

/* Every instruction from the files that `accepts` chooses, in order. Release with WS_FREE. */
typedef bool ws_file_filter(void *context, const char *file);
ws_line_sites ws_sites_of_files(ws_trace *trace, ws_file_filter *accepts, void *context);
/* The first line at or after `line` that has code, or 0. */
uint32_t ws_line_with_code(const ws_line_sites *sites, uint32_t line);

/* The first step of a function after its prologue, where its parameters can be read. */
typedef struct ws_entry_point {
    uint32_t offset; /* 0 if the function has no steps */
    /* If a loop comes back there, the steps of the call up to its first time, with that; else 0. */
    uint32_t steps;
} ws_entry_point;

ws_entry_point ws_after_prologue(ws_symbols *symbols, const ws_body *body);

#endif
