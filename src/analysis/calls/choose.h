/* Turns --only, --all, --skip and --arg into the settings that the `calls` pass takes. */
#ifndef WS_ANALYSIS_CALLS_CHOOSE_H
#define WS_ANALYSIS_CALLS_CHOOSE_H

#include "base/settings.h"
#include "symbols/symbols.h"

/* Fails if an option is malformed, whatever the module. */
bool ws_calls_check_options(const ws_settings *settings, ws_error *err);

/* Adds to `settings`, with strings in `arena`. A pattern that matches nothing is only a warning. */
bool ws_calls_choose(const ws_module *module, ws_symbols *symbols, ws_settings *settings,
                     ws_arena *arena, ws_error *err);

/* Like ws_str_split at commas, but for those between the brackets of a C++ name. */
bool ws_calls_next_pattern(ws_str *rest, ws_str *pattern);
/* Whether a pattern names a function: as N or func[N], or as a glob over its name, mangled,
 * demangled or without parameters, or over MODULE.NAME for an import. */
bool ws_calls_matches(const ws_module *module, ws_symbols *symbols, uint32_t func, ws_str pattern);

#endif
