/* For passes that follow a function of Go's from where it is suspended to where it resumes. */
#ifndef WS_PROBES_KIT_GOROUTINES_H
#define WS_PROBES_KIT_GOROUTINES_H

#include "probes/probe.h"

/* NULL unless the module was built by Go. Any thread may ask it for roles and frame sizes. */
ws_go_table *ws_probe_go(const ws_probe *probe);
/* WS_GO_FOREIGN in any other module. */
ws_go_role ws_probe_go_role(const ws_probe *probe, uint32_t func);

/* These push an i32: the running goroutine, and the bytes that are in use on its stack. */
void ws_emit_goroutine(ws_emitter *e);
void ws_emit_go_depth(ws_emitter *e);

/* Locals that tell one call from all others that are under way, also once it has resumed. */
typedef struct ws_go_place {
    uint32_t goroutine;
    uint32_t
        depth; /* when the call began; it counts from the top, since stacks move as they grow */
} ws_go_place;

/* Sets them, at the start of a function that follows Go's convention. */
ws_go_place ws_emit_go_place(ws_emitter *e, const ws_go_table *go, uint32_t func);

#endif
