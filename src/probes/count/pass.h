/* The pass of `count`. */
#ifndef WS_PROBES_COUNT_PASS_H
#define WS_PROBES_COUNT_PASS_H

#include "probes/probe.h"

typedef struct ws_count_options {
    bool stacks;
    ws_number js_stacks;
    const char *weights; /* as the user gave it */
    const char *costs;   /* for ws_weights_parse: "fuel", the text of a file, or NULL */
} ws_count_options;

extern const ws_pass ws_count_pass;

#endif
