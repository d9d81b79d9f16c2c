/* The part of the pass for modules that the AssemblyScript compiler made. */
#ifndef WS_PROBES_HEAP_ASSEMBLYSCRIPT_H
#define WS_PROBES_HEAP_ASSEMBLYSCRIPT_H

#include "probes/heap/options.h"
#include "probes/heap/survey.h"

struct ws_heap_job;
struct ws_heap_func;

/* How the heap is seen. */
typedef enum ws_as_route {
    WS_AS_NONE,   /* the module is not AssemblyScript's, or allocates nothing */
    WS_AS_RTRACE, /* through the `rtrace` imports */
    WS_AS_NAMES,  /* through the runtime's functions */
    WS_AS_WALK,   /* only at the end */
} ws_as_route;

typedef struct ws_as_module {
    ws_as_route route;
    bool whole; /* the runtime's functions have names, and none is inlined */
    bool stub;
    uint32_t onstore; /* the import, or WS_NONE */
    uint32_t sized;   /* the run-time's as_sized */
} ws_as_module;

/* detect.c: chooses the route, and gives functions the traits that follow from it. */
bool ws_as_detect(ws_as_module *as, ws_survey *survey, const ws_heap_options *options,
                  ws_error *err);
/* Whether an access may be the runtime's own, in a function with these traits. */
bool ws_as_exempts(const ws_as_module *as, const ws_body *body, uint32_t traits, uint32_t position);
/* Whether a function with these traits is the accessor of a field. */
bool ws_as_is_generated(const ws_body *body, uint32_t traits);
/* Whether a function, which may be WS_NONE, takes that many i32 and gives that many. */
bool ws_as_has_shape(const ws_module *module, uint32_t func, size_t params, size_t results);
/* The function with that name and shape, or WS_NONE. */
uint32_t ws_as_func(const ws_survey *survey, const char *name, size_t params, size_t results);

/* hooks.c: serves the imports and wraps the runtime's functions. `walk` allows a walk of the
 * heap where nothing better can be done. Gives WS_PLAN_ flags. */
uint32_t ws_as_hook(struct ws_heap_job *pass, bool walk);
/* Emits the instruction if it needs a form of its own, and says whether it did. */
bool ws_as_emit(const struct ws_heap_func *f, const ws_insn *insn);

#endif
