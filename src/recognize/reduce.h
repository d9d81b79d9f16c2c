/* Cuts a module down to the few functions that a trial needs, so that it compiles in milliseconds.
 *
 * The result suits a ws_scratch_engine whatever the original needed of its host. Imports and the
 * functions left out return zeros. The memory is the module's own, unshared and roomy. A throw
 * traps, so handlers are dropped. */
#ifndef WS_RECOGNIZE_REDUCE_H
#define WS_RECOGNIZE_REDUCE_H

#include "recognize/facts.h"

/* The export that gives the table slot of the last indirect call. */
#define WS_EXPORT_LAST_SLOT "slot"

typedef struct ws_reduction {
    /* The keys are the functions to keep. Each is exported under its original index, in decimal. */
    const ws_map *kept;
    /* One of them that traps after its first few thousand instructions, or WS_NONE. Constructors
     * can be huge, and an allocator's come first. */
    uint32_t shortened;
    /* One of them that keeps only its stores to `wanted` statics, or WS_NONE. */
    uint32_t relocations;
    const ws_u32_vec *wanted;
} ws_reduction;

void ws_reduce(const ws_facts *facts, const ws_reduction *reduction, ws_buf *out);

#endif
