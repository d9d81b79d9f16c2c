/* All that the host did to one instance, in order. A module that carries its script needs no host:
 * see player.h. src/replay makes one from a trace. */
#ifndef WS_REPEAT_SCRIPT_H
#define WS_REPEAT_SCRIPT_H

#include "base/map.h"
#include "wasm/module.h"

/* In the script an action is its number in ws_script.actions, and then the operands listed here.
 * Each is a 64-bit word, but a vector is two. A reference is 0 for null, and otherwise 1. */
typedef enum ws_host_action_kind {
    WS_PLAY_END,         /* whether the next word is known; the hash of the memories */
    WS_PLAY_RETURN,      /* the results of the innermost call of the host */
    WS_PLAY_THROW,       /* that call ends with an exception */
    WS_PLAY_ENTER,       /* of function `index`: the arguments */
    WS_PLAY_WRITE,       /* to memory `index`: address << 16 | length; the bytes, padded */
    WS_PLAY_GROW_MEMORY, /* `index`: the pages that it is to have at least */
    WS_PLAY_GROW_TABLE,  /* `index`: the entries, likewise */
    WS_PLAY_GLOBAL,      /* `index`: the value */
    WS_PLAY_SET_VALUE,   /* in table `index`: the entry; the reference */
    WS_PLAY_SET_OWN,     /* in table `index`: the entry, which becomes function `detail` */
    WS_PLAY_SET_HOST,    /* the same, with a function of the host's, of type `detail` */
} ws_host_action_kind;

enum { WS_SCRIPT_WORD = 8, WS_WRITE_LENGTH_BITS = 16 };

typedef struct ws_host_action {
    ws_host_action_kind kind;
    uint32_t index, detail;
} ws_host_action;

typedef enum ws_script_ending {
    WS_SCRIPT_RESTS, /* no call is under way at the end */
    WS_SCRIPT_EXITS, /* the host ends the run during a call */
    WS_SCRIPT_TRAPS, /* the module traps before it reads the end */
} ws_script_ending;

typedef struct ws_script {
    ws_buf words;
    WS_VEC(ws_host_action) actions;
    /* By kind, for each import but a function or a tag: its first size or value. */
    ws_u64_vec imports[WS_KIND_COUNT];
    ws_script_ending ending;
    bool throws, has_objects; /* it has a WS_PLAY_THROW; a reference that is not null */
    bool legacy_exceptions;   /* the module uses them, and V8 lets none mix the two forms */
    bool whole;               /* it covers all of the run */
} ws_script;

static inline void ws_script_free(ws_script *script)
{
    ws_buf_free(&script->words);
    WS_FREE(&script->actions);
    for (size_t kind = 0; kind < WS_KIND_COUNT; kind++)
        WS_FREE(&script->imports[kind]);
}

#endif
