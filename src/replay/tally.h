/* All that a profile needs of one instance's run, as bytes. Making it decodes the whole trace, so
 * that of a long one is kept in the cache.
 *
 * It is a run of ULEB numbers: a ws_tally_kind, then that kind's fields. */
#ifndef WS_REPLAY_TALLY_H
#define WS_REPLAY_TALLY_H

#include "replay/cursor.h"

typedef enum ws_tally_kind {
    WS_TALLY_RUN,      /* steps, entries, ws_trace_ending, 1 if confirmed plus 2 if trapped */
    WS_TALLY_FUNCTION, /* index, calls; the next two kinds belong to it */
    WS_TALLY_INSN,     /* offset, prefix, code, count */
    WS_TALLY_ARM,      /* offset, arm, count */
    WS_TALLY_EDGE,     /* offset, callee, count */
    WS_TALLY_CONTEXT,  /* parent, function or WS_NONE, steps; they are numbered from 1 */
    WS_TALLY_OVERFLOW, /* there were more contexts than were kept */
    WS_TALLY_FOLDED,   /* some recursion was deeper than WS_CONTEXT_DEPTH */
} ws_tally_kind;

enum { WS_TALLY_FIELDS = 4 }; /* every kind has this many, the unused ones 0 */

/* The trace must be before step 0, and is good only for ws_trace_warn afterwards. */
void ws_trace_tally(ws_trace *trace, ws_buf *out);

#endif
