/* Checks what a call of WASI is given: its arguments, and the buffers that they point to. */
#include "wasm/wasi.h"

#include "deep/checker.h"

typedef struct wasi_call {
    ws_checker *c;
    const ws_wasi_func *wasi;
    const ws_cell *arguments[WS_WASI_MAX_PARAMS];
    bool unstable;
} wasi_call;

static void report(const wasi_call *w, ws_shadow shadow, ws_heap_finding where)
{
    ws_deep_undefined(w->c, shadow, WS_USE_HOST,
                      &(ws_deep_finding){where, .callee = ws_str_of(w->wasi->name)});
}

static void check_defined(const wasi_call *w, uint64_t address, uint64_t size)
{
    uint64_t good = ws_shadow_defined(w->c->words, address, size);
    if (good < size)
        report(w, ws_shadow_load(w->c->words, address + good, 1),
               (ws_heap_finding){.address = (uint32_t)address,
                                 .bytes = (uint32_t)size,
                                 .first_bad = (uint32_t)(address + good)});
}

/* Returns whether it is in the memory and no fault. */
static bool check_buffer(const wasi_call *w, ws_deep_access access)
{
    return ws_deep_check_access(w->c, &access) &&
           ws_range_fits(access.address, access.size, w->c->size);
}

static void check_vectors(const wasi_call *w, uint64_t address, uint64_t count, bool writes)
{
    const ws_checker *c = w->c;
    for (uint64_t at = address; at < address + 8 * count; at += 8) {
        ws_deep_access access = {ws_guest_word(c, at), ws_guest_word(c, at + 4),
                                 ws_shadow_load(c->words, at, 4), writes ? WS_SITE_WRITES : 0u};
        check_defined(w, at + 4, 4);
        if (check_buffer(w, access) && !writes)
            check_defined(w, access.address, access.size);
    }
}

static void check_pointer(const wasi_call *w, uint32_t index)
{
    ws_wasi_kind kind = w->wasi->params[index].kind;
    const ws_cell *pointer = w->arguments[index];
    if (kind == WS_ARG_OUT_POINTERS || kind == WS_ARG_OUT_STRINGS) {
        /* libc allocates the arguments, and forgets them once main returns. */
        WS_PUSH(&w->c->roots, (uint32_t)pointer->bits);
        return;
    }
    uint32_t length =
        kind < WS_ARG_OUT_COUNT ? ws_wasi_find(w->wasi, WS_ARG_LENGTH, index) : WS_NONE;
    uint64_t count = length == WS_NONE ? 1 : w->arguments[length]->bits;
    uint64_t size = count * ws_wasi_item_size(kind, w->unstable);
    if (!check_buffer(w, (ws_deep_access){pointer->bits, size, pointer->first,
                                          kind > WS_ARG_OUT_IOVECS ? WS_SITE_WRITES : 0u}))
        return;
    if (kind == WS_ARG_PATH)
        check_defined(w, pointer->bits, size);
    else if (kind == WS_ARG_IOVECS || kind == WS_ARG_OUT_IOVECS)
        check_vectors(w, pointer->bits, count, kind == WS_ARG_OUT_IOVECS);
}

void ws_deep_check_wasi(ws_checker *c, const ws_wasi_func *wasi, uint32_t func)
{
    const ws_import *import = &c->m.module->imports.items[c->m.module->funcs.items[func].import];
    wasi_call w = {c, wasi, .unstable = ws_str_is(import->module, WS_WASI_UNSTABLE)};
    ws_types params = ws_func_type(c->m.module, func)->params;
    uint8_t *cells = ws_cells_of(c, ws_top_call(c));
    for (uint32_t i = 0; i < params.len; cells += ws_cell_size(params.items[i++]))
        w.arguments[i] = ws_cell_at(cells, 0);
    for (uint32_t i = 0; i < params.len; i++) {
        ws_shadow shadow = w.arguments[i]->first;
        if (!ws_undefined(shadow) && params.items[i] == WS_I64)
            shadow = w.arguments[i]->second;
        if (ws_undefined(shadow))
            report(&w, shadow, (ws_heap_finding){0});
        else if (wasi->params[i].kind >= WS_ARG_PATH)
            check_pointer(&w, i);
    }
}
