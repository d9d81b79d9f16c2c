/* Lets an instance add to a recording that other instances write too. */
#ifndef WS_GUEST_HOST_WASI_JOIN_H
#define WS_GUEST_HOST_WASI_JOIN_H

#include "guest/host_wasi/place.h"

/* Adds `bits` to the number that tells this instance's chunks from the others', and gives it. */
uint32_t WS_GUEST_IMPORT(identity)(uint32_t bits);

uint32_t WS_GUEST_IMPORT(prelude_size)(void);

/* As place_open_new. Sets `*described` if the recording has this module's prelude already. */
uint32_t join(uint32_t *file, bool *described);

#endif
