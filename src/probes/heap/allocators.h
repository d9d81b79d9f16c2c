/* Finds the module's allocator: by name, by shape, or as --allocator describes it. */
#ifndef WS_PROBES_HEAP_ALLOCATORS_H
#define WS_PROBES_HEAP_ALLOCATORS_H

#include "guest/heap/shared.h"
#include "probes/heap/survey.h"

enum { WS_MAX_ENTRY_PARAMS = 8 };

typedef struct ws_entry {
    uint32_t func;
    uint32_t code;                        /* as the run-time takes it: see guest/heap/shared.h */
    char params[WS_MAX_ENTRY_PARAMS + 1]; /* the letters of allocators.def */
} ws_entry;

typedef struct ws_allocators {
    WS_VEC(ws_entry) entries;
    ws_heap_family families[WS_MAX_FAMILIES]; /* the toolchain's, then --allocator or another */
    const char *name;                         /* for the report; NULL if there are no entries */
    const char *collector;                    /* the language, if it manages its heap itself */
    ws_u32_vec state;                         /* static addresses that only dlmalloc stores to */
    bool guessed, inlined;
    bool outlined;  /* dlmalloc calls a function for each step on a chunk */
    bool validates; /* the allocator checks the size that it is told against the chunk's */
} ws_allocators;

/* Also gives functions the traits that follow from it. Free `found` in either case. */
bool ws_find_allocators(ws_allocators *found, ws_survey *survey, ws_probe *probe, ws_error *err);
void ws_allocators_free(ws_allocators *found);

/* Adds an entry, unless the function is one already or its type does not fit. `flags` has the role
 * and the WS_ENTRY_ bits that the parameters do not imply. */
bool ws_add_entry(ws_allocators *found, ws_survey *survey, uint32_t func, const char *params,
                  uint32_t flags);

/* The entry of a family with that role whose parameters are the first of `forms` that any has. */
uint32_t ws_pick_entry(const ws_allocators *found, uint32_t family, ws_entry_role role,
                       const char *forms);

/* layers.c: the allocators of allocators.def, lowest first. WS_LAYERS stands for none. */
typedef enum ws_layer {
    WS_LAYER_LIBC,
    WS_LAYER_EMMALLOC,
    WS_LAYER_RUST_DEFAULT,
    WS_LAYER_RUST,
    WS_LAYER_BINDGEN,
    WS_LAYER_CXX,
    WS_LAYERS
} ws_layer;
const char *ws_layer_name(ws_layer layer);
/* Adds its functions to the first family. Returns whether there were any of use. */
bool ws_add_layer(ws_allocators *found, ws_survey *survey, ws_layer layer);

/* Which became the first family, the second, and one that has a heap but found no `room`. */
typedef struct ws_upper_layers {
    ws_layer first, second, unwatched;
} ws_upper_layers;
ws_upper_layers ws_add_upper_layers(ws_allocators *found, ws_survey *survey, bool room);

/* shape.c: dlmalloc's malloc, or WS_NONE. Sets `state`. */
uint32_t ws_find_dlmalloc(ws_allocators *found, const ws_survey *survey);
/* Adds the entries around it that have no name, and marks helpers and inlined copies. */
void ws_add_dlmalloc(ws_allocators *found, ws_survey *survey, uint32_t malloc_func);
bool ws_is_allocator_state(const ws_allocators *found, uint32_t address);

/* custom.c: adds the entries of one --allocator. With a NULL `survey` it only checks the text. */
bool ws_add_custom_allocator(ws_allocators *found, ws_survey *survey, const char *description,
                             bool must_exist, ws_error *err);

#endif
