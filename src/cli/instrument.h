/* From a module's bytes to its instrumented form, for every command that needs one. */
#ifndef WS_CLI_INSTRUMENT_H
#define WS_CLI_INSTRUMENT_H

#include "cli/command.h"
#include "probes/probe.h"

/* What a tool's ws_command.prepare is given, before its pass runs and unless the result is cached.
 */
typedef struct ws_preparation {
    const ws_module *module;
    struct ws_symbols *symbols;
    ws_settings *settings; /* the pass's: add to them */
    ws_arena *arena;       /* for the strings added */
} ws_preparation;

typedef struct ws_instrument_job {
    const ws_command *tool;
    const ws_pass *pass; /* NULL only describes the module */
    const ws_settings *settings;
    ws_host host;
    bool single_memory;
    const ws_module *module;
    const char *name; /* for reports */
    const char *path; /* where its debug files are sought, or NULL */
} ws_instrument_job;

typedef struct ws_instrument_result {
    ws_buf module; /* without WS_SECTION_CHUNKS */
    ws_buf chunks; /* that section's payload */
} ws_instrument_result;

/* Big modules are cached by content: theirs, that of their debug files, and that of any file that a
 * setting names. Free `out` whether or not this succeeds. */
bool ws_instrument_cached(const ws_instrument_job *job, ws_instrument_result *out, ws_error *err);
void ws_instrument_result_free(ws_instrument_result *result);

#endif
