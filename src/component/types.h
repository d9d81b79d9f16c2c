/* Decodes a component's type definitions. */
#ifndef WS_COMPONENT_TYPES_H
#define WS_COMPONENT_TYPES_H

#include "component/scope.h"

/* One definition each, which they add to the scope. */
void ws_read_component_type(ws_wiring *w, ws_cursor *in, ws_scope *scope);
void ws_read_core_type(ws_wiring *w, ws_cursor *in, ws_scope *scope);

/* These read the index of a type. The second gives a new function of that type. */
const ws_wit_name *ws_read_resource(ws_wiring *w, ws_cursor *in, const ws_scope *scope);
ws_item *ws_read_typed_func(ws_wiring *w, ws_cursor *in, const ws_scope *scope);
/* Reads the type of an import or an export, and gives a new item of that type. */
ws_item *ws_read_extern_type(ws_wiring *w, ws_cursor *in, const ws_scope *scope);

#endif
