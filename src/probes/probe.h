/* What every instrumenting tool shares: the probe memory, the host's services, and the way from a
 * module to its instrumented form. wasm/layout.h has the host's side. */
#ifndef WS_PROBES_PROBE_H
#define WS_PROBES_PROBE_H

#include "base/options.h"
#include "component/component.h"
#include "probes/kit/emit.h"
#include "recognize/scratch.h"
#include "repeat/script.h"
#include "symbols/symbols.h"
#include "wasm/layout.h"

/* The probe memory's first page: the directory, then room for the run-time of `--host wasi`. A
 * tool's run-time (src/guest) is linked at WS_PROBE_RUNTIME, and reservations follow it. */
enum { WS_PROBE_HOST_RUNTIME = 0x1000, WS_PROBE_RUNTIME = 0x10000 };

typedef enum ws_host {
    WS_HOST_EMBEDDED, /* our Wasmtime: nothing but WASI touches the guest's memory */
    WS_HOST_JS,
    WS_HOST_WASI,      /* any engine: the module writes its own recording */
    WS_HOST_COMPONENT, /* our Wasmtime, inside a component: see wasm/doorbell.h */
    WS_HOST_EXPORTS,   /* any engine: the host asks the module for pieces of its recording */
} ws_host;

/* Whether the module imports the host's services. Otherwise see inner_host.h. */
static inline bool ws_host_serves_imports(ws_host host)
{
    return host == WS_HOST_EMBEDDED || host == WS_HOST_JS;
}

typedef struct ws_probe ws_probe;

typedef struct ws_pass {
    const char *name;
    /* Whether it can do without a probe memory, given these options. NULL for never. */
    bool (*fits_single_memory)(const void *options);
    /* Adds what it needs, calls ws_rewriter_bodies and writes probe->plan. */
    bool (*run)(ws_probe *probe, ws_error *err);
    /* Whether it is for a component's adapter too, which otherwise runs as it is. */
    bool sees_adapters;
    /* Whether it runs some of the module's code, which takes a while even for a small one. */
    bool tries_code;
} ws_pass;

typedef struct ws_probe_request {
    const ws_pass *pass;
    const void *options;              /* the struct that the pass's header declares */
    ws_symbols *symbols;              /* the module's; not thread-safe */
    const ws_scratch_engine *scratch; /* for trying out the module's allocator; may be NULL */
    bool deterministic;
    const ws_script *script; /* to play in place of the imports, or NULL: see repeat/player.h */
    ws_host host;
    const ws_part *part;   /* for WS_HOST_COMPONENT */
    const char *record_to; /* for WS_HOST_WASI: the recording's path in the guest, or NULL */
    bool appends;          /* for WS_HOST_WASI: an instance adds to the recording that it finds */
    const char *kept_at;   /* for WS_HOST_EXPORTS: the path of the instrumented module */
    bool single_memory;    /* the engine lacks multi-memory */
    bool shared_memory;    /* makes the probe memory shared, so that another thread can save it */

    void *context; /* of the next one */
                   /* For those two hosts: appends the bytes that open the module's recording. */
    void (*write_prelude)(void *context, const ws_probe *probe, ws_buf *out);
} ws_probe_request;

struct ws_probe {
    const ws_probe_request *request;
    const ws_module *module;
    ws_rewriter *rw;
    uint32_t memory; /* the probe memory's index; WS_NONE with single_memory */
    ws_buf plan; /* all that analysis must know of the pass's decisions; goes in the recording */
    ws_layout layout; /* a pass may set sharing, instance_pages, slots and memory.min */

    uint64_t reserved; /* the end of what is in use of the probe memory */
    uint32_t services[4];
    uint32_t base;
    uint32_t shared_grow; /* what stands for memory.grow of the probe memory, or WS_NONE */

    /* A global, or WS_NONE. If the host reports no stack for a trap, a pass that needs one sets
     * this to the offset of each instruction that may trap. */
    uint32_t place;
    uint32_t stack; /* the global that ws_offer_stack was given, or WS_NONE */
    ws_u32_vec on_start, on_finish;
    uint32_t dump, finish; /* functions, or WS_NONE; `finish` is made after the pass */
};

typedef enum ws_service {
    WS_SERVICE_DRAIN,
    WS_SERVICE_NOW,
    WS_SERVICE_PUT,
    WS_SERVICE_HALT,
} ws_service;

/* The function for a host service. Like any import, ask for it before the bodies are rewritten. */
uint32_t ws_probe_service(ws_probe *probe, ws_service service);
/* Sets WS_SHARING_GUEST, and gives the global that holds the instance's base. An import, too. */
uint32_t ws_probe_share(ws_probe *probe, uint32_t instance_pages);
/* Whether other instances may have the same guest memory, so that a pass which keeps state about it
 * must call ws_probe_share. */
static inline bool ws_probe_has_siblings(const ws_probe *probe)
{
    const ws_probe_request *request = probe->request;
    return request->host == WS_HOST_JS || (request->part && request->part->shares_memory);
}
/* Removes an import that the pass will serve: see ws_define_import. */
void ws_probe_serve(ws_probe *probe, uint32_t func);

/* The address of that many zeroed bytes of probe memory, 16-aligned. Link a run-time first.
 * Reserving more than fits makes ws_instrument fail. */
uint32_t ws_probe_reserve(ws_probe *probe, uint64_t bytes);
/* Lists a region, and gives the address of its directory entry. With WS_SHARING_GUEST all three
 * addresses count from the instance's base. A stream starts with end == begin. */
uint32_t ws_probe_region(ws_probe *probe, uint32_t id, ws_region_kind kind, uint32_t begin,
                         uint32_t end);

/* Runs `func`, of type () -> (), before the guest's start function. */
void ws_probe_on_start(ws_probe *probe, uint32_t func);
/* Runs `func`, of type (i32 ws_ending) -> (), before the last save, if the host gets the chance. */
void ws_probe_on_finish(ws_probe *probe, uint32_t func);
/* A sentence for the report's warnings. */
void ws_probe_warn(ws_probe *probe, const char *format, ...) WS_PRINTF(2, 3);

typedef struct ws_instrumented {
    ws_buf module; /* has WS_SECTION_LAYOUT; the caller may append WS_SECTION_CHUNKS */
    ws_buf plan, offset_map;
    ws_layout layout;
} ws_instrumented;

/* Validates and instruments a module. Free `out` whether or not this succeeds. */
bool ws_instrument(const ws_module *module, const ws_probe_request *request, ws_instrumented *out,
                   ws_error *err);
void ws_instrumented_free(ws_instrumented *instrumented);

#endif
