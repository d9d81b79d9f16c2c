/* Makes the memories of a component's core instances, which is how the host serves their probes:
 * see wasm/doorbell.h. */
#ifndef WS_ENGINE_COMPONENT_MEMORIES_H
#define WS_ENGINE_COMPONENT_MEMORIES_H

#include "engine/program.h"

/* Set `program`, and leave the rest zero. It must not move. */
typedef struct ws_memories {
    ws_program *program; /* receives a probe host for each instrumented instance */

    WS_VEC(struct ws_doorbell *) doorbells;
    size_t next_instance; /* of the component */
} ws_memories;

wasmtime_memory_creator_t ws_memories_creator(ws_memories *memories);

/* Gives each probe host its core instance, so that it can call that instance's exports. Call the
 * first before the component is instantiated, and the second afterwards, whether or not that
 * succeeded. */
wasmtime_instance_t ws_memories_mark(const ws_memories *memories);
void ws_memories_attach(const ws_memories *memories, wasmtime_instance_t mark);

/* The memories themselves go with the store. */
void ws_memories_free(ws_memories *memories);

#endif
