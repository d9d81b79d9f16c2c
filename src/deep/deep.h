/* `check --deep`: replays a trace with a shadow for every value, and writes down the faults.
 * docs/deep-internals.md explains the rules. */
#ifndef WS_DEEP_DEEP_H
#define WS_DEEP_DEEP_H

#include "plans/heap.h"
#include "recognize/recognition.h"
#include "recording/writer.h"
#include "replay/trace.h"

typedef struct ws_deep_request {
    ws_trace_source source;
    const ws_recognition *found; /* of the instance's module, which has a memory */
    ws_leak_mode leaks;
    ws_str rules;      /* of suppression, to keep with the results */
    uint32_t halts;    /* 1 << kind, for each that ends the analysis */
    ws_writer *writer; /* of the same recording */
} ws_deep_request;

/* Checks one instance, and appends the regions of plans/deep.h. A trace that cannot be followed to
 * its end gives a warning, and results for the part before that. */
bool ws_deep_check(const ws_deep_request *request, ws_error *err);

#endif
