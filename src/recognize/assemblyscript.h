/* Recognises an AssemblyScript module, and the runtime's code in it. */
#ifndef WS_RECOGNIZE_ASSEMBLYSCRIPT_H
#define WS_RECOGNIZE_ASSEMBLYSCRIPT_H

#include "recognize/recognition.h"

/* Fills in `r->as`, and marks the runtime's functions. */
bool ws_recognize_assemblyscript(ws_recognition *r, ws_error *err);
/* Whether an access may be the runtime's own. */
bool ws_as_exempts(const ws_recognition *r, const ws_body *body, uint32_t position);
/* Whether a function is the accessor of a field. */
bool ws_as_is_generated(const ws_recognition *r, const ws_body *body);
/* The function with that name and shape, or WS_NONE. */
uint32_t ws_as_func(const ws_facts *facts, const char *name, size_t params, size_t results);

#endif
