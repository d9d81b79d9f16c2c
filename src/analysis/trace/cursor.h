/* What a ws_trace is made of. Private to this folder. */
#ifndef WS_ANALYSIS_TRACE_CURSOR_H
#define WS_ANALYSIS_TRACE_CURSOR_H

#include "analysis/trace/index.h"

struct ws_trace {
    ws_machine m;
    ws_analysis *analysis;
    const ws_loaded_module *loaded;
    uint32_t instance;
    ws_index *index; /* NULL until a move is far enough to need it */
    ws_row row;
    ws_str *global_names; /* read on first use */
};

/* Runs every step up to `until`, leaving checkpoints. False if it stopped short for the watch. */
bool ws_trace_run(ws_trace *trace, uint64_t until);

#endif
