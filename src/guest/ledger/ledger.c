/* What each event does to the ledger. It must agree with src/analysis/heap/events.c. */
#include "guest/ledger/store.h"

/* After the cut, the log gets the clock whenever the run has become longer by this share. */
enum { POINT_SHARE = 128 };
/* About a second of the waiting thread's own time, which a stopped process does not use up. */
enum { PATIENCE = 1 << 30 };

typedef enum phase { CLOSED, LOGGING, CUT } phase;

static ws_ledger_totals totals;
static uint32_t state, locked, event_limit;
static bool has_threads, sees_frees, distrusted, has_failed;
static uint32_t newest; /* the block allocated last, or 0 */
static ws_ledger_tally *class_tally;
static uint64_t first_time, logged_time, most_bytes;
static uint64_t pause_start;
static uint32_t pause_stack;
static bool pausing;

void ledger_start(uint32_t limit, bool threads, bool frees)
{
    event_limit = limit;
    has_threads = threads;
    sees_frees = frees;
    state = limit == WS_ALL_EVENTS ? CLOSED : LOGGING;
}

static void make_due(ledger_writer *w, ws_heap_event_kind kind, uint64_t address, uint64_t size)
{
    w->due[w->due_count++] = (ws_heap_event){kind, (uint32_t)address, (uint32_t)size};
}

/* Gives up, so that the log gets every event again. The result is that of ledger_enter. */
COLD static bool close_ledger(ledger_writer *w)
{
    if (__atomic_exchange_n(&state, CLOSED, __ATOMIC_SEQ_CST) == CUT)
        make_due(w, WS_EVENT_RESUMED, 0, 0);
    return true;
}

/* A worker may be terminated while it holds the lock. */
COLD static bool take_lock(ledger_writer *w)
{
    for (uint32_t spins = 0; spins < PATIENCE && __atomic_load_n(&state, __ATOMIC_RELAXED); spins++)
        if (!__atomic_load_n(&locked, __ATOMIC_RELAXED) &&
            !__atomic_exchange_n(&locked, 1, __ATOMIC_ACQUIRE))
            return state != CLOSED;
    return !close_ledger(w);
}

static inline bool begin(ledger_writer *w)
{
    return state != CLOSED && (!has_threads || take_lock(w));
}

static inline bool end(bool logged)
{
    if (has_threads)
        __atomic_store_n(&locked, 0, __ATOMIC_RELEASE);
    return logged;
}

COLD static void cut(ledger_writer *w)
{
    state = CUT;
    totals.logged_events = totals.events;
    totals.earlier_allocations = totals.counts.allocations;
    totals.earlier_peaks = totals.peaks;
    most_bytes = totals.live_bytes;
    store_publish(&totals);
    make_due(w, WS_EVENT_CUT, 0, 0);
}

/* Counts an event of a kind that the cut leaves out, and gives whether it is still logged. */
static inline bool count_event(ledger_writer *w)
{
    if (state == LOGGING && totals.events >= event_limit)
        cut(w);
    w->turn = ++totals.events;
    store_list(w);
    return state != CUT;
}

static uint64_t at_most_u32(uint64_t value)
{
    return value < UINT32_MAX ? value : UINT32_MAX;
}

static void make_time_due(ledger_writer *w)
{
    if (state != CUT)
        return;
    make_due(w, WS_EVENT_LEVEL, at_most_u32(totals.live_bytes), at_most_u32(most_bytes));
    make_due(w, WS_EVENT_TIME, totals.time, totals.time >> 32);
    most_bytes = totals.live_bytes;
    logged_time = totals.time;
}

/* ---- Blocks ---- */

static inline ws_ledger_stack *settled_stack(uint32_t id)
{
    ws_ledger_stack *stack = store_stack(id);
    stack->peak_bytes = stack->peaks == totals.peaks ? stack->peak_bytes : stack->live_bytes;
    stack->peaks = totals.peaks;
    return stack;
}

static inline void take_out(uint32_t *link)
{
    const ws_ledger_block *b = linked(*link);
    ws_ledger_stack *stack = settled_stack(b->stack);
    stack->live_bytes -= b->size;
    stack->live_blocks--;
    totals.live_bytes -= b->size;
    store_remove(&ledger_blocks, link);
}

/* The result's kind is WS_LEDGER_UNUSED if there was no such block. */
static ws_ledger_block take_block(uint32_t address)
{
    uint32_t *link = store_link(&ledger_blocks, address);
    if (!*link)
        return (ws_ledger_block){.address = address};
    ws_ledger_block taken = *(ws_ledger_block *)linked(*link);
    take_out(link);
    return taken;
}

/* Gives whether it takes the place of another. */
static HOT bool put_block(const ws_ledger_block *new)
{
    uint32_t *link = store_link(&ledger_blocks, new->address);
    bool replaces = *link;
    if (replaces) {
        take_out(link);
        link = store_link(&ledger_blocks, new->address);
    }
    ws_ledger_block *b = store_add(&ledger_blocks, link);
    *b = *new;
    b->link = 0;
    ws_ledger_stack *stack = settled_stack(new->stack);
    stack->live_bytes += new->size;
    if (++stack->live_blocks > stack->most_blocks) {
        stack->rose_last = totals.earlier_allocations + totals.counts.allocations;
        if (!stack->most_blocks++)
            stack->rose_first = stack->rose_last;
    }
    totals.live_bytes += new->size;
    if (totals.live_bytes > most_bytes) {
        most_bytes = totals.live_bytes;
        if (most_bytes > totals.peak_bytes) {
            totals.peak_bytes = most_bytes;
            totals.peak_time = totals.time;
            totals.peaks++;
        }
    }
    return replaces;
}

static HOT bool add_block(uint32_t stack, uint32_t address, uint32_t size, ws_ledger_kind kind,
                          uint32_t class_id)
{
    store_stack(stack)->bytes += size;
    store_stack(stack)->allocations++;
    if (!sees_frees)
        return false;
    newest = address;
    return put_block(&(ws_ledger_block){address, size, stack, kind, totals.time, class_id});
}

static inline void count_free(const ws_ledger_block *b)
{
    totals.counts.frees++;
    store_stack(b->stack)->short_lived += b->address == newest;
}

COLD static bool enter_allocation(ledger_writer *w, uint32_t stack, uint32_t address, uint32_t size)
{
    if (!begin(w))
        return true;
    if (!store_has_room(&ledger_blocks, stack))
        return end(close_ledger(w));
    bool logged = count_event(w);
    if (distrusted)
        return end(logged);
    totals.counts.allocations++;
    w->fresh = address;
    w->aligning = false;
    if (class_tally) {
        class_tally->count++;
        class_tally->bytes += size;
    }
    if (add_block(stack, address, size, class_tally ? WS_LEDGER_OBJECT : WS_LEDGER_BLOCK,
                  totals.class_id))
        totals.reissued = 1;
    return end(logged);
}

COLD static bool enter_free(ledger_writer *w, uint32_t address)
{
    if (!begin(w))
        return true;
    if (!store_has_room(&ledger_blocks, 0))
        return end(close_ledger(w));
    bool logged = count_event(w);
    uint32_t *link = store_link(&ledger_blocks, address);
    if (*link && !distrusted) {
        count_free(linked(*link));
        take_out(link);
    }
    return end(logged);
}

/* An inlined memalign allocates too much, moves the start, and trims the end: one allocation. */
static bool is_aligning(ledger_writer *w, bool adjusts, uint32_t stack, uint32_t address,
                        uint32_t size)
{
    const ws_ledger_block *old = &w->resizing;
    uint32_t skipped = address - old->address;
    if (old->address != w->fresh || skipped >= old->size || size > old->size)
        return false;
    store_stack(stack)->trims |= w->aligning && adjusts;
    w->aligning = skipped != 0;
    return skipped || store_stack(stack)->trims;
}

static void end_resize(ledger_writer *w, bool adjusts, uint32_t stack, uint32_t address,
                       uint32_t size)
{
    ws_ledger_block old = w->resizing;
    bool known = old.kind != WS_LEDGER_UNUSED;
    if (!address) {
        if (known && size)
            put_block(&old);
        else if (known)
            count_free(&old);
        return;
    }
    if (is_aligning(w, adjusts, stack, address, size)) {
        store_stack(old.stack)->bytes -= old.size - size;
        old.address = newest = address;
        old.size = size;
        put_block(&old);
    } else {
        totals.counts.resizes += known;
        totals.counts.moves += known && address != old.address;
        totals.counts.allocations += !known;
        add_block(stack, address, size, known ? old.kind : WS_LEDGER_BLOCK, old.class_id);
        w->aligning = false;
    }
    w->fresh = w->aligning ? address : 0;
}

static void join_last_two(void)
{
    totals.counts.allocations--;
    totals.counts.frees--;
    totals.counts.resizes++;
    totals.counts.moves++;
}

static void set_payload(uint32_t address, uint32_t size)
{
    ws_ledger_block b = take_block(address);
    b.size = size;
    if (b.kind != WS_LEDGER_UNUSED)
        put_block(&b);
}

/* A guess is tested on the first block, which by then has been entered. */
static void take_back_guess(void)
{
    distrusted = true;
    ws_ledger_block b = take_block(newest);
    if (b.kind == WS_LEDGER_UNUSED)
        return;
    ws_ledger_stack *stack = store_stack(b.stack);
    stack->bytes -= b.size;
    stack->peak_bytes -= stack->peak_bytes < b.size ? stack->peak_bytes : b.size;
    stack->allocations--;
    totals.counts.allocations--;
}

/* ---- The rest ---- */

static void step_collector(uint32_t stack, ws_collector_step step)
{
    ws_ledger_counts *counts = &totals.counts;
    if (step == WS_COLLECTOR_STARTS) {
        pause_start = totals.time;
        pause_stack = stack;
    } else if (pausing) {
        uint64_t length = totals.time - pause_start;
        counts->pauses[ws_pause_range(length)]++;
        counts->pause_total += length;
        if (length > counts->longest_pause) {
            counts->longest_pause = length;
            counts->longest_pause_stack = pause_stack;
        }
    }
    counts->collections += step == WS_COLLECTOR_COLLECTED;
    pausing = step == WS_COLLECTOR_STARTS;
}

static bool enter_time(ledger_writer *w, uint64_t now)
{
    totals.time = now > totals.time ? now : totals.time;
    first_time = first_time ? first_time : now;
    if (totals.time - logged_time > (totals.time - first_time) / POINT_SHARE)
        make_time_due(w);
    return state != CUT;
}

static bool enter_class(ledger_writer *w, uint32_t id)
{
    class_tally = store_tally(WS_LEDGER_OBJECT, 0, id);
    totals.class_id = id;
    return class_tally ? state != CUT : close_ledger(w);
}

/* The first failure stays in the log, for its size and its stack. */
static bool enter_failure(bool logged)
{
    bool first = !has_failed;
    has_failed = true;
    totals.counts.failures += !first;
    return logged || first;
}

static bool enter_change(ledger_writer *w, ws_heap_event_kind kind, uint32_t stack,
                         uint32_t address, uint32_t size)
{
    if (!store_has_room(&ledger_blocks, stack))
        return close_ledger(w);
    bool logged = count_event(w);
    if (distrusted)
        return logged;
    if (kind == WS_EVENT_RESIZE_FROM || kind == WS_EVENT_ADJUST)
        w->resizing = take_block(address);
    if (kind == WS_EVENT_RESIZE_TO || (kind == WS_EVENT_ADJUST && w->resizing.kind))
        end_resize(w, kind == WS_EVENT_ADJUST, stack, address, size);
    else if (kind == WS_EVENT_JOINED)
        join_last_two();
    else if (kind == WS_EVENT_PAYLOAD)
        set_payload(address, size);
    else if (kind == WS_EVENT_MOVED)
        totals.counts.moves++;
    else if (kind == WS_EVENT_COLLECTOR)
        step_collector(stack, address);
    else if (kind == WS_EVENT_FAILED)
        return enter_failure(logged);
    return logged;
}

/* The mark 0 only makes a heap read the clock. A page sets it at each message. */
static bool enter_mark(ledger_writer *w, uint32_t number)
{
    if (!number)
        return !totals.events || count_event(w);
    make_time_due(w);
    totals.time++;
    return true;
}

static bool enter_other(ledger_writer *w, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
                        uint32_t size)
{
    switch (kind) {
    case WS_EVENT_RESIZE_FROM:
    case WS_EVENT_RESIZE_TO:
    case WS_EVENT_ADJUST:
    case WS_EVENT_JOINED:
    case WS_EVENT_FAILED:
    case WS_EVENT_PAYLOAD:
    case WS_EVENT_MOVED:
    case WS_EVENT_COLLECTOR:
        return enter_change(w, kind, stack, address, size);
    case WS_EVENT_TIME:
        return enter_time(w, (uint64_t)size << 32 | address);
    case WS_EVENT_CLASS:
        return enter_class(w, address);
    case WS_EVENT_MARK:
        return enter_mark(w, address);
    case WS_EVENT_MEMORY:
    case WS_EVENT_LEVEL:
        make_time_due(w);
        return kind == WS_EVENT_MEMORY;
    case WS_EVENT_NOTE:
        if (address == WS_NOTE_WRONG_GUESS && ledger_blocks.count)
            take_back_guess();
        distrusted |= address == WS_NOTE_WRONG_GUESS;
        return true;
    default:
        return true;
    }
}

COLD static bool enter_rare(ledger_writer *w, ws_heap_event_kind kind, uint32_t stack,
                            uint32_t address, uint32_t size)
{
    return begin(w) ? end(enter_other(w, kind, stack, address, size)) : kind != WS_EVENT_LEVEL;
}

HOT bool ledger_enter(ledger_writer *w, ws_heap_event_kind kind, uint32_t stack, uint32_t address,
                      uint32_t size)
{
    if (kind == WS_EVENT_ALLOC)
        return enter_allocation(w, stack, address, size);
    if (kind == WS_EVENT_FREE)
        return enter_free(w, address);
    return kind == WS_EVENT_STACK || enter_rare(w, kind, stack, address, size);
}

bool ledger_enter_handle(ledger_writer *w, uint32_t stack, uint32_t handle, uint32_t name,
                         bool opens)
{
    if (!begin(w))
        return true;
    ws_ledger_tally *tally = opens ? store_tally(WS_LEDGER_HANDLE, stack, name) : NULL;
    if ((opens && !tally) || !store_has_room(&ledger_handles, 0))
        return end(close_ledger(w));
    bool logged = count_event(w);
    /* Handles are small numbers, and the table spreads addresses. */
    uint32_t key = handle * 16 + name, *link = store_link(&ledger_handles, key);
    if (opens) {
        ws_ledger_block *b = *link ? linked(*link) : store_add(&ledger_handles, link);
        *b = (ws_ledger_block){key, handle, stack, WS_LEDGER_HANDLE, 0, name, b->link};
        tally->count++;
    } else if (*link) {
        store_remove(&ledger_handles, link);
    }
    return end(logged);
}

HOT void ledger_warm_up_stack(uint32_t stack)
{
    store_warm_up_stack(stack);
}

HOT void ledger_warm_up_address(uint32_t address, bool live)
{
    store_warm_up_address(&ledger_blocks, address, live);
}
