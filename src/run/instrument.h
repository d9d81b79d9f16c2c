/* From a module's bytes to its instrumented form, for every command that needs one. */
#ifndef WS_RUN_INSTRUMENT_H
#define WS_RUN_INSTRUMENT_H

#include "base/file.h"
#include "probes/probe.h"
#include "run/options.h"

typedef struct ws_instrument_job {
    const ws_tool_options *options; /* loaded; a tool without a pass only describes the module */
    ws_host host;
    const char *record_to; /* as in ws_probe_request */
    const char *output;    /* with WS_HOST_EXPORTS: where the new module will be written */
    bool append;           /* with WS_HOST_WASI: even a command adds to its recording */
    bool single_memory, shared_memory; /* likewise; embedded is always shared */
    bool one_of_many; /* so a --symbols file may be another module's, and glue is left alone */
    bool once;        /* so the result is not worth caching */
    const ws_module *module;
    const ws_part *part; /* as in ws_probe_request */
    /* Both only for a module from a trace, whose recording has the chunks about its files. */
    const ws_script *script;
    ws_symbols *symbols;
    const char *name; /* for reports */
    const char *path; /* where its debug files are sought, or NULL */
    bool seeks_on;    /* the caller looks elsewhere for those that are missing, and warns itself */
} ws_instrument_job;

typedef struct ws_instrument_result {
    ws_buf module; /* without WS_SECTION_CHUNKS; empty if it is to run as it is */
    ws_buf chunks; /* that section's payload */
    bool lacks_debug_file;
} ws_instrument_result;

/* Big modules are cached by content: theirs, that of their debug files, and that of any file that
 * an option names. Free `out` whether or not this succeeds. */
bool ws_instrument_cached(const ws_instrument_job *job, ws_instrument_result *out, ws_error *err);
void ws_instrument_result_free(ws_instrument_result *result);

/* The whole new module, for a host outside this process. `out` must be empty. */
bool ws_instrument_whole(const ws_instrument_job *job, ws_buf *out, ws_error *err);

/* A module that the user named. */
typedef struct ws_input {
    ws_file file;
    ws_module *module;
    ws_component *component; /* in place of the module, after ws_input_open_any */
} ws_input;

/* The error names the file. Close the input whether or not this succeeds. */
bool ws_input_open(ws_input *input, const char *path, ws_error *err);
bool ws_input_open_any(ws_input *input, const char *path, ws_error *err);
void ws_input_close(ws_input *input);

/* Fails if writing a module to `output` would destroy another kind of file, the input at `path`, or
 * a file of its debug info. */
bool ws_input_check_output(const ws_input *input, const char *path, const ws_text_vec *symbols,
                           const char *output, ws_error *err);

#endif
