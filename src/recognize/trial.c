#include "recognize/trial.h"

#include <string.h>

enum { SMALL = 24, MEDIUM = 200, LARGE = 3000, STRICT_ALIGN = 512 };
enum {
    MOST_BLOCKS = 64,
    MOST_ROUNDS = 700,
    ARRAY_BYTES = 1024,
    CHUNK_SLACK = 64,
    LARGEST_HEADER = 16
};
/* Below any toolchain's data: room for a result, and for a string. */
enum { AT_RESULT = 16, AT_TEXT = 32, LOWEST_DATA = 1024 };

typedef struct block {
    uint64_t address, size;
} block;

typedef struct experiment {
    ws_workbench *bench;
    const ws_entry *alloc, *freer;
    block live[MOST_BLOCKS];
    size_t count;
    ws_trial_verdict verdict; /* if the experiment has gone wrong */
} experiment;

typedef struct request {
    uint64_t pointer, size, count, align, old_size;
} request;

static bool start(experiment *x)
{
    x->count = 0;
    x->verdict = WS_TRIAL_UNSURE;
    return ws_workbench_restart(x->bench);
}

static uint64_t word_at(const experiment *x, uint64_t address, size_t bytes)
{
    uint64_t word = 0;
    const uint8_t *at = ws_workbench_bytes(x->bench, address, bytes);
    if (at)
        memcpy(&word, at, bytes);
    return word;
}

static uint64_t argument(const experiment *x, const ws_entry *entry, size_t i, const request *r)
{
    uint64_t align = r->align ? r->align : x->bench->facts->wide ? 8 : 4;
    switch (entry->params[i]) {
    case 's':
        return r->size;
    case 'n':
        return r->count ? r->count : 1;
    case 'a':
    case 'l':
        return ws_entry_takes(x->alloc, 'l') ? (uint64_t)__builtin_ctzll(align) : align;
    case 'p':
        return r->pointer;
    case 'o':
        return r->old_size;
    case 'r':
        return AT_RESULT;
    default:
        /* No block has this size, so an entry that needs its size there fails. */
        return i == 0 ? ws_entry_self(entry, x->bench->facts) : 1;
    }
}

static bool invoke(const experiment *x, const ws_entry *entry, request r, uint64_t *result)
{
    uint64_t values[WS_SCRATCH_MAX_VALUES] = {0};
    for (size_t i = 0; entry->params[i]; i++)
        values[i] = argument(x, entry, i, &r);
    if (!ws_workbench_call(x->bench, entry->func, values))
        return false;
    bool wide = x->bench->facts->wide;
    if (entry->flags & WS_ENTRY_OUT)
        *result = (uint32_t)values[0] ? 0 : word_at(x, AT_RESULT, wide ? 8 : 4);
    else
        *result = wide ? values[0] : (uint32_t)values[0];
    return true;
}

static bool overlap(block a, block b)
{
    return a.address < b.address + b.size && b.address < a.address + a.size;
}

/* As a pointer this leads outside the memory, so code that follows a block's fields traps. */
static uint8_t pattern_of(block b)
{
    return (uint8_t)(0x81 + (b.address / 8 * 37) % 0x7e);
}

static bool holds(const experiment *x, uint64_t address, uint64_t size, uint8_t byte)
{
    const uint8_t *at = ws_workbench_bytes(x->bench, address, size);
    return at && at[0] == byte && memcmp(at, at + 1, size - 1) == 0;
}

static bool all_intact(experiment *x)
{
    for (const block *b = x->live; b < x->live + x->count; b++)
        if (!holds(x, b->address, b->size, pattern_of(*b))) {
            x->verdict = WS_TRIAL_FAILED;
            return false;
        }
    return true;
}

/* Checks a new block against the live ones, and fills it. */
static bool accept(experiment *x, block b)
{
    /* An older Emscripten's JavaScript says where the heap starts. Without it, that is at 0. */
    if (!b.address || (b.address < LOWEST_DATA && x->bench->facts->module->imported[WS_MEMORY]))
        return false;
    uint8_t *bytes = ws_workbench_bytes(x->bench, b.address, b.size);
    bool separate = bytes && b.address % 4 == 0;
    for (const block *other = x->live; other < x->live + x->count; other++) {
        if (other->address == b.address)
            return false; /* it may serve one block at a time */
        separate &= !overlap(*other, b);
    }
    if (!separate) {
        x->verdict = WS_TRIAL_FAILED;
        return false;
    }
    memset(bytes, pattern_of(b), b.size);
    if (x->count < MOST_BLOCKS)
        x->live[x->count++] = b;
    return true;
}

/* These give the block's address, or 0. */
static uint64_t take_with(experiment *x, const ws_entry *entry, request r)
{
    block b = {0, r.size * (r.count ? r.count : 1)};
    return invoke(x, entry, r, &b.address) && accept(x, b) ? b.address : 0;
}

static uint64_t take(experiment *x, uint64_t size)
{
    return take_with(x, x->alloc, (request){.size = size});
}

static block forget(experiment *x, size_t which)
{
    block b = x->live[which];
    x->live[which] = x->live[--x->count];
    return b;
}

static bool give_back(experiment *x, size_t which)
{
    block b = forget(x, which);
    uint64_t ignored;
    return invoke(x, x->freer, (request){.pointer = b.address, .old_size = b.size}, &ignored);
}

/* Resizes a live block, which must keep its contents. */
static uint64_t resize(experiment *x, const ws_entry *entry, size_t which, request r)
{
    block old = forget(x, which), now = {0, r.size};
    r.pointer = old.address;
    r.old_size = old.size;
    return invoke(x, entry, r, &now.address) &&
                   holds(x, now.address, WS_MIN(old.size, now.size), pattern_of(old)) &&
                   accept(x, now)
               ? now.address
               : 0;
}

/* The least distance between two of the last four blocks. */
static uint64_t spacing(const experiment *x)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = x->count - 4; i < x->count; i++)
        for (size_t j = x->count - 4; j < x->count; j++)
            if (x->live[i].address < x->live[j].address)
                least = WS_MIN(least, x->live[j].address - x->live[i].address);
    return least;
}

static uint32_t header_kind(const experiment *x)
{
    uint32_t kinds = x->bench->facts->wide ? 0 : WS_FAMILY_HEADERS;
    for (const block *b = x->live; b < x->live + x->count; b++) {
        uint64_t head = word_at(x, b->address - 4, 4);
        if (!(head & 2) || (head & ~UINT64_C(7)) - 4 - b->size >= CHUNK_SLACK)
            kinds &= ~(uint32_t)WS_FAMILY_DLMALLOC;
        if (head % 4 || head - 8 - b->size >= CHUNK_SLACK ||
            word_at(x, b->address + head - 8, 4) != head)
            kinds &= ~(uint32_t)WS_FAMILY_FOOTERS;
    }
    return kinds;
}

/* The last eight blocks are four small ones and four large ones. */
static uint32_t find_size_word(const experiment *x)
{
    const block *small = x->live + x->count - 8, *large = small + 4;
    for (uint32_t back = x->bench->facts->wide ? 8 : 4; back <= LARGEST_HEADER; back += 4) {
        uint64_t a = word_at(x, small[1].address - back, 4),
                 b = word_at(x, large[1].address - back, 4);
        bool fits = a && a < b;
        for (size_t i = 2; i < 4; i++)
            fits &= word_at(x, small[i].address - back, 4) == a &&
                    word_at(x, large[i].address - back, 4) == b;
        if (fits)
            return back;
    }
    return 0;
}

static bool takes_small_blocks(experiment *x)
{
    static const uint64_t sizes[] = {SMALL, MEDIUM, 8, 64, 104, MEDIUM, 8, 40};
    for (size_t i = 0; i < WS_COUNT_OF(sizes); i++)
        if (!take(x, sizes[i]))
            return false;
    return all_intact(x);
}

/* What takes a number of pages or of elements leaves wide gaps. */
static bool packs(experiment *x, uint64_t size, uint64_t most_apart)
{
    for (int i = 0; i < 4; i++)
        if (!take(x, size))
            return false;
    return spacing(x) <= most_apart;
}

static bool honours_parameters(experiment *x)
{
    const ws_entry *alloc = x->alloc;
    bool aligns = ws_entry_takes(alloc, 'a') || ws_entry_takes(alloc, 'l');
    for (int i = 0; aligns && i < 4; i++) {
        uint64_t address =
            take_with(x, alloc, (request){.size = STRICT_ALIGN, .align = STRICT_ALIGN});
        if (!address || address % STRICT_ALIGN || !take(x, MEDIUM))
            return false;
    }
    return !ws_entry_takes(alloc, 'n') ||
           (take_with(x, alloc, (request){.size = 600, .count = 5}) &&
            take_with(x, alloc, (request){.size = 4, .count = 600}));
}

static ws_trial_verdict try_alloc_once(experiment *x, ws_habits *habits)
{
    if (!start(x) || !takes_small_blocks(x))
        return x->verdict;
    bool sound = packs(x, SMALL, 1024) && packs(x, LARGE, LARGE * 3 / 2);
    *habits = (ws_habits){x->live[0].address, header_kind(x), sound ? find_size_word(x) : 0};
    /* A method that was given no object must not have made one of address 0. */
    if (x->alloc->params[0] == '_' && !ws_entry_self(x->alloc, x->bench->facts))
        sound &= holds(x, 0, LOWEST_DATA / 2, 0);
    return sound && honours_parameters(x) && takes_small_blocks(x) ? WS_TRIAL_PASSED
                                                                   : WS_TRIAL_UNSURE;
}

ws_trial_verdict ws_try_alloc(ws_workbench *bench, const ws_entry *alloc, ws_habits *habits)
{
    experiment x = {bench, alloc};
    ws_trial_verdict verdict;
    do
        verdict = try_alloc_once(&x, habits);
    while (ws_workbench_wants_retry(bench));
    return verdict;
}

/* Whether the memory of a block that has gone comes back. Some allocators first use up a page. */
static bool comes_back(experiment *x, block gone)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        uint64_t address = take(x, gone.size);
        if (!address || overlap((block){address, gone.size}, gone))
            return address != 0;
        x->count--;
    }
    return false;
}

static bool churns(experiment *x)
{
    uint32_t seed = 1;
    for (int step = 0; step < 120; step++) {
        seed = seed * 1103515245 + 12345;
        bool frees = x->count > 24 || (x->count && seed >> 30 == 0);
        uint64_t size = 8 + (seed >> 8) % (seed >> 29 & 1 ? LARGE : MEDIUM) / 8 * 8;
        if (!(frees ? give_back(x, (seed >> 16) % x->count) : take(x, size) != 0))
            return false;
    }
    return all_intact(x);
}

static bool try_free_once(experiment *x)
{
    static const uint64_t sizes[] = {LARGE, SMALL, MEDIUM};
    if (!start(x))
        return false;
    for (size_t i = 0; i < WS_COUNT_OF(sizes); i++) {
        block b = {take(x, sizes[i]), sizes[i]};
        if (!b.address || !take(x, sizes[i]) || !give_back(x, x->count - 2) || !comes_back(x, b))
            return false;
    }
    return churns(x);
}

bool ws_try_free(ws_workbench *bench, const ws_entry *alloc, const ws_entry *freer)
{
    experiment x = {bench, alloc, freer};
    bool passed;
    do
        passed = try_free_once(&x);
    while (ws_workbench_wants_retry(bench));
    return passed;
}

/* The distance from a block that `entry` gives to the next one of that size. 0 on failure. */
static uint64_t footprint(experiment *x, const ws_entry *entry, uint64_t size)
{
    if (!start(x) || !take(x, SMALL) || !take(x, SMALL))
        return 0;
    uint64_t first = entry->role == WS_ROLE_REALLOC ? resize(x, entry, 0, (request){.size = size})
                                                    : take_with(x, entry, (request){.size = size});
    return first ? take(x, size) - first : 0;
}

/* A function that adds to the size, with the allocator inlined into it, is no entry. One of these
 * sizes fills its chunk, so that a single byte more shows. */
static bool takes_exact_size(experiment *x, const ws_entry *entry)
{
    for (uint64_t size = 1012; size <= 1024; size += 4) {
        uint64_t expected = footprint(x, x->alloc, size);
        if (!expected || footprint(x, entry, size) != expected)
            return false;
    }
    return true;
}

static bool try_other_alloc(experiment *x, const ws_entry *entry)
{
    ws_habits ignored;
    return ws_try_alloc(x->bench, entry, &ignored) == WS_TRIAL_PASSED &&
           (!x->freer || ws_try_free(x->bench, entry, x->freer)) &&
           (entry->flags & WS_ENTRY_ALIGNED || takes_exact_size(x, entry));
}

static bool clears_new_bytes(experiment *x, const ws_entry *entry)
{
    if (!x->freer || !start(x) || !take(x, SMALL) || !take(x, SMALL))
        return false;
    while (x->count < MOST_BLOCKS && take(x, LARGE))
        continue;
    while (x->count > 2 && give_back(x, x->count - 1))
        continue;
    uint64_t address;
    request r = {.pointer = x->live[0].address, .size = LARGE, .old_size = SMALL};
    return invoke(x, entry, r, &address) && holds(x, address + MEDIUM, LARGE - MEDIUM, 0);
}

/* It refuses to grow a block that has a neighbour, and agrees to keep its size. */
static bool resizes_in_place(experiment *x, const ws_entry *entry)
{
    uint64_t grown, kept;
    if (!start(x) || !take(x, SMALL) || !take(x, SMALL) || !take(x, SMALL))
        return false;
    request r = {.pointer = x->live[1].address, .size = LARGE, .old_size = SMALL};
    if (!invoke(x, entry, r, &grown) || grown)
        return false;
    r.size = SMALL;
    return invoke(x, entry, r, &kept) && all_intact(x) &&
           (kept == r.pointer || (kept == 1 && entry->flags & WS_ENTRY_SIZED));
}

static bool try_realloc(experiment *x, ws_entry *entry)
{
    if (resizes_in_place(x, entry)) {
        entry->role = WS_ROLE_RESIZE;
        return true;
    }
    if (!start(x) || !take(x, SMALL) || !take(x, SMALL) || !take(x, SMALL))
        return false;
    block old = x->live[1];
    if (!resize(x, entry, 1, (request){.size = LARGE}) ||
        !resize(x, entry, x->count - 1, (request){.size = MEDIUM}) || !comes_back(x, old) ||
        !all_intact(x))
        return false;
    for (int i = 0; entry->flags & WS_ENTRY_ALIGNED && i < 3; i++) {
        request strict = {.size = 4 * STRICT_ALIGN, .align = STRICT_ALIGN};
        if (!start(x) || !take(x, LARGE + 64 * (uint64_t)i) || !take(x, SMALL) || !take(x, SMALL))
            return false;
        uint64_t address = resize(x, entry, 1, strict);
        if (!address || address % STRICT_ALIGN)
            return false;
    }
    if (!takes_exact_size(x, entry))
        return false;
    entry->flags |= clears_new_bytes(x, entry) ? WS_ENTRY_ZEROES : 0u;
    return true;
}

/* The blocks are cleared, or strlen would pass. */
static bool try_usable_size(experiment *x, const ws_entry *entry)
{
    static const uint64_t sizes[] = {LARGE, SMALL, MEDIUM};
    for (size_t i = 0; i < WS_COUNT_OF(sizes); i++) {
        uint64_t usable, address = i || start(x) ? take(x, sizes[i]) : 0;
        if (!address)
            return false;
        memset(ws_workbench_bytes(x->bench, address, sizes[i]), 0, sizes[i]);
        if (!invoke(x, entry, (request){.pointer = address}, &usable) ||
            usable - sizes[i] > sizes[i] + CHUNK_SLACK)
            return false;
    }
    return true;
}

static bool copies_text(experiment *x, const ws_entry *entry, uint64_t limit, size_t length)
{
    static const char text[] = "a string of some length\0and more";
    memcpy(ws_workbench_bytes(x->bench, AT_TEXT, sizeof text), text, sizeof text);
    uint64_t address;
    if (!invoke(x, entry, (request){.pointer = AT_TEXT, .count = limit}, &address))
        return false;
    const uint8_t *copy = ws_workbench_bytes(x->bench, address, sizeof text);
    return address >= LOWEST_DATA && copy && memcmp(copy, text, length) == 0 && !copy[length] &&
           copy[length + 1] != 'a' && accept(x, (block){address, length + 1});
}

static bool try_duplicate(experiment *x, const ws_entry *entry)
{
    enum { WHOLE = 23 };
    return start(x) && copies_text(x, entry, MEDIUM, WHOLE) &&
           copies_text(x, entry, MEDIUM, WHOLE) &&
           (!(entry->flags & WS_ENTRY_COUNTED) || copies_text(x, entry, 5, 5)) &&
           (!x->freer || give_back(x, 0)) && takes_small_blocks(x);
}

bool ws_try_entry(ws_workbench *bench, const ws_entry *alloc, const ws_entry *freer,
                  ws_entry *entry)
{
    experiment x = {bench, alloc, freer};
    switch (entry->role) {
    case WS_ROLE_ALLOC:
        return try_other_alloc(&x, entry);
    case WS_ROLE_FREE:
        return ws_try_free(bench, alloc, entry);
    case WS_ROLE_USABLE_SIZE:
        return try_usable_size(&x, entry);
    case WS_ROLE_DUPLICATE:
        return try_duplicate(&x, entry);
    default:
        return try_realloc(&x, entry);
    }
}

static uint64_t value_of(const experiment *x, uint32_t place, uint32_t bytes)
{
    uint64_t base = x->bench->facts->memory_base == WS_NONE ? 0 : WS_TRIAL_MEMORY_BASE;
    if (!(place & WS_STATIC_ARRAY))
        return word_at(x, base + place, bytes);
    const uint8_t *array =
        ws_workbench_bytes(x->bench, base + place - WS_STATIC_ARRAY, ARRAY_BYTES);
    return array ? ws_hash(array, ARRAY_BYTES, 0) : 0;
}

typedef struct watched {
    uint32_t place, bytes, changes;
    uint64_t value;
} watched;
typedef WS_VEC(watched) watched_vec;

static void sample(const experiment *x, watched_vec *places)
{
    WS_EACH (w, places) {
        uint64_t value = value_of(x, w->place, w->bytes);
        w->changes += value != w->value;
        w->value = value;
    }
}

uint32_t ws_observe_state(ws_workbench *bench, const ws_entry *alloc, const ws_entry *freer,
                          const ws_u32_vec *arrays, ws_u32_vec *state)
{
    experiment x = {bench, alloc, freer};
    if (!start(&x))
        return 0;
    watched_vec places = {0};
    const ws_u32_vec *statics = &bench->facts->statics;
    WS_EACH (place, statics) {
        uint32_t bytes = place == &WS_LAST(statics) ? 4 : WS_MIN(place[1] - *place, 4);
        WS_PUSH(&places, (watched){*place, bytes, 0, value_of(&x, *place, bytes)});
    }
    WS_EACH (place, arrays)
        WS_PUSH(&places, (watched){*place, 0, 0, value_of(&x, *place, 0)});
    uint64_t first = take(&x, SMALL);
    sample(&x, &places);
    for (int round = 0; round < 3; round++) {
        if (!takes_small_blocks(&x) || !take(&x, LARGE))
            break;
        sample(&x, &places);
        for (size_t i = x.count; freer && i > 1; i -= 2)
            give_back(&x, i - 2);
        sample(&x, &places);
    }
    uint32_t witness = 0;
    WS_EACH (w, &places) {
        /* An allocator may serve from a static array, whose start the code also names. */
        bool in_block = w->place - first + CHUNK_SLACK < 2 * CHUNK_SLACK && w->place >= first;
        if (w->changes && !in_block)
            WS_PUSH(state, w->place);
        if (w->changes == 1 && w->value <= first && first - w->value < WS_PAGE && !witness &&
            w->place < WS_STATIC_ARRAY && w->value >= LOWEST_DATA &&
            !ws_initial_word(bench->facts, w->place))
            witness = w->place;
    }
    ws_set_tidy(state);
    WS_FREE(&places);
    return bench->facts->memory_base == WS_NONE ? witness : 0;
}
