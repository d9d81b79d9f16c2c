/* Turns the profiles of V8's own sampler into a recording's samples. */
#ifndef WS_RUN_HOSTS_BROWSER_SAMPLES_H
#define WS_RUN_HOSTS_BROWSER_SAMPLES_H

#include "recording/samples.h"
#include "run/hosts/browser/devtools.h"

/* A zeroed one is empty. */
typedef struct ws_page_samples {
    ws_sample_log log;
    ws_interner frames, scripts;
    ws_u32_vec places, images; /* by the numbers that those give */
    ws_map reached;            /* by isolate: the time of its latest sample */
} ws_page_samples;

/* `origin` names this log. `browser` is the process whose program is sampled. */
void ws_page_samples_begin(ws_page_samples *samples, ws_origin origin, uint32_t browser);
/* `profile` is the protocol's Profile. Profiles overlap, and pages may share a thread, so only the
 * samples that are new for `isolate` are taken. */
void ws_page_samples_add(ws_page_samples *samples, ws_origin origin, uint64_t isolate,
                         const json_t *profile);
void ws_page_samples_free(ws_page_samples *samples);

#endif
