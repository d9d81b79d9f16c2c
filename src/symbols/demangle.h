/* C++ and Rust names as c++filt prints them, but with no hash on a Rust name. */
#ifndef WS_SYMBOLS_DEMANGLE_H
#define WS_SYMBOLS_DEMANGLE_H

#include "base/buf.h"

/* Appends the readable form of `name`: the name itself if it is not mangled, or is too long or too
 * deep to demangle. Returns whether the two differ. */
bool ws_demangle(ws_buf *out, ws_str name);

/* A demangled name without its return type, parameter list and qualifiers: "ns::f<int>" for
 * "void ns::f<int>(int) const". It borrows from `name`. */
ws_str ws_name_without_params(ws_str name);

#endif
