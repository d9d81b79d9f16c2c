/* A module with no imports that repeats a run: the original, its script and the player. */
#ifndef WS_REPEAT_STANDALONE_H
#define WS_REPEAT_STANDALONE_H

#include "repeat/script.h"

/* How each such file starts: the header, and then an empty custom section. */
#define WS_STANDALONE_MAGIC "\0asm\1\0\0\0\0\7\6repeat"

typedef struct ws_standalone {
    ws_buf module;
    bool lost_dwarf; /* the original's code could not keep its offsets */
} ws_standalone;

/* Free `out->module` whether or not this succeeds. */
bool ws_make_standalone(const ws_module *module, const ws_script *script, ws_standalone *out,
                        ws_error *err);

#endif
