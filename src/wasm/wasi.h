/* What wasi.def says of each WASI function: its signature, and its effects on memory. */
#ifndef WS_WASM_WASI_H
#define WS_WASM_WASI_H

#include "wasm/module.h"

#define WS_WASI_MODULE "wasi_snapshot_preview1"
/* The snapshot before it: the same functions, with other structure sizes and `whence` values. */
#define WS_WASI_UNSTABLE "wasi_unstable"

/* Not stable across releases: files hold the name. */
typedef enum ws_wasi_id {
#define WS_WASI(id, ...) WS_WASI_##id,
#include "wasm/wasi.def"
#undef WS_WASI
    WS_WASI_COUNT
} ws_wasi_id;

/* A pointer's items are counted by the next LENGTH parameter. An OUT is written only on success:
 * as many items as the function's OUT_COUNT gives, or all of them if it has none. */
typedef enum ws_wasi_kind {
    WS_ARG_U32,
    WS_ARG_U64,
    WS_ARG_I64,
    WS_ARG_FD,
    WS_ARG_LENGTH,
    WS_ARG_CLOCK, /* from here to ERRNO, values have names: see ws_wasi_print */
    WS_ARG_WHENCE,
    WS_ARG_ADVICE,
    WS_ARG_OFLAGS,
    WS_ARG_FDFLAGS,
    WS_ARG_FSTFLAGS,
    WS_ARG_LOOKUPFLAGS,
    WS_ARG_RIFLAGS,
    WS_ARG_SDFLAGS,
    WS_ARG_RIGHTS,
    WS_ARG_FILETYPE, /* this and ERRNO are no parameter's kind */
    WS_ARG_ERRNO,

    WS_ARG_PATH,   /* the first pointer; this and the next two are read */
    WS_ARG_IOVECS, /* (u32 address, u32 length) pairs, and their buffers */
    WS_ARG_SUBSCRIPTIONS,

    WS_ARG_OUT_IOVECS, /* the first OUT. The pairs are read; OUT_COUNT counts bytes of buffer */
    WS_ARG_OUT_BYTES,
    WS_ARG_OUT_PATH,
    WS_ARG_OUT_EVENTS,
    WS_ARG_OUT_POINTERS, /* this and the next are sized by the function in the next row */
    WS_ARG_OUT_STRINGS,

    WS_ARG_OUT_COUNT, /* a u32; from here on, a single item */
    WS_ARG_OUT_FD,
    WS_ARG_OUT_U16,
    WS_ARG_OUT_U32,
    WS_ARG_OUT_U64,
    WS_ARG_OUT_FDSTAT,
    WS_ARG_OUT_FILESTAT,
    WS_ARG_OUT_PRESTAT,
} ws_wasi_kind;

enum { WS_WASI_MAX_PARAMS = 9 };

typedef struct ws_wasi_param {
    const char *name; /* NULL ends the list */
    ws_wasi_kind kind;
} ws_wasi_param;

/* Each returns an errno as an i32, but for proc_exit. */
typedef struct ws_wasi_func {
    ws_wasi_id id;
    const char *name;
    ws_wasi_param params[WS_WASI_MAX_PARAMS + 1];
} ws_wasi_func;

extern const ws_wasi_func ws_wasi_funcs[WS_WASI_COUNT];

/* NULL if there is none of that name. */
const ws_wasi_func *ws_wasi_by_name(ws_str name);
/* The row of a function that the module imports from WASI with the right type, or else NULL.
 * `unstable` may be NULL. */
const ws_wasi_func *ws_wasi_of(const ws_module *module, uint32_t func, bool *unstable);

/* The parameters' types, kept in `storage`, and the results'. */
ws_types ws_wasi_params(const ws_wasi_func *wasi, ws_type storage[WS_WASI_MAX_PARAMS]);
ws_types ws_wasi_results(const ws_wasi_func *wasi);
/* The position of the first parameter of that kind at or after `from`, or WS_NONE. */
uint32_t ws_wasi_find(const ws_wasi_func *wasi, ws_wasi_kind kind, uint32_t from);
/* The bytes of one item that a pointer points to; 0 if the kind is no pointer. */
uint32_t ws_wasi_item_size(ws_wasi_kind kind, bool unstable);

/* A value as C would write it: ENOENT, O_CREAT|O_TRUNC, SEEK_END, or else a number. */
void ws_wasi_print(ws_buf *out, ws_wasi_kind kind, uint64_t value, bool unstable);

#endif
