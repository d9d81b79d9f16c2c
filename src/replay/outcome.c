/* How a decoding ends, and how a step traps. */
#include <stdio.h>

#include "replay/scripting.h"

const char ws_trap_unexplained[] = "trap";

void ws_machine_finish(ws_machine *m, ws_trace_ending ending)
{
    if (m->phase == WS_OVER)
        return;
    ws_step_tree_charge(m);
    m->phase = WS_OVER;
    m->ending = ending;
}

void ws_machine_fail(ws_machine *m, const char *format, ...)
{
    if (m->phase == WS_OVER)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(m->failure.message, sizeof m->failure.message, format, args);
    va_end(args);
    ws_machine_finish(m, WS_TRACE_FAILED);
}

void ws_machine_diverge(ws_machine *m, const char *what)
{
    ws_machine_fail(m, "the code and the log disagree at byte %llu of the log: %s",
                    (unsigned long long)m->log.place.position, what);
}

void ws_machine_trap(ws_machine *m, const char *why)
{
    if (m->phase == WS_OVER)
        return;
    ws_script_trap(m->scripting);
    m->trap = why;
    m->trap_step = m->r.step;
    m->phase = WS_UNWINDING;
}
