/* Runs a core module or a component to its end in the embedded Wasmtime. One run at a time in a
 * process. */
#ifndef WS_ENGINE_ENGINE_H
#define WS_ENGINE_ENGINE_H

#include "component/component.h"
#include "engine/spool.h"
#include "wasm/layout.h"
#include "wasm/offset_map.h"

/* Which import the guest is in. A signal handler on the guest's thread may read it. */
typedef struct ws_import_state {
    _Atomic uint32_t func; /* WS_NONE while wasm code runs */
    /* Called on the guest's thread around each import that may block, while `func` is set. May be
     * NULL. */
    void (*around_wait)(bool entering);
} ws_import_state;

/* An instance's state, which changes as it runs. A signal handler on the guest's thread may read
 * it. */
typedef struct ws_innards {
    const ws_bytes *memory;
    ws_bytes record; /* somewhere in it are the globals, in order, each in 16 aligned bytes */
} ws_innards;

/* Any of these may be NULL. The engine's own threads block every signal; the guest's blocks none.
 */
typedef struct ws_engine_hooks {
    void *context;
    /* Before any wasm runs. The image (see image.h) and the writer last until `finish` returns. */
    bool (*compiled)(void *context, ws_bytes image, ws_writer *writer, ws_origin origin,
                     ws_error *err);
    /* On the guest's thread, around all its wasm. After a signal, `leave` is not called. */
    void (*enter)(void *context);
    void (*leave)(void *context);
    /* Between those two, once a core module has its instance. Not if ws_innards_find fails. */
    void (*instantiated)(void *context, ws_innards innards);
    /* On the caller's thread, however the run ended, if `compiled` succeeded. */
    void (*finish)(void *context);
    ws_stream_listener *stream;
    /* Kept up to date if given, at some cost to each call of an import. Not for a component. */
    ws_import_state *import_state;
} ws_engine_hooks;

typedef struct ws_engine_module {
    const ws_module *module; /* as it is to run */
    const ws_layout *layout; /* NULL if it is not instrumented */
    uint64_t id;
    uint32_t offset; /* in the component as it is to run */
    ws_glue glue;
    /* The module before its legacy exceptions were translated; without any, `module` itself. */
    const ws_module *untranslated;
    ws_bytes translation; /* the offset map that leads there, or empty */
} ws_engine_module;

/* From one of the engine's offsets to that which a recording has. */
static inline uint32_t ws_recorded_offset(const ws_engine_module *module, uint32_t offset)
{
    offset -= module->offset;
    return module->translation.len ? ws_offset_map_lookup(module->translation, offset) : offset;
}

typedef struct ws_engine_options {
    const ws_engine_module *modules; /* the one to run, or one for each part of the component */
    size_t module_count;
    const ws_component *component; /* the original, or NULL */
    ws_bytes component_bytes;      /* as it is to run */
    bool network;                  /* a component may make HTTP requests */
    char *const *args;             /* the guest's name, then its arguments; ends with NULL */
    const char *invoke;            /* an export to call with those arguments, or NULL for _start */
    ws_text_vec dirs;              /* HOST or HOST::GUEST */
    ws_text_vec env;               /* NAME=VALUE, or NAME to pass on ours */
    size_t stack_size;
    /* A large module may start on baseline code: see baseline/baseline.h. Only for wasmscope's own
     * program, which has the command that then optimises it. */
    bool quick_start;
    bool times_code; /* the probes read the clock all the time */
    const ws_origin
        *origin; /* to record the instance as another than this process's; may be NULL */
    ws_engine_hooks hooks;
} ws_engine_options;

/* The largest module that is not glue. */
static inline const ws_engine_module *ws_main_module(const ws_engine_options *options)
{
    const ws_engine_module *largest = options->modules;
    for (const ws_engine_module *at = largest; at < options->modules + options->module_count;
         at++) {
        if (!at->glue && (largest->glue || at->module->bytes.len > largest->module->bytes.len))
            largest = at;
    }
    return largest;
}

/* The module that holds one of the engine's offsets, or NULL. */
static inline const ws_engine_module *ws_module_at(const ws_engine_options *options,
                                                   uint32_t offset)
{
    for (size_t i = 0; i < options->module_count; i++) {
        if (offset - options->modules[i].offset < options->modules[i].module->bytes.len)
            return &options->modules[i];
    }
    return NULL;
}

typedef enum ws_end { WS_END_EXIT, WS_END_TRAP, WS_END_HALT, WS_END_SIGNAL } ws_end;

typedef struct ws_outcome {
    ws_end end;
    int status;     /* the guest's exit status, or the signal's number */
    ws_buf results; /* of an invoked export, a line each */
} ws_outcome;

typedef struct ws_engine ws_engine;

/* Compiles the module, or finds it in the cache. Borrows what `options` points to. Returns NULL,
 * saying what to do instead, if the module needs what the engine lacks or has no such entry point.
 */
ws_engine *ws_engine_new(const ws_engine_options *options, ws_error *err);
/* Records an instrumented instance and its regions, and any trap; the caller records the run, the
 * module and the end. The engine owns the outcome. NULL means that the guest never started. */
const ws_outcome *ws_engine_run(ws_engine *engine, ws_writer *writer, ws_error *err);
/* After a run that ended on baseline code: leaves a process to make optimised code for the cache.
 * Returns its id, of which the user must be told, or 0. */
uint32_t ws_engine_optimise_later(ws_engine *engine);
/* Accepts NULL. After a signal the guest's thread lives on, so this frees nothing and returns
 * false: end the process without freeing what the engine borrowed. */
bool ws_engine_free(ws_engine *engine);

#endif
