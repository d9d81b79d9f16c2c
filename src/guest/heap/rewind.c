/* Notices when JavaScript copies an earlier image back over the guest's memory, as some packages do
 * to run main again. The allocator has then forgotten the later blocks, and giving it one from the
 * quarantine would corrupt it. So a word of the guest's memory counts the allocator's calls. */
#include "guest/heap/runtime.h"

enum { STEP = 0x3779b9e1 }; /* so that no earlier content is likely to match */

bool heap_rewound;
static uint32_t stamp_address, stamp, null_end;

void rewind_watch(const thread *t, uint32_t address)
{
    null_end = t->config.null_end; /* a side module knows of none */
    stamp_address = address;
    rewind_stamp();
}

HOT void rewind_stamp(void)
{
    if (stamp_address)
        guest_store32(stamp_address, stamp += STEP);
}

void rewind_allow_write(uint32_t address, uint32_t bytes)
{
    if (address < (uint64_t)stamp_address + sizeof stamp &&
        stamp_address < (uint64_t)address + bytes)
        stamp_address = 0;
}

COLD static void start_afresh(thread *t)
{
    stamp_address = 0;
    heap_rewound = true;
    while (quarantine_pop(0))
        continue;
    for (block *b = block_next(NULL), *next; b; b = next) {
        next = block_next(b);
        block_remove(b);
    }
    uint32_t end = guest_size() >> 32 ? UINT32_MAX : (uint32_t)guest_size();
    shadow_set(null_end, end - null_end, false);
    forget_fences();
    log_note(t, WS_NOTE_REWOUND);
}

HOT bool rewind_noticed(thread *t)
{
    if (!stamp_address || guest_load32(stamp_address) == stamp)
        return false;
    start_afresh(t);
    return true;
}
