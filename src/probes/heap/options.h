/* The passes of `heap` and `check`, and their options. */
#ifndef WS_PROBES_HEAP_OPTIONS_H
#define WS_PROBES_HEAP_OPTIONS_H

#include "probes/probe.h"

typedef struct ws_heap_options {
    ws_text_vec allocators;
    ws_number js_stacks;
    const char *events;
    ws_number event_limit; /* what that says; WS_ALL_EVENTS for "all" */

    /* The rest are those of `check`. */
    bool deep, halt, gen_suppressions, allow_unchecked;
    ws_choice leaks; /* a ws_leak_mode */
    ws_number quarantine, red_zone;
    ws_text_vec suppressions; /* files */
    ws_str rules;             /* their contents, one rule a line */
    uint32_t suppressed;      /* a bit for each kind of finding that some rule names */
} ws_heap_options;

extern const ws_pass ws_heap_pass, ws_check_pass;

#endif
