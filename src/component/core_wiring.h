/* The definitions that join core modules to a component: core instances, and the functions of the
 * canonical ABI. */
#ifndef WS_COMPONENT_CORE_WIRING_H
#define WS_COMPONENT_CORE_WIRING_H

#include "component/scope.h"

/* One definition each, which they add to the scope. */
void ws_read_core_instance(ws_wiring *w, ws_cursor *in, ws_scope *scope);
void ws_read_canon(ws_wiring *w, ws_cursor *in, ws_scope *scope);

#endif
