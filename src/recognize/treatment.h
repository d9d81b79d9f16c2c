/* Decides how far each family can be checked without harm to the program. */
#ifndef WS_RECOGNIZE_TREATMENT_H
#define WS_RECOGNIZE_TREATMENT_H

#include "recognize/recognition.h"

/* Marks the allocators' functions, and fills in each family's `treatment`. */
void ws_decide_treatment(ws_recognition *r);

/* An entry as the run-time takes it: see format/heap_config.h. */
uint32_t ws_entry_code(const ws_recognition *r, size_t family, const ws_entry *entry);

#endif
