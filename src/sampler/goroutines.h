/* Finds the callers that a sample of Go lacks. After a switch of goroutines, wasm's stack has only
 * the function that resumed and what it has called since. */
#ifndef WS_SAMPLER_GOROUTINES_H
#define WS_SAMPLER_GOROUTINES_H

#include "sampler/goroutine_copy.h"

/* A zeroed one with the first two set is ready. */
typedef struct ws_goroutines {
    const ws_module *module;
    ws_symbols *symbols;
    /* The results, each innermost first. If `cut`, frames are missing between the two. */
    ws_go_calls inner, outer;
    bool cut;
} ws_goroutines;

/* `live` has wasm's frames, innermost first, up to the one that resumed; or fewer if `live_is_cut`.
 * False if they are not on that stack, as when the sample came in the midst of a switch. */
bool ws_goroutines_find_callers(ws_goroutines *g, const ws_goroutine_copy *stack,
                                const ws_go_calls *live, bool live_is_cut);
void ws_goroutines_free(ws_goroutines *g);

#endif
