/* Finds the blocks that nothing reaches. An aligned word holds a block if it points into it or to
 * its end. */
#include "guest/heap/runtime.h"

enum { MAX_ROOTS = 1024, MOST_ARGUMENTS = 1 << 16, PAGE = 1 << 16 };

/* The latest MAX_ROOTS pointers that were added. */
typedef struct root_list {
    uint32_t pointers[MAX_ROOTS], added;
} root_list;

static root_list roots;
static root_list global_roots;     /* for the next search alone */
static const uint32_t *first_data; /* the static data before any allocation */
static uint32_t first_data_at, first_data_bytes;
static bool is_library, searched, interim_stands;
static span *spans; /* the live blocks, by address */
static uint32_t span_count, *pending, pending_count;
static uint32_t lowest, width; /* of the pointers that may reach one */

WS_GUEST_EXPORT void heap_root(uint32_t pointer);
WS_GUEST_EXPORT void heap_global_root(uint32_t pointer);
WS_GUEST_EXPORT void heap_private(uint32_t address, uint32_t hidden);
WS_GUEST_EXPORT void heap_main(thread *t, uint32_t offset, uint32_t size, uint32_t argc,
                               uint32_t argv, uint32_t alone);

static void add_root(root_list *list, uint32_t pointer)
{
    if (pointer >= 1024)
        list->pointers[list->added++ % MAX_ROOTS] = pointer;
}

static uint32_t root_count(const root_list *list)
{
    return list->added < MAX_ROOTS ? list->added : MAX_ROOTS;
}

/* A pointer that a scan of memory would miss: in a global, in a local, or known only to libc. */
void heap_root(uint32_t pointer)
{
    add_root(&roots, pointer);
}

void heap_global_root(uint32_t pointer)
{
    add_root(&global_roots, pointer);
}

/* A variable of the allocator. The scan skips poisoned words. */
void heap_private(uint32_t address, uint32_t hidden)
{
    shadow_set(address, 4, hidden);
}

/* Tables and texts are full of numbers that lie within some large block. */
void remember_static_data(thread *t)
{
    const ws_heap_config *config = &t->config;
    uint32_t at = config->data_start & ~3u, bytes = (config->data_end - at) & ~3u;
    if (first_data || !bytes || !(config->mode & WS_MODE_LEAKS) || config->data_end > guest_size())
        return;
    uint32_t *copy = take_memory(t, bytes);
    if (!copy)
        return;
    guest_read(copy, at, bytes);
    first_data = copy;
    first_data_at = at;
    first_data_bytes = bytes;
}

static bool is_on_stack(const thread *t, uint64_t address)
{
    return address >= guest_stack_pointer() && address + 4 <= t->config.stack_top;
}

/* The host calls an export that may be main under another name. Emscripten's glue calls main once,
 * with its arguments on the stack, or with none if it takes none. `alone` says that no other export
 * could be main. */
void heap_main(thread *t, uint32_t offset, uint32_t size, uint32_t argc, uint32_t argv,
               uint32_t alone)
{
    uint64_t last = argv + 4 * (uint64_t)argc;
    bool has_arguments = argc - 1 < MOST_ARGUMENTS && is_on_stack(t, argv) &&
                         is_on_stack(t, last) && is_on_stack(t, guest_load32(argv)) &&
                         !guest_load32(last);
    is_library |= t->config.mains[0][0] == offset;
    if (has_arguments || (alone && !argc && !argv)) {
        t->config.mains[0][0] = offset;
        t->config.mains[0][1] = size;
    }
}

HOT bool is_for_host(const thread *t)
{
    if (!t->first)
        return false;
    for (uint32_t i = 0; i < WS_MAX_MAINS; i++)
        if (first_frame(t)->site - t->config.mains[i][0] < t->config.mains[i][1])
            return false;
    return true;
}

static void sift(uint32_t at, uint32_t count)
{
    span moving = spans[at];
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && spans[child + 1].address > spans[child].address;
        if (spans[child].address <= moving.address)
            break;
        spans[at] = spans[child];
    }
    spans[at] = moving;
}

static void sort_spans(void)
{
    for (uint32_t i = span_count / 2; i-- > 0;)
        sift(i, span_count);
    for (uint32_t end = span_count; end-- > 1;) {
        span largest = spans[0];
        spans[0] = spans[end];
        spans[end] = largest;
        sift(0, end);
    }
}

static span *span_at(uint32_t pointer)
{
    if (pointer < spans[0].address)
        return NULL;
    uint32_t low = 0;
    for (uint32_t count = span_count; count > 1; count -= count / 2)
        if (spans[low + count / 2].address <= pointer)
            low += count / 2;
    span *s = &spans[low];
    /* A large block covers addresses that are more likely to be its size, or some other limit. */
    uint32_t depth = pointer - s->address;
    bool is_size = depth >= PAGE / 16 && depth != s->size &&
                   (pointer == s->size || (depth > PAGE && !(pointer & (pointer - 1))));
    return depth <= s->size && !is_size ? s : NULL;
}

/* `leader` is the lost block being followed, if any. It adopts the earlier ones that it reaches. */
static void reach(uint32_t pointer, const span *leader)
{
    span *s = span_at(pointer);
    if (!s || s == leader)
        return;
    if (s->mark == UNREACHED)
        pending[pending_count++] = (uint32_t)(s - spans);
    if (s->mark != REACHED)
        s->mark = leader ? INDIRECT : REACHED;
}

/* Skips what holds no pointer to a span. A library's few new blocks are sought in all its memory.
 */
static inline uint64_t skip_far_words(uint64_t at, uint64_t to)
{
    for (uint32_t low = lowest, most = width; at + 16 <= to; at += 16) {
        uint64_t a = guest_load64(at), b = guest_load64(at + 8);
        if (a | b && ((uint32_t)a - low <= most || (uint32_t)(a >> 32) - low <= most ||
                      (uint32_t)b - low <= most || (uint32_t)(b >> 32) - low <= most))
            break;
    }
    return at;
}

static void scan_words(uint64_t from, uint64_t to, const span *leader)
{
    for (uint64_t at = from; at + 4 <= to; at += 4) {
        uint32_t word = guest_load32(at);
        bool unchanged =
            at - first_data_at < first_data_bytes && first_data[(at - first_data_at) / 4] == word;
        if (word && !unchanged && !is_poisoned((uint32_t)at))
            reach(word, leader);
    }
}

static void scan(uint64_t from, uint64_t to, const span *leader)
{
    for (uint64_t at = (from + 3) & ~UINT64_C(3); at < to; at += 16) {
        at = skip_far_words(at, to);
        scan_words(at, at + 16 < to ? at + 16 : to, leader);
    }
}

static void follow(const span *leader)
{
    while (pending_count) {
        const span *s = &spans[pending[--pending_count]];
        scan(s->address, (uint64_t)s->address + s->size, leader);
    }
}

/* Statics, the part of the stack in use, and whatever memory the program took for itself. */
static void scan_outside(const thread *t, uint64_t end)
{
    uint64_t from = 0;
    uint32_t stack_pointer = guest_stack_pointer();
    uint32_t low = t->config.stack_low, top = t->config.stack_top;
    if (top && top <= end && stack_pointer >= low && stack_pointer <= top) {
        scan(0, low, NULL);
        from = stack_pointer;
    }
    for (const span *s = spans; s < spans + span_count; s++) {
        scan(from, s->address < end ? s->address : end, NULL);
        if (from < (uint64_t)s->address + s->size)
            from = (uint64_t)s->address + s->size;
    }
    scan(from, end, NULL);
}

void mark_reached(const thread *t, span *list, uint32_t count, uint32_t *scratch,
                  const uint32_t *words, uint32_t word_count, uint64_t end)
{
    spans = list;
    span_count = count;
    pending = scratch;
    sort_spans();
    lowest = spans[0].address;
    width = 0;
    for (const span *s = spans; s < spans + count; s++)
        if (s->address + s->size - lowest > width)
            width = s->address + s->size - lowest;
    for (uint32_t i = 0; i < word_count; i++)
        reach(words[i], NULL);
    for (uint32_t i = 0; end && i < root_count(&roots); i++)
        reach(roots.pointers[i], NULL);
    scan_outside(t, end);
    follow(NULL);
}

static bool list_spans(thread *t, bool all_held)
{
    span_count = 0;
    spans = take_memory(t, block_count() * (sizeof *spans + sizeof *pending) + 1);
    if (!spans)
        return false;
    pending = (uint32_t *)(spans + block_count());
    for (const block *b = block_next(NULL); b; b = block_next(b))
        if (b->state == BLOCK_LIVE)
            spans[span_count++] =
                (span){b->address, b->size, .held = (b->held || all_held) && !b->unseen};
    return true;
}

static void follow_held(void)
{
    for (span *s = spans; s < spans + span_count; s++) {
        s->outside = s->mark == UNREACHED;
        if (s->outside && s->held) {
            s->mark = REACHED;
            pending[pending_count++] = (uint32_t)(s - spans);
        }
    }
    follow(NULL);
}

static void search(thread *t, frame *top, bool library)
{
    bool js = t->config.mode & WS_MODE_JS;
    uint64_t end = guest_size() >> 32 ? UINT32_MAX : guest_size();
    if (t->config.heap_base && t->config.heap_base < end)
        end = t->config.heap_base;
    if (span_count)
        mark_reached(t, spans, span_count, pending, global_roots.pointers,
                     root_count(&global_roots), end);
    follow_held();
    for (span *s = spans; s < spans + span_count; s++) {
        if (s->mark != UNREACHED)
            continue;
        s->mark = DIRECT;
        pending[pending_count++] = (uint32_t)(s - spans);
        follow(s);
    }
    for (const span *s = spans; s < spans + span_count; s++)
        if (s->mark != REACHED)
            log_event(t, WS_EVENT_LOST, 0, s->address, s->mark == INDIRECT);
        else if (s->outside && js)
            log_event(t, WS_EVENT_HELD, 0, s->address, 0);
    log_event(t, WS_EVENT_SCANNED, library ? 0 : stack_below(t, top), library, 0);
}

HOT void withdraw_interim_search(thread *t)
{
    if (interim_stands)
        log_event(t, WS_EVENT_INTERIM, 0, 0, 0);
    interim_stands = false;
}

void find_leaks(thread *t, frame *top, bool interim)
{
    bool library = is_library || !t->config.mains[0][1];
    if (searched || (library && !(t->config.mode & WS_MODE_JS)))
        return;
    withdraw_interim_search(t);
    if (interim)
        log_event(t, WS_EVENT_INTERIM, 0, 1, 0);
    interim_stands = interim;
    /* The locals of a call that will go on may hold any block. */
    if (!(interim && t->calls_under_way) && list_spans(t, library)) {
        searched = !interim;
        search(t, top, library);
    }
}

void forget_global_roots(void)
{
    global_roots.added = 0;
}
