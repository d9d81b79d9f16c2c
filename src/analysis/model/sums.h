/* The sum of many runs' profiles, and its form in a recording: docs/formats/merged.md. Times,
 * threads and instances are not kept. */
#ifndef WS_ANALYSIS_MODEL_SUMS_H
#define WS_ANALYSIS_MODEL_SUMS_H

#include "analysis/model/profile.h"

enum { WS_CHUNK_SUMS = WS_FOURCC('S', 'U', 'M', 'S') };

/* A zeroed one is empty. */
typedef struct ws_sums {
    ws_profile total; /* its functions' `module` counts in `modules` */
    ws_map modules;   /* by id */
} ws_sums;

/* Fails if the profile measures something else than the earlier ones. */
bool ws_sums_add(ws_sums *sums, ws_profile *profile, const ws_recording *from, ws_error *err);
void ws_sums_write(ws_sums *sums, ws_buf *out);
void ws_sums_free(ws_sums *sums);

/* Adds what ws_sums_write gave to the profile of the recording that holds it. */
bool ws_sums_read(ws_profile *profile, const ws_recording *recording, ws_bytes bytes,
                  ws_error *err);

#endif
