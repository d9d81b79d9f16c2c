/* The tables that one writer's sample chunks add up to. Every index in them has been checked. */
#ifndef WS_ANALYSIS_SAMPLES_TABLES_H
#define WS_ANALYSIS_SAMPLES_TABLES_H

#include "analysis/model/profile.h"
#include "recording/samples.h"

typedef struct ws_named_place {
    ws_place place;
    uint64_t start;                    /* of its function */
    uint32_t first_frame, frame_count; /* 0 frames if it has no name */
} ws_named_place;

typedef struct ws_table_stack {
    uint32_t parent, place;
} ws_table_stack;

typedef struct ws_table_sample {
    uint64_t time, weight;
    uint32_t thread; /* in ws_recording.threads */
    uint32_t stack;
} ws_table_sample;

typedef struct ws_table_code {
    uint64_t start, size;
    const char *name;
    uint32_t image;
    uint32_t module; /* in ws_recording.modules, once matched; or WS_NONE */
} ws_table_code;

typedef struct ws_sample_tables {
    WS_VEC(ws_image) images;
    WS_VEC(ws_named_place) places;
    ws_source_frames frames;
    WS_VEC(ws_table_stack) stacks;
    WS_VEC(ws_table_sample) samples;
    WS_VEC(ws_table_code) codes;

    /* Private. */
    ws_interner texts;
    uint64_t next_chunk, last_time;
    bool stopped;
} ws_sample_tables;

/* Adds the writer's next chunk. After damage the tables stay as they are, and the recording has a
 * warning. */
void ws_sample_tables_read(ws_sample_tables *tables, ws_recording *recording, uint32_t chunk);
void ws_sample_tables_free(ws_sample_tables *tables);

#endif
