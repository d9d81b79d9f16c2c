/* Gives a module a host of its own: each import is defined inside it, and does what the script
 * says. A new `_start` makes the host's calls. If the memories do not end as they did in the
 * recorded run, it traps. */
#ifndef WS_REPEAT_PLAYER_H
#define WS_REPEAT_PLAYER_H

#include "repeat/script.h"
#include "wasm/rewriter.h"

/* A function () -> i64 that hashes the memories, as docs/formats/trace.md describes. */
#define WS_EXPORT_MEMORY_HASH "memory_hash"

typedef struct ws_player {
    ws_rewriter *rw;
    const ws_module *module;
    const ws_script *script;
    /* WASI's proc_exit, to end a run inside a call. With WS_NONE an exception ends it, which the
     * module's own handlers see too. */
    uint32_t exit;

    /* Private. */
    uint32_t window;          /* the memory through which the script is read */
    uint32_t data, tag;       /* the script's segment, and what WS_PLAY_THROW throws */
    uint32_t position, ended; /* globals */
    uint32_t next, play, hash;
    ws_map stand_ins; /* from a type to the function that stands for the host's of that type */
} ws_player;

/* Counts as adding imports. Set the public members first. */
void ws_player_begin(ws_player *player);
/* Writes the player's code, once every function is redirected. */
void ws_player_finish(ws_player *player);

#endif
