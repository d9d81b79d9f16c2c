/* Finds the blocks of a library that JavaScript can never have seen.
 *
 * JavaScript learns of a block from a result, from an import's arguments, or by reading memory
 * while it has control. So a block is surely lost if, when the call that allocated it returns, no
 * import has run since, and neither the results, the globals nor the memory lead to it. Reading the
 * memory takes time, so there is a budget, and a stack whose blocks prove reachable is tried less
 * often. */
#include "guest/heap/runtime.h"

enum { MOST_NEW = 4096, MOST_WORDS = 64, RECORDS = 1 << 12 };
enum { SCAN_BUDGET = 1 << 30, FREE_SCANS = 1 << 26 }; /* in bytes */

typedef struct newcomer {
    uint32_t address, stack; /* the stack has no JavaScript */
    uint32_t family;
} newcomer;

typedef struct record {
    uint32_t survivals;
    bool loses;
} record;

static struct {
    newcomer newcomers[MOST_NEW];
    span spans[MOST_NEW];
    uint32_t scratch[MOST_NEW];
    record records[RECORDS]; /* by stack */
} *state;
static uint32_t new_count, words[MOST_WORDS], word_count, heap_end;
static uint64_t scanned;
static bool crowded;

WS_GUEST_EXPORT void heap_result(uint32_t word);

void heap_expose(void)
{
    new_count = word_count = 0;
    crowded = false;
}

void heap_result(uint32_t word)
{
    if (word_count == MOST_WORDS)
        heap_expose();
    if (new_count)
        words[word_count++] = word;
}

static block *live_block(const newcomer *n)
{
    block *b = block_find(n->address, n->family);
    return b && b->state == BLOCK_LIVE ? b : NULL;
}

static void drop_freed(void)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < new_count; i++)
        if (live_block(&state->newcomers[i]))
            state->newcomers[kept++] = state->newcomers[i];
    new_count = kept;
}

HOT void unseen_add(thread *t, const block *b)
{
    const uint32_t needed = WS_MODE_JS | WS_MODE_LEAKS;
    if ((t->config.mode & (needed | WS_MODE_THREADS)) != needed)
        return;
    if (b->address + b->size > heap_end)
        heap_end = b->address + b->size;
    if (!b->held || crowded || (!state && !(state = take_memory(t, sizeof *state))))
        return;
    if (new_count == MOST_NEW) {
        drop_freed();
        crowded = new_count > MOST_NEW / 2;
    }
    if (!crowded)
        state->newcomers[new_count++] = (newcomer){b->address, last_bare_stack(t), b->family};
}

static bool is_unreached(uint32_t address)
{
    uint32_t low = 0;
    for (uint32_t count = new_count; count > 1; count -= count / 2)
        if (state->spans[low + count / 2].address <= address)
            low += count / 2;
    return state->spans[low].mark == UNREACHED;
}

/* How much of the memory to read; 0 for none. Above the heap it is read only until a stack is known
 * to lose blocks, since that part is large and seldom used. */
static uint64_t extent_of_scan(void)
{
    uint64_t end = 0;
    for (const newcomer *n = state->newcomers; n < state->newcomers + new_count; n++) {
        record *r = &state->records[n->stack % RECORDS];
        if (!is_unreached(n->address))
            continue;
        r->survivals++;
        if (r->loses && !end)
            end = heap_end;
        else if (!r->loses && (!(r->survivals & (r->survivals - 1)) || scanned < FREE_SCANS))
            end = guest_size();
    }
    return end >> 32 || scanned + end > SCAN_BUDGET ? 0 : end;
}

COLD static void settle(const thread *t)
{
    for (uint32_t i = 0; i < new_count; i++) {
        const block *b = live_block(&state->newcomers[i]);
        state->spans[i] = (span){b->address, b->size};
    }
    mark_reached(t, state->spans, new_count, state->scratch, words, word_count, 0);
    uint64_t end = extent_of_scan();
    if (!end)
        return;
    scanned += end;
    mark_reached(t, state->spans, new_count, state->scratch, words, 0, end);
    for (const newcomer *n = state->newcomers; n < state->newcomers + new_count; n++)
        if (is_unreached(n->address))
            live_block(n)->unseen = state->records[n->stack % RECORDS].loses = true;
}

HOT void unseen_settle(const thread *t)
{
    if (new_count)
        drop_freed();
    if (new_count && checking(t))
        settle(t);
    heap_expose();
}
