/* A selection's stacks as one tree of source frames, which the trees and most exports start from.
 */
#ifndef WS_ANALYSIS_DERIVED_CONTEXTS_H
#define WS_ANALYSIS_DERIVED_CONTEXTS_H

#include "analysis/model/selection.h"

/* Its index is greater than its parent's. */
typedef struct ws_context {
    uint32_t parent; /* or WS_NONE */
    ws_frame frame;
    uint64_t self, total;
} ws_context;

typedef struct ws_contexts {
    WS_VEC(ws_context) nodes;
    ws_u32_vec of_stack; /* WS_NONE for a stack with no weight at or under it */
} ws_contexts;

typedef enum ws_context_flag {
    WS_CONTEXT_LINES = 1 << 0,      /* keep apart the lines of one function */
    WS_CONTEXT_FROM_FOCUS = 1 << 1, /* start each stack at its outermost frame in focus */
    WS_CONTEXT_OF_STACK = 1 << 2,   /* `of_stack` is needed, even if it costs detail */
} ws_context_flag;

/* Inlined frames are included, unless the settings have --no-inline. */
ws_contexts ws_contexts_of(const ws_selection *selection, unsigned flags);
void ws_contexts_free(ws_contexts *contexts);

/* Formats that spell out each stack would grow with the square of a deep recursion. */
enum { WS_MAX_EXPORTED_DEPTH = 2048 };
/* Whether a stack that already has `depth` frames may have one more. If not, it warns. */
bool ws_may_export_depth(const ws_selection *selection, size_t depth);
/* Replaces `path` with the functions from `node` outwards. */
void ws_context_path(const ws_selection *selection, const ws_contexts *contexts, uint32_t node,
                     ws_u32_vec *path);

#endif
