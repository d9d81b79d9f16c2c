/* Chooses the allocators to watch, from those found by trial, by shape and by name. */
#ifndef WS_RECOGNIZE_LAYERS_H
#define WS_RECOGNIZE_LAYERS_H

#include "recognize/recognition.h"
#include "recognize/scratch.h"

/* Fills the families that are still empty, and finds the wrappers above them. */
void ws_find_families(ws_recognition *r, const ws_scratch_engine *engine);

#endif
