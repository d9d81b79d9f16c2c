/* The host's side of wasm/layout.h, for one instance of an instrumented module in Wasmtime.
 *
 * The order of work: new, resolve each import, instantiate, attach, call the guest, finish, free.
 * All on the store's thread, unless said otherwise. */
#ifndef WS_ENGINE_PROBE_HOST_H
#define WS_ENGINE_PROBE_HOST_H

#include "engine/library.h"
#include "engine/spool.h"
#include "os/reservation.h"
#include "wasm/layout.h"

typedef struct ws_probe_host ws_probe_host;

/* Everything here must outlive the host. */
typedef struct ws_probe_host_options {
    wasm_engine_t *engine;
    wasmtime_context_t *store;
    const ws_layout *layout;
    ws_writer *writer;
    ws_spool *spool; /* takes the streams; with NULL they are written at once */
    ws_origin origin;
    /* With WS_SHARING_GUEST: the host of an instance with the same guest memory, or NULL. */
    const ws_probe_host *sibling;
    /* If the module defines its probe memory, as inside a component: where that will lie. */
    ws_reservation *range;
    /* It records nothing until ws_probe_host_succeed. */
    bool is_successor;
    bool times_code; /* as in ws_engine_options */
} ws_probe_host_options;

/* Creates the memories, and records the instance's start and the layout's warnings. The caller
 * records the module's chunks. NULL on failure. */
ws_probe_host *ws_probe_host_new(const ws_probe_host_options *options, ws_error *err);
void ws_probe_host_free(ws_probe_host *host);

/* The import of that name from WS_HOST_MODULE, which the host keeps. False if there is none. */
bool ws_probe_host_resolve(ws_probe_host *host, ws_str name, wasmtime_extern_t *item);
/* Notes the instance. True if it has a WS_EXPORT_START, which the caller must call next. */
bool ws_probe_host_attach(ws_probe_host *host, const wasmtime_instance_t *instance,
                          wasmtime_func_t *start);
/* The services, for a module that does not import them. The first fails if the stream's buffer lies
 * outside the probe memory. */
bool ws_probe_host_drain(ws_probe_host *host, uint32_t address);
void ws_probe_host_halt(ws_probe_host *host);
uint32_t ws_probe_host_base(const ws_probe_host *host);

/* What ws_probe_host_drain would take. */
ws_bytes ws_probe_host_pending(const ws_probe_host *host, uint32_t address);
/* From now on `successor` records the instance that `host` began, and `host` does nothing. Both
 * must have drained the same bytes. */
void ws_probe_host_succeed(ws_probe_host *successor, ws_probe_host *host);

ws_origin ws_probe_host_origin(const ws_probe_host *host);
/* Whether the module has called `halt`, which unwinds like a trap. */
bool ws_probe_host_halted(const ws_probe_host *host);

/* Whether any thread may read the probe memory, at any time. */
bool ws_probe_host_is_open_to_threads(const ws_probe_host *host);
/* Saves what has changed. If the host is open to threads, any thread may call this. */
void ws_probe_host_save(ws_probe_host *host);
/* Calls the module's WS_EXPORT_FINISH and WS_EXPORT_DUMP, then ws_probe_host_close. */
void ws_probe_host_finish(ws_probe_host *host, ws_ending ending);
/* The last save, without running any of the module's code; threads as for ws_probe_host_save. */
void ws_probe_host_close(ws_probe_host *host);

#endif
