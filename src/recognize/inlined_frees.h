/* Of an allocator without headers, only an inlined free can be followed. It reads the allocator's
 * state, and puts a pointer that the program already had on a list that starts there. */
#ifndef WS_RECOGNIZE_INLINED_FREES_H
#define WS_RECOGNIZE_INLINED_FREES_H

#include "recognize/sites.h"

/* As ws_find_inlined. */
ws_inlined_effect ws_find_inlined_frees(const ws_facts *facts, const ws_family *family,
                                        const ws_body *body, ws_operands *v,
                                        ws_inlined_sites *sites);

#endif
