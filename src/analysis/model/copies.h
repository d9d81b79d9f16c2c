/* One source function in several modules, such as `memcpy` in each binary of a test suite.
 *
 * Its copies stay separate functions of the profile, since each has its own code. One of them, the
 * primary, stands for all: frames and totals name it, and it has their calls. Functions are copies
 * if they have the same name and the same declaration or, without line information, the same
 * instructions. A function that has no name is never a copy. */
#ifndef WS_ANALYSIS_MODEL_COPIES_H
#define WS_ANALYSIS_MODEL_COPIES_H

#include "analysis/model/profile.h"

/* Sets `primary`, `next_copy` and `label` in the profile's functions. Later calls do nothing. */
void ws_profile_join_copies(ws_profile *profile);

/* The function's name, and after it its file or its module if another module has an unrelated
 * function of that name. For formats that tell functions apart by name alone. */
const char *ws_function_label(ws_profile *profile, uint32_t function);
/* The name followed by its file, or else its module, whether or not it has a namesake. */
const char *ws_function_qualified(ws_profile *profile, uint32_t function);

/* How many modules have a copy of this primary, itself included. */
size_t ws_function_module_count(const ws_profile *profile, uint32_t function);

/* The address in the primary of the instruction at an address in a copy. WS_NO_ADDRESS if the two
 * were compiled to different instructions. */
uint64_t ws_primary_address(ws_profile *profile, uint32_t function, uint64_t address);

#endif
