/* Notices when JavaScript copies an earlier image back over the guest's memory, as some packages do
 * to run main again. The allocator has then forgotten the later blocks, and giving it one from the
 * quarantine would corrupt it. So two words that the program may not touch, near address 0 and in
 * the guard below the heap, count the allocator's calls. */
#include "guest/heap/runtime.h"

/* The count goes in steps that no other content is likely to match. */
static const uint32_t STEP = 0x3779b9e1, STEP_INVERSE = 0xa4144a21;
enum { LOW_PLACE = 64 };

bool heap_rewound;
static bool watching;
/* An image may end before the heap begins, or leave out the first page. Each is 0 if not in use. */
static uint32_t places[2];
static uint32_t stamp, null_end;

void rewind_start(const thread *t)
{
    const ws_heap_config *config = &t->config;
    watching = (config->mode & (WS_MODE_SHARED | WS_MODE_THREADS)) == WS_MODE_SHARED &&
               (config->families[0].flags | config->families[1].flags) & WS_FAMILY_QUARANTINE;
    null_end = config->null_end; /* a side module knows of none */
    if (watching && null_end >= LOW_PLACE + sizeof stamp && null_end <= guest_size() &&
        !guest_load32(LOW_PLACE))
        places[0] = LOW_PLACE;
    rewind_stamp();
}

bool rewind_is_watched(void)
{
    return watching;
}

void rewind_watch_guard(uint32_t address)
{
    places[1] = watching ? address : 0;
    rewind_stamp();
}

HOT void rewind_stamp(void)
{
    if (!watching)
        return;
    stamp += STEP;
    for (uint32_t i = 0; i < 2; i++)
        if (places[i])
            guest_store32(places[i], stamp);
}

void rewind_make_way(uint32_t address, uint32_t bytes)
{
    for (uint32_t i = 0; i < 2; i++)
        if (places[i] && address < (uint64_t)places[i] + sizeof stamp &&
            places[i] < (uint64_t)address + bytes) {
            if (guest_load32(places[i]) == stamp)
                guest_store32(places[i], 0);
            places[i] = 0;
        }
}

COLD static void start_afresh(thread *t)
{
    places[1] = 0;
    rewind_stamp();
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
    /* Anything but an earlier count is the host's own data: some glue passes its input there. */
    if (places[0] && guest_load32(places[0]) * STEP_INVERSE > stamp * STEP_INVERSE)
        places[0] = 0;
    for (uint32_t i = 0; watching && i < 2; i++)
        if (places[i] && guest_load32(places[i]) != stamp) {
            start_afresh(t);
            return true;
        }
    return false;
}
