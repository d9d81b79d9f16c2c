/* The table of passes. */
#include <string.h>

#include "probes/probe.h"

#define WS_PASS(name) extern const ws_pass ws_##name##_pass;
#include "probes/passes.def"
#undef WS_PASS

const ws_pass *ws_pass_find(const char *name)
{
    static const ws_pass *const passes[] = {
#define WS_PASS(name) &ws_##name##_pass,
#include "probes/passes.def"
#undef WS_PASS
        NULL,
    };
    for (const ws_pass *const *pass = passes; *pass; pass++) {
        if (strcmp((*pass)->name, name) == 0)
            return *pass;
    }
    return NULL;
}
