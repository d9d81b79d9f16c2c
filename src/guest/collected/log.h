/* The event log of a heap that has a collector. Such a module has one thread. */
#ifndef WS_GUEST_COLLECTED_LOG_H
#define WS_GUEST_COLLECTED_LOG_H

#include "format/collected.h"
#include "format/heap.h"
#include "guest/abi.h"

void log_event(ws_heap_event_kind kind, uint32_t stack, uint32_t address, uint32_t size);
void log_time(void);
/* Also logs the class if it differs from the last, and now and then the time. */
void log_allocation(uint32_t stack, uint32_t class, uint32_t address, uint32_t size);
/* Logs the memory's size if it has grown. */
void log_memory(void);
/* The id of a call at `offset` under the stack `parent`, which is 0 for none. */
uint32_t log_stack(uint32_t parent, uint32_t offset);
/* Zeroed whole pages. NULL, with a note in the log, if the probe memory is full. */
void *take_memory(uint32_t bytes);

#endif
