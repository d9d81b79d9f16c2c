/* Notices when JavaScript copies an earlier image back over the guest's memory, as some packages do
 * to run main again. The allocator has then forgotten the later blocks, and giving it one from the
 * quarantine would corrupt it.
 *
 * A word in our guard block counts the allocator's calls, and an image has an older count. An image
 * from before the first allocation may not cover the guard. It shows in the witness, a variable of
 * the allocator that goes back to 0. */
#include "guest/heap/runtime.h"

/* The count goes in steps that no other content is likely to match. */
static const uint32_t STEP = 0x3779b9e1;

bool heap_rewound, heap_guarded;
static bool watching, witness_was_set;
static uint32_t place, stamp; /* the place is 0 while there is no count */

void rewind_start(const thread *t)
{
    const ws_heap_config *config = &t->config;
    watching = (config->mode & (WS_MODE_SHARED | WS_MODE_THREADS)) == WS_MODE_SHARED &&
               (config->families[0].flags | config->families[1].flags) & WS_FAMILY_QUARANTINE;
}

bool rewind_is_watched(void)
{
    return watching;
}

void rewind_watch_guard(uint32_t address)
{
    place = watching ? address : 0;
    rewind_stamp();
}

HOT void rewind_stamp(void)
{
    if (place)
        guest_store32(place, stamp += STEP);
}

void rewind_make_way(uint32_t address, uint32_t bytes)
{
    if (!place || address >= (uint64_t)place + sizeof stamp || place >= (uint64_t)address + bytes)
        return;
    if (guest_load32(place) == stamp)
        guest_store32(place, 0);
    place = 0;
}

COLD static void start_afresh(thread *t)
{
    place = 0;
    heap_rewound = true;
    heap_guarded = witness_was_set = false;
    while (quarantine_oldest(0))
        quarantine_pop();
    for (block *b = block_next(NULL), *next; b; b = next) {
        next = block_next(b);
        block_remove(b);
    }
    uint32_t end = guest_size() >> 32 ? UINT32_MAX : (uint32_t)guest_size();
    shadow_set(t->config.null_end, end - t->config.null_end, false);
    forget_fences();
    log_note(t, WS_NOTE_REWOUND);
}

HOT bool rewind_noticed(thread *t)
{
    if (!watching)
        return false;
    bool witness_is_set = t->config.witness && guest_load32(t->config.witness);
    bool rewound = (place && guest_load32(place) != stamp) ||
                   (t->config.witness && witness_was_set && !witness_is_set);
    witness_was_set |= witness_is_set;
    if (rewound)
        start_afresh(t);
    return rewound;
}
