/* A range of addresses of which a growing first part can be read and written. */
#ifndef WS_OS_RESERVATION_H
#define WS_OS_RESERVATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ws_reservation {
    uint8_t *data;
    _Atomic size_t size; /* of the usable part */
    size_t capacity;
    size_t guard; /* the bytes before `data` and after the capacity, which always fault */
} ws_reservation;

/* All sizes are multiples of the page size. These return false, with errno, on failure. New bytes
 * are zeros, and take no memory until they are written. */
bool ws_reserve(ws_reservation *range, size_t capacity, size_t guard);
/* Does nothing if the usable part is that large already. */
bool ws_reservation_grow(ws_reservation *range, size_t size);
void ws_reservation_free(ws_reservation *range);

/* Whether the process has a limit such as that of `ulimit -v`. */
bool ws_address_space_is_limited(void);

#endif
