/* Finds an allocator's code where an optimiser has inlined it into a function of the program. */
#ifndef WS_RECOGNIZE_INLINED_H
#define WS_RECOGNIZE_INLINED_H

#include "recognize/sites.h"

/* Marks `sites`, which has an item for each instruction. `v` is scratch space. */
ws_inlined_effect ws_find_inlined(const ws_facts *facts, const ws_family *family,
                                  const ws_body *body, ws_operands *v, ws_inlined_sites *sites);

/* For the next instruction, in any function: WS_SITE_HEADER and WS_SITE_SIZE if it may be a
 * harmless read of a header of that kind. calloc, malloc_usable_size and Rust's dealloc are inlined
 * freely. */
uint32_t ws_header_read(uint32_t headers, const ws_operands *v, bool exempt);

#endif
