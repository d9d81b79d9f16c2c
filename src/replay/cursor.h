/* What a ws_trace is made of. Private to this folder. */
#ifndef WS_REPLAY_CURSOR_H
#define WS_REPLAY_CURSOR_H

#include "replay/index.h"

/* The start of something that lasts as long as a trace is open. */
typedef struct ws_trace_extra {
    void (*close)(struct ws_trace_extra *extra);
} ws_trace_extra;

struct ws_trace {
    ws_machine m;
    ws_trace_source source;
    ws_index *index; /* NULL until a move is far enough to need it */
    ws_row row;
    uint32_t position;      /* of its instruction, in the body */
    ws_str *global_names;   /* read on first use */
    ws_trace_extra *blocks; /* for blocks.c; made on first use */
};

/* Whether it is worth looking in the cache. */
bool ws_trace_may_be_long(const ws_trace *trace);
/* The path, to free(), of this trace's file of some kind in the cache. NULL if there is no cache.
 */
char *ws_trace_cache_path(const ws_trace *trace, const char *kind);
/* Runs every step up to `until`, leaving checkpoints. False if it stopped short for the watch. */
bool ws_trace_run(ws_trace *trace, uint64_t until);

#endif
