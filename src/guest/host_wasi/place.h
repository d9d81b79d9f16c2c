/* Where the recording goes, among the directories that the engine has given the guest. */
#ifndef WS_GUEST_HOST_WASI_PLACE_H
#define WS_GUEST_HOST_WASI_PLACE_H

#include "guest/abi.h"
#include "guest/host_wasi/record.h"

/* Copies up to `most` bytes of a text from `offset` on, and gives their number. */
uint32_t WS_GUEST_IMPORT(text)(ws_record_text which, void *to, uint32_t offset, uint32_t most);
/* Whether several instances write one recording. */
bool WS_GUEST_IMPORT(appends)(void);
uint32_t WS_GUEST_IMPORT(fd_close)(uint32_t fd);

typedef enum opening {
    EXISTING,
    REPLACE, /* keeps an earlier recording as .old */
    CREATE,  /* fails if there is one */
} opening;

/* Opens the recording for the first time. Returns a number above 2 that stands for its place, or 0
 * on failure. */
uint32_t place_open_new(opening how, uint32_t *file);
/* Opens it again, to append. */
bool place_open(uint32_t place, uint32_t *file);

#endif
