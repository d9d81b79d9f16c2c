/* Probe memory for a run-time's tables. V8 visits every shared memory whenever one of them grows,
 * so an instance that needs little must get by on what it starts with. */
#ifndef WS_GUEST_LEDGER_PAGES_H
#define WS_GUEST_LEDGER_PAGES_H

#include "guest/abi.h"

/* For the heap's first instance: zeroed memory to use up before the memory is grown. */
void pages_offer(uint32_t address, uint32_t bytes);
/* Zeroed, aligned to a cache line and never given back; NULL if the memory cannot grow. */
void *pages_take(uint32_t bytes);

#endif
