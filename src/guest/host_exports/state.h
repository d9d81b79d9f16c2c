/* What the run-time of `--host exports` gets from the code that links it.
 *
 * The run-time's memory is the one that the host reads pieces from, which without multi-memory is
 * the guest's own. So it has no statics and no stack, and its variables are globals of the module.
 */
#ifndef WS_GUEST_HOST_EXPORTS_STATE_H
#define WS_GUEST_HOST_EXPORTS_STATE_H

#include "guest/abi.h"

#define VARIABLE(type, name)                \
    type WS_GUEST_IMPORT(get_##name)(void); \
    void WS_GUEST_IMPORT(set_##name)(type value)

VARIABLE(void *, piece);        /* being filled, or NULL */
VARIABLE(uint64_t, chain);      /* 0 before the first piece */
VARIABLE(uint32_t, open_calls); /* of exports */
VARIABLE(uint32_t, place);      /* of the last instruction that may trap, or 0 */
VARIABLE(uint32_t, exit);       /* the status plus 1, until it is saved */
VARIABLE(uint32_t, hidden);     /* pages at the end of the memory that the guest does not see */
VARIABLE(uint32_t, hidden_end); /* the memory's size when that was last true */

/* These never change. */
uint64_t WS_GUEST_IMPORT(get_module)(void);
uint64_t WS_GUEST_IMPORT(get_description)(void);
uint32_t WS_GUEST_IMPORT(get_directory)(void); /* 0 if there is no probe memory */
uint32_t WS_GUEST_IMPORT(get_guest_max)(void); /* in pages */
uint32_t WS_GUEST_IMPORT(get_path_size)(void);

void WS_GUEST_IMPORT(copy_path)(void *to);
/* Calls `put` for each counter that has changed, if the counters are globals. */
void WS_GUEST_IMPORT(dump)(void);
/* Tells the tool that no call is open. */
void WS_GUEST_IMPORT(unwind)(void);

uint32_t WS_GUEST_IMPORT(probe_load)(uint32_t address);
void WS_GUEST_IMPORT(probe_store)(uint32_t address, uint32_t value);
void WS_GUEST_IMPORT(probe_read)(void *to, uint32_t from, uint32_t size);
/* A third memory holds the probe memory's words as they were last saved. The first function makes
 * it as large, or returns false. The second gives the address of the first word that differs, or
 * one that is not below `end`. The third copies a word there, and gives what that added to it. */
bool WS_GUEST_IMPORT(cover)(void);
uint32_t WS_GUEST_IMPORT(next_change)(uint32_t from, uint32_t end);
uint64_t WS_GUEST_IMPORT(take_change)(uint32_t address);

/* ---- room.c ---- */

/* The start of a page that is ours, with nothing of the guest's after it; NULL if there is none. */
void *take_pages(void);
/* Makes those pages reach an address. */
bool reach(uint64_t end);

#endif
