/* The last stage of recognition: experiments that show whether a function behaves as a supposed
 * entry of an allocator should. Each starts a new instance. The functions must be loaded. */
#ifndef WS_RECOGNIZE_TRIAL_H
#define WS_RECOGNIZE_TRIAL_H

#include "recognize/entry.h"
#include "recognize/workbench.h"

typedef enum ws_trial_verdict {
    WS_TRIAL_PASSED,
    WS_TRIAL_UNSURE, /* it trapped, ran out of fuel or refused, as it may without its host */
    WS_TRIAL_FAILED, /* what it gave are no separate blocks */
} ws_trial_verdict;

typedef struct ws_habits {
    uint64_t first_block;
    uint32_t headers;   /* WS_FAMILY_DLMALLOC, WS_FAMILY_FOOTERS or 0 */
    uint32_t size_word; /* for any other header: how far before a block its size lies, or 0 */
} ws_habits;

/* Whether it gives disjoint, aligned, writable blocks of about the size asked for. */
ws_trial_verdict ws_try_alloc(ws_workbench *bench, const ws_entry *alloc, ws_habits *habits);

/* In the rest, `alloc` has passed. */

/* Whether `freer` makes blocks available again, and harms no other. */
bool ws_try_free(ws_workbench *bench, const ws_entry *alloc, const ws_entry *freer);
/* Whether `entry` does the job of its role for the blocks of `alloc`. `freer` may be NULL. This may
 * add flags to the entry, and change the role of a realloc that never moves a block. */
bool ws_try_entry(ws_workbench *bench, const ws_entry *alloc, const ws_entry *freer,
                  ws_entry *entry);

/* Adds to `state` the statics that allocating and freeing change: any of the module's plain ones,
 * and those of `arrays`. Returns one that is 0 until the first allocation and then fixed, or 0. */
uint32_t ws_observe_state(ws_workbench *bench, const ws_entry *alloc, const ws_entry *freer,
                          const ws_u32_vec *arrays, ws_u32_vec *state);

#endif
