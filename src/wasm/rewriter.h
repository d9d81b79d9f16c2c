/* Makes a new module from a decoded one.
 *
 * A pass never sees final indices. It names the module's own things by their original indices, and
 * what it adds by the indices that these functions return, which count on from the original ones.
 * The rewriter renumbers everything as it encodes.
 *
 * The order of work: add imports, then ws_rewriter_bodies once, then ws_rewriter_encode. Anything
 * but an import may also be added after the bodies, and nothing while they are being rewritten.
 * Strings and arrays are copied. */
#ifndef WS_WASM_REWRITER_H
#define WS_WASM_REWRITER_H

#include "wasm/body.h"

typedef struct ws_rewriter ws_rewriter;
typedef struct ws_emitter ws_emitter; /* see emit.h */

/* Borrows `module`. */
ws_rewriter *ws_rewriter_new(const ws_module *module);
void ws_rewriter_free(ws_rewriter *rw);

/* A function type. Asking twice gives the same index. */
uint32_t ws_add_type(ws_rewriter *rw, ws_types params, ws_types results);
/* The type of any function, original or added, and its index. The pointer lasts as long as `rw`. */
const ws_type_def *ws_rewriter_func_type(const ws_rewriter *rw, uint32_t func);
uint32_t ws_rewriter_func_type_index(const ws_rewriter *rw, uint32_t func);

uint32_t ws_import_func(ws_rewriter *rw, const char *from, const char *name, uint32_t type);
uint32_t ws_import_memory(ws_rewriter *rw, const char *from, const char *name, ws_limits limits);
uint32_t ws_import_global(ws_rewriter *rw, const char *from, const char *name, ws_type type,
                          bool is_mutable);
/* Changes the limits of a memory. Those of an added one are often known last. */
void ws_set_memory_limits(ws_rewriter *rw, uint32_t memory, ws_limits limits);
/* Turns each memory N that the module defines into the import `from`.`prefix`N, so that it keeps
 * its index when another is imported. Counts as adding imports. */
void ws_import_own_memories(ws_rewriter *rw, const char *from, const char *prefix);
/* Removes a function's import: the pass gives it a body instead, with ws_begin_func. Counts as
 * adding an import. */
void ws_define_import(ws_rewriter *rw, uint32_t func);
/* The same for all of the module's imports. `firsts` has, by kind, the size of each memory and
 * table, and the bits of each global, as for ws_add_global. It is borrowed. */
void ws_define_all_imports(ws_rewriter *rw, const ws_u64_vec *firsts);

/* Declares a function. `name` goes into the name section, if the module has one. */
uint32_t ws_add_func(ws_rewriter *rw, uint32_t type, const char *name);
/* Writes the body of a declared function, at any time before encoding. ws_end_func adds the last
 * `end` and frees the emitter. Several may be open at once. */
ws_emitter *ws_begin_func(ws_rewriter *rw, uint32_t func);
void ws_end_func(ws_emitter *e);

/* A mutable global. `bits` is a number's first value; a vector starts as 0, a reference as null. */
uint32_t ws_add_global(ws_rewriter *rw, ws_type type, uint64_t bits);
/* Changes that first value. */
void ws_set_global_bits(ws_rewriter *rw, uint32_t global, uint64_t bits);
uint32_t ws_add_memory(ws_rewriter *rw, ws_limits limits);
/* An active segment of a 32-bit memory, or a passive one if `memory` is WS_NONE. */
uint32_t ws_add_data(ws_rewriter *rw, uint32_t memory, uint32_t address, ws_bytes bytes);
void ws_add_export(ws_rewriter *rw, const char *name, ws_kind kind, uint32_t index);
/* Does nothing if the original has no such export. */
void ws_rename_export(ws_rewriter *rw, const char *name, const char *to);
uint32_t ws_add_tag(ws_rewriter *rw, uint32_t type);
void ws_add_custom(ws_rewriter *rw, const char *name, ws_bytes payload);
/* WS_NONE removes the start function. */
void ws_set_start(ws_rewriter *rw, uint32_t func);

/* The ways in which the original module reaches a function. */
typedef enum ws_route {
    WS_ROUTE_CALLS = 1,   /* call and return_call */
    WS_ROUTE_REFS = 2,    /* ref.func and element segments */
    WS_ROUTE_EXPORTS = 4, /* exports and the start section */
    WS_ROUTE_ALL = 7,
} ws_route;

/* Sends the original module's uses of `func` to `to`, which has the same type. Code that a pass
 * emits is not redirected. Wrappers stack: each calls what ws_redirected gave before it. Redirect
 * calls and references before the bodies are rewritten. */
void ws_redirect(ws_rewriter *rw, uint32_t func, uint32_t to, unsigned routes);
uint32_t ws_redirected(const ws_rewriter *rw, uint32_t func, ws_route route);
/* Calls `func`, of type () -> (), ahead of each original `unreachable`. Set it before the bodies.
 */
void ws_call_before_unreachable(ws_rewriter *rw, uint32_t func);

/* Turns each original memory.size and memory.grow of memory 0 into a call of a function with the
 * same type. Set them before the bodies. */
void ws_replace_memory_ops(ws_rewriter *rw, uint32_t size, uint32_t grow);

/* Emits the new form of one function: each instruction, the last `end` included, through
 * ws_emit_original or a replacement. It runs on all cores: see ws_parallel for `worker`. */
typedef bool ws_body_rewriter(void *context, ws_emitter *e, const ws_body *body, size_t worker,
                              ws_error *err);
/* Validates and rewrites every body. A NULL `rewrite` copies them, as ws_rewriter_encode does if
 * this was never called. Fails if a function outgrows the engines' limits (limits.h). */
bool ws_rewriter_bodies(ws_rewriter *rw, ws_body_rewriter *rewrite, void *context, ws_error *err);

/* Appends the new module to an empty `out`, and its offset map (offset_map.h) to `map` unless that
 * is NULL. Custom sections that hold offsets are left out; names and branch hints are updated. */
bool ws_rewriter_encode(ws_rewriter *rw, ws_buf *out, ws_buf *map, ws_error *err);

/* Appends a custom section to a whole module. */
void ws_append_custom(ws_buf *module, const char *name, ws_bytes payload);

#endif
