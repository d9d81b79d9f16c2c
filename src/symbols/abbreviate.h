/* Shorter spellings of a demangled name, for people to read and to type. */
#ifndef WS_SYMBOLS_ABBREVIATE_H
#define WS_SYMBOLS_ABBREVIATE_H

#include "base/buf.h"

/* Appends `name`, without as much as it takes to fit in `width` characters. What tells least goes
 * first: ABI tags and inline namespaces, the return type, paths inside brackets, template
 * arguments, parameters, traits, and then outer scopes. The function's own name stays, fitting or
 * not. */
void ws_name_abbreviate(ws_buf *out, ws_str name, size_t width);

/* Whether `typed` is `name`, or its last scopes, once neither has template arguments, parameters or
 * the rest of what abbreviation leaves out. So an abbreviated name finds its function. */
bool ws_name_answers_to(ws_str name, ws_str typed);

#endif
