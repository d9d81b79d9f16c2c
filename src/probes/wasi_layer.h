/* Wraps the module's WASI imports, inside the module, so that a pass learns what each call does to
 * memory. WASI still sees the caller's memory, under any host. */
#ifndef WS_PROBES_WASI_LAYER_H
#define WS_PROBES_WASI_LAYER_H

#include "probes/probe.h"
#include "wasm/wasi.h"

/* The address of 8 bytes that our own calls of WASI borrow for a result, and put back. Hosts take 0
 * for a null pointer. */
enum { WS_WASI_SCRATCH = 32 };

/* A wrapper being written. Its locals from 0 up are the call's parameters. */
typedef struct ws_wasi_call {
    const ws_wasi_func *wasi;
    bool unstable;
    uint32_t func;   /* the import, by its original index */
    uint32_t result; /* the local that holds the errno, after the call */
} ws_wasi_call;

/* Each range hook is WS_NONE, or a function (i64 address, i64 length, i32 import) -> (), which in a
 * run-time is `void hook(uint64_t address, uint64_t length, uint32_t func)`. No range is empty.
 * Before the call, a range may lie outside the memory. */
typedef struct ws_wasi_hooks {
    uint32_t reads;     /* before: what the call will read */
    uint32_t may_write; /* before: the whole of each buffer that it may write */
    uint32_t wrote;     /* after, on success: what it did write */

    /* These may be NULL. They emit code that leaves the stack as it was: ahead of the range hooks
     * before the call, and behind them after it. */
    void (*before)(void *context, ws_emitter *e, const ws_wasi_call *call);
    void (*after)(void *context, ws_emitter *e, const ws_wasi_call *call);
    void *context;
} ws_wasi_hooks;

/* Redirects every route to each WASI import through a new wrapper, which calls whatever stood there
 * before. May add imports, so call it before the bodies are rewritten. */
void ws_wasi_wrap(ws_probe *probe, const ws_wasi_hooks *hooks);

/* The memory that WASI uses: the one exported as "memory", or else 0. WS_NONE if there is none. */
uint32_t ws_wasi_memory(const ws_module *module);
/* A WASI function for our own code to call, unwrapped: the module's import, or else a new one. */
uint32_t ws_wasi_import(ws_probe *probe, ws_wasi_id id);

/* Puts a new function of the same type on every route to `func`, and opens its body. `*inner` is
 * what stood there before. */
ws_emitter *ws_begin_wrapper(ws_probe *probe, uint32_t func, const char *name, uint32_t *inner);
/* Calls `func` with the first locals as its arguments. */
void ws_emit_forward(ws_emitter *e, const ws_probe *probe, uint32_t func);
/* The same as a tail call. */
void ws_emit_tail_forward(ws_emitter *e, const ws_probe *probe, uint32_t func);

/* Pushes the i32 in `local` as an address in WASI's memory. */
void ws_emit_wasi_address(ws_emitter *e, const ws_module *module, uint32_t local);
/* Pushes whether the items at the address in `pointer` all lie in WASI's memory. `count` is a
 * local too, or WS_NONE for one item. */
void ws_emit_wasi_fits(ws_emitter *e, const ws_module *module, uint32_t pointer, uint32_t count,
                       uint32_t item_size);

#endif
