/* From a module's bytes to its instrumented form, for every command that needs one. */
#ifndef WS_CLI_INSTRUMENT_H
#define WS_CLI_INSTRUMENT_H

#include "base/file.h"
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
    bool single_memory, shared_memory; /* as in ws_probe_request; embedded is always shared */
    bool one_of_many;                  /* so a --symbols file may be another module's */
    bool once;                         /* so the result is not worth caching */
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

/* Those of `all` that bear on the instrumented module. Release with WS_FREE. */
ws_settings ws_pass_settings(const ws_command *tool, const ws_settings *all);
/* `list` may be NULL. */
bool ws_option_is_listed(const ws_option *list, const char *name);

/* A module that the user named. */
typedef struct ws_input {
    ws_file file;
    ws_module *module;
} ws_input;

/* The error names the file. Close the input whether or not this succeeds. */
bool ws_input_open(ws_input *input, const char *path, ws_error *err);
void ws_input_close(ws_input *input);

#endif
