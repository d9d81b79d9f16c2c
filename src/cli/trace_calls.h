/* The --trace-calls option of `instrument`: FUNCTION[:TRACER],... as Binaryen spells it. */
#ifndef WS_CLI_TRACE_CALLS_H
#define WS_CLI_TRACE_CALLS_H

#include "cli/command.h"
#include "wasm/module.h"

extern const ws_option ws_trace_calls_options[];

/* Returns WS_EXIT_OK, or prints what is wrong with the options. */
int ws_trace_calls_check(const ws_command *command, const ws_settings *settings);
/* Appends the new module to an empty `out`, and warns of each function that it lacks. */
bool ws_trace_calls(const ws_module *module, const char *path, const ws_settings *settings,
                    ws_buf *out, ws_error *err);

#endif
