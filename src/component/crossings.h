/* From a component's wiring to what each part needs to know of it. */
#ifndef WS_COMPONENT_CROSSINGS_H
#define WS_COMPONENT_CROSSINGS_H

#include "component/scope.h"

/* Lists the component's core instances, and fills in the parts. */
void ws_find_crossings(const ws_wiring *w);

#endif
