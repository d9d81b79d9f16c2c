/* Runs a probe when an exception leaves a function, and then throws the exception on.
 *
 *     ws_catch_all handler = ws_catch_all_open(e, &survey, probe);
 *     ... code that leaves the function's results on the stack ...
 *     ws_catch_all_handle(e, handler);
 *     ... the probe ...
 *     ws_catch_all_close(e, handler); */
#ifndef WS_PROBES_KIT_CATCH_ALL_H
#define WS_PROBES_KIT_CATCH_ALL_H

#include "probes/kit/survey.h"
#include "probes/probe.h"

typedef struct ws_catch_all {
    bool legacy;
    ws_label returned;
} ws_catch_all;

ws_catch_all ws_catch_all_open(ws_emitter *e, const ws_code_survey *survey, const ws_probe *probe);
void ws_catch_all_handle(ws_emitter *e, ws_catch_all handler);
void ws_catch_all_close(ws_emitter *e, ws_catch_all handler);

#endif
