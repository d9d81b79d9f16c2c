/* The memories of the baseline instance. WASI lives in the optimised engine's store, and can reach
 * only memories of that store. So that store makes them, and lends their bytes to the other. */
#ifndef WS_ENGINE_BASELINE_LENT_MEMORIES_H
#define WS_ENGINE_BASELINE_LENT_MEMORIES_H

#include "engine/library.h"

/* Set the first, and leave the rest zero. It must outlive the borrowing store, and not move. */
typedef struct ws_lent_memories {
    wasmtime_context_t *lender;
    WS_VEC(struct ws_lent_memory *) all;
} ws_lent_memories;

/* Whether it can be lent: it must never move. */
bool ws_can_lend(const ws_limits *memory);
wasmtime_memory_creator_t ws_lent_memories_creator(ws_lent_memories *memories);
/* The lender's memory whose bytes start there, or NULL. */
const wasmtime_extern_t *ws_lent_memory_at(const ws_lent_memories *memories, const uint8_t *data);
/* Gives their pages back to the system. */
void ws_lent_memories_discard(const ws_lent_memories *memories);
void ws_lent_memories_free(ws_lent_memories *memories);

#endif
