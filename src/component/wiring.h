/* Works out what a component instantiates, and what each import and export leads to. */
#ifndef WS_COMPONENT_WIRING_H
#define WS_COMPONENT_WIRING_H

#include "component/component.h"

/* Fills in all but the parts' modules and offsets, which it is given. */
bool ws_component_wire(ws_component *component, ws_error *err);

#endif
