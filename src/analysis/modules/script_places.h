/* Where source maps put the places in a page's scripts: the PLAC chunks of a recording. */
#ifndef WS_ANALYSIS_MODULES_SCRIPT_PLACES_H
#define WS_ANALYSIS_MODULES_SCRIPT_PLACES_H

#include "recording/recording.h"
#include "symbols/source.h"

/* A zeroed one has not been read yet. */
typedef struct ws_script_places {
    bool read;
    ws_interner keys;
    WS_VEC(ws_source_line) sources; /* for each key */
    ws_arena arena;
} ws_script_places;

/* Gives `place` itself if the recording has no source for it. */
ws_source_line ws_script_source(ws_script_places *places, ws_recording *recording,
                                ws_source_line place);
void ws_script_places_free(ws_script_places *places);

#endif
