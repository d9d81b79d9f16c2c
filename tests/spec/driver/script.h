/* Runs the commands of a script (see tests/spec/convert.mjs) on Wasmtime, in one store. */
#ifndef SPEC_SCRIPT_H
#define SPEC_SCRIPT_H

#include <jansson.h>

#include "probed.h"

/* Gives a list of outcomes (see tests/spec/outcomes.mjs). `pass` may be NULL. */
json_t *script_run(const char *dir, const json_t *commands, const spec_pass *pass);

/* The path of the module that a command or another entry of a script names. Release with free(). */
char *script_module_path(const char *dir, const json_t *entry);

#endif
