/* An engine that runs small modules of our own making. Such a module has no imports, so it cannot
 * reach a file or the host. It exports its functions, and its memory as "memory". */
#ifndef WS_RECOGNIZE_SCRATCH_H
#define WS_RECOGNIZE_SCRATCH_H

#include "base/str.h"

typedef struct ws_scratch ws_scratch;

enum { WS_SCRATCH_MAX_VALUES = 8 };

typedef struct ws_scratch_engine {
    /* Compiles a module. Returns NULL if the engine is missing or refuses the module. */
    ws_scratch *(*open)(ws_bytes module);
    /* Replaces the instance with a new one. Call it before the first `call`. */
    bool (*restart)(ws_scratch *scratch);
    /* `values` holds the integer arguments, and receives the results. Returns false if the
     * function traps or runs more than about `fuel` instructions. */
    bool (*call)(ws_scratch *scratch, const char *name, uint64_t values[WS_SCRATCH_MAX_VALUES],
                 uint64_t fuel);
    /* The instance's memory. The pointer lasts until the next call or restart. */
    uint8_t *(*memory)(ws_scratch *scratch, size_t *size);
    void (*close)(ws_scratch *scratch);
} ws_scratch_engine;

#endif
