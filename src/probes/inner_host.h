/* Where a module cannot import the services of wasm/layout.h, it defines them itself, and its probe
 * memory too. An inner host writes that code. */
#ifndef WS_PROBES_INNER_HOST_H
#define WS_PROBES_INNER_HOST_H

#include "probes/probe.h"

/* Each function is given the same `size` bytes, which start as zeros. All but `end` may be NULL. */
typedef struct ws_inner_host {
    size_t size;
    /* Before the probe memory is added. */
    bool (*open)(void *host, ws_probe *probe, ws_error *err);
    /* Before the pass. */
    bool (*begin)(void *host, ws_probe *probe, ws_error *err);
    /* After the pass, once the probe memory's size and probe->finish are settled. It writes the
     * body of each service that was asked for. */
    void (*end)(void *host, ws_probe *probe);
    void (*free)(void *host);
} ws_inner_host;

/* For a host that gives its one instance the end of the probe memory as its block. Returns the
 * directory's address, or 0 if there is no probe memory. */
uint32_t ws_place_directory(ws_probe *probe);

/* Calls `write` to fill in each service that was asked for. */
void ws_write_services(ws_probe *probe,
                       void (*write)(void *host, ws_emitter *e, ws_service service), void *host);

#endif
