/* Options as given: a list of names and values, in order.
 *
 * The command line fills it, and it reaches a pass unchanged, also through a JavaScript host. The
 * strings are borrowed. A zeroed ws_settings is empty. */
#ifndef WS_BASE_SETTINGS_H
#define WS_BASE_SETTINGS_H

#include "base/error.h"
#include "base/str.h"
#include "base/vec.h"

typedef struct ws_setting {
    const char *name;  /* the long option, without its dashes */
    const char *value; /* "" for a flag */
} ws_setting;

typedef WS_VEC(ws_setting) ws_settings;

void ws_settings_add(ws_settings *settings, const char *name, const char *value);

/* The last value given for `name`, or NULL. `settings` may be NULL. */
const char *ws_settings_get(const ws_settings *settings, const char *name);
bool ws_settings_has(const ws_settings *settings, const char *name);
/* Each value of a repeated option in turn, then NULL. Start with `*at` at 0. */
const char *ws_settings_next(const ws_settings *settings, const char *name, size_t *at);

/* A whole number, with an optional K, M or G. Leaves `*value` alone if the option is absent. */
bool ws_settings_number(const ws_settings *settings, const char *name, uint64_t *value,
                        ws_error *err);

#endif
