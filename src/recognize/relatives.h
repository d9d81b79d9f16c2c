/* From the function that allocates to the rest of its family. */
#ifndef WS_RECOGNIZE_RELATIVES_H
#define WS_RECOGNIZE_RELATIVES_H

#include "recognize/family.h"
#include "recognize/named.h"
#include "recognize/workbench.h"

/* `family` has at least its first entry, `tried` and `headers`. This finds its state, and makes
 * each function that works on that an entry, a helper, a chore or an inliner. A function becomes an
 * entry if `named` has it, or if it passes a trial. */
void ws_find_relatives(ws_family *family, ws_workbench *bench, const ws_named_vec *named);

#endif
