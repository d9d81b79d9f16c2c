/* The state that the parts of the trace pass share. format/trace.h describes what they log.
 *
 * A foreign memory or global gets a *mirror*, which holds what the decoder will believe. Stores go
 * to both, and a load that finds them different logs the news. So a load costs a comparison, and
 * no log space unless someone else has written there. */
#ifndef WS_PROBES_TRACE_TRACER_H
#define WS_PROBES_TRACE_TRACER_H

#include "format/trace.h"
#include "plans/trace.h"
#include "probes/kit/catch_all.h"
#include "probes/link.h"

/* The run-time's functions, in guest/trace/log.c. */
typedef struct ws_trace_runtime {
    uint32_t open, put, commit, value, begin, enter, resume, image, host_write, stale, source;
    uint32_t hash_global, hash_memory, end;
    uint32_t clock, level; /* addresses in the probe memory */
} ws_trace_runtime;

/* What a try_table's clause for one tag needs. */
typedef struct ws_trace_tag {
    ws_block_type payload, payload_and_ref;
    uint32_t caught; /* (payload..., level, site, clause) -> payload */
} ws_trace_tag;

typedef struct ws_tracer {
    ws_probe *probe;
    const ws_module *module;
    ws_rewriter *rw;
    ws_trace_plan plan;
    ws_trace_runtime rt;
    ws_code_survey code;

    uint32_t *images;              /* for each memory: its mirror, or itself */
    uint32_t *global_mirrors;      /* for each global; WS_NONE if it has none */
    uint32_t sizes;                /* () -> (): logs and mirrors growth; WS_NONE without mirrors */
    uint32_t *returned;            /* for each function type: (results..., level) -> results */
    uint32_t *unwrapped;           /* for each import: what its wrapper calls */
    ws_trace_tag *tags;            /* one more than the module has: the last is for catch_all */
    uint32_t nan32, nan64, nan128; /* (value, site) -> value */
} ws_tracer;

/* values.c */

/* Calls `sink`, of type (i64) -> (), with each word of the value in a local. A reference is 0 if it
 * is null, and 1 otherwise. */
void ws_trace_emit_words(ws_emitter *e, uint32_t local, ws_type type, uint32_t sink);
/* Moves operands into scratch locals, from slot 0 up, and back. */
void ws_trace_emit_park(ws_emitter *e, ws_types types);
void ws_trace_emit_unpark(ws_emitter *e, ws_types types);
/* Replaces two numbers or vectors with whether their bits differ. */
void ws_trace_emit_differ(ws_emitter *e, ws_type type);
/* Pads a function that many slow paths call, so that no engine copies it into each. */
void ws_trace_emit_no_inlining(ws_emitter *e);
void ws_trace_emit_level(const ws_tracer *t, ws_emitter *e);

/* mirror.c */

void ws_trace_add_mirrors(ws_tracer *t);
/* A ws_link_resolver, for the run-time's view of the memories. */
uint32_t ws_trace_resolve(void *tracer, ws_probe *probe, ws_str name, uint32_t type);
void ws_trace_add_sizes(ws_tracer *t);
void ws_trace_emit_sizes(const ws_tracer *t, ws_emitter *e);
/* Gives the mirrors what instantiation put in the originals. */
void ws_trace_emit_mirror_start(const ws_tracer *t, ws_emitter *e);
/* Emits an instruction that touches something with a mirror. False if this one does not. */
bool ws_trace_emit_mirrored(const ws_tracer *t, ws_emitter *e, const ws_body *body,
                            const ws_insn *insn);

/* boundary.c: wrappers for entries and imports, and the helpers that bodies call. */
void ws_trace_add_boundary(ws_tracer *t);

/* bodies.c: a ws_body_rewriter. */
bool ws_trace_rewrite(void *tracer, ws_emitter *e, const ws_body *body, size_t worker,
                      ws_error *err);

#endif
