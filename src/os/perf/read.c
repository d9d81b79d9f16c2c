/* Record layouts are in perf_event_open(2), for the sample_type that open.c asks for. */
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/cursor.h"
#include "os/clock.h"
#include "os/perf/rings.h"
#include "os/signals.h"

enum {
    WORD = sizeof(uint64_t),
    SAMPLE_TIME_AT = 3 * WORD,
    SAMPLE_CHAIN_AT = 4 * WORD,
    DRAIN_EVERY_MS = 20,
    LARGEST_BACKLOG = 256 << 20,
    /* A record is stamped before it is written, so one may turn up with a time just past. */
    SETTLING_NS = 5000000,
};

static void ring_copy(const ws_perf *perf, const ws_perf_ring *ring, uint64_t position, void *to,
                      size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->page + ring->page->data_offset;
    size_t at = position & (perf->ring_bytes - 1), first = WS_MIN(size, perf->ring_bytes - at);
    memcpy(to, data + at, first);
    memcpy((uint8_t *)to + first, data, size - first);
}

static uint64_t ring_word(const ws_perf *perf, const ws_perf_ring *ring, uint64_t position)
{
    uint64_t word;
    ring_copy(perf, ring, position, &word, sizeof word);
    return word;
}

/* The size of a sample up to the last byte of stack that the kernel filled in. */
static size_t used_size(const ws_perf *perf, const ws_perf_ring *ring, uint64_t start, size_t size)
{
    uint64_t at = SAMPLE_CHAIN_AT + WORD * (1 + ring_word(perf, ring, start + SAMPLE_CHAIN_AT));
    bool has_regs = ring_word(perf, ring, start + at) != PERF_SAMPLE_REGS_ABI_NONE;
    at += WORD * (has_regs ? 1U + WS_REG_COUNT : 1U);
    uint64_t filled =
        ring_word(perf, ring, start + at) ? ring_word(perf, ring, start + size - WORD) : 0;
    return WS_MIN(at + WORD + filled, size);
}

static void drain_ring(ws_perf *perf, const ws_perf_ring *ring, ws_perf_records *out)
{
    uint64_t head =
        atomic_load_explicit((_Atomic uint64_t *)&ring->page->data_head, memory_order_acquire);
    struct perf_event_header header;
    for (uint64_t at = ring->page->data_tail; at < head; at += header.size) {
        ring_copy(perf, ring, at, &header, sizeof header);
        if (header.size < 2 * WORD)
            break;
        bool is_sample = header.type == PERF_RECORD_SAMPLE;
        if (is_sample && perf->backlog > LARGEST_BACKLOG) {
            perf->dropped++;
            continue;
        }
        ws_perf_record record = {
            .time = ring_word(perf, ring, at + (is_sample ? SAMPLE_TIME_AT : header.size - WORD)),
            .serial = perf->serial++,
            .size = is_sample ? used_size(perf, ring, at, header.size) : header.size,
        };
        record.header = ws_realloc(NULL, record.size, 1);
        ring_copy(perf, ring, at, record.header, record.size);
        perf->backlog += record.size;
        WS_PUSH(out, record);
    }
    atomic_store_explicit((_Atomic uint64_t *)&ring->page->data_tail, head, memory_order_release);
}

static void drain(ws_perf *perf, uint64_t until)
{
    pthread_mutex_lock(&perf->lock);
    WS_EACH (ring, &perf->rings)
        drain_ring(perf, ring, &perf->drained);
    perf->drained_until = until;
    pthread_mutex_unlock(&perf->lock);
}

static void *keep_draining(void *context)
{
    ws_perf *perf = context;
    size_t count = perf->rings.len;
    struct pollfd *fds = ws_alloc(count + 1, sizeof *fds);
    for (size_t i = 0; i <= count; i++)
        fds[i] = (struct pollfd){i < count ? perf->rings.items[i].fd : perf->wake_fd, POLLIN};
    while (!fds[count].revents) {
        poll(fds, count + 1, DRAIN_EVERY_MS);
        for (size_t i = 0; i < count; i++) {
            if (fds[i].revents & POLLHUP)
                fds[i].fd = -1; /* its thread has ended, but others may still fill the ring */
        }
        drain(perf, ws_now() - SETTLING_NS);
    }
    free(fds);
    return NULL;
}

bool ws_perf_start_draining(ws_perf *perf)
{
    if ((perf->wake_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return false;
    perf->draining = ws_start_helper_thread(&perf->drainer, keep_draining, perf);
    if (!perf->draining)
        close(perf->wake_fd);
    return perf->draining;
}

void ws_perf_stop_draining(ws_perf *perf)
{
    if (!perf->draining)
        return;
    perf->draining = false;
    eventfd_write(perf->wake_fd, 1);
    pthread_join(perf->drainer, NULL);
    close(perf->wake_fd);
    drain(perf, UINT64_MAX);
}

static const uint64_t *read_words(ws_cursor *c, uint64_t count)
{
    return (const uint64_t *)ws_cursor_bytes(c, count * WORD).data;
}

static void parse_sample(ws_cursor *c, uint16_t misc, ws_perf_event *event)
{
    ws_snapshot *snapshot = &event->snapshot;
    event->kind = WS_PERF_SAMPLE;
    event->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    event->pc = ws_cursor_u64(c);
    event->process = snapshot->process = ws_cursor_u32(c);
    event->thread = ws_cursor_u32(c);
    ws_cursor_u64(c); /* time */
    snapshot->chain_len = ws_cursor_u64(c);
    snapshot->chain = read_words(c, snapshot->chain_len);
    while (!c->error && snapshot->chain_len && snapshot->chain[0] >= (uint64_t)PERF_CONTEXT_MAX) {
        snapshot->chain++;
        snapshot->chain_len--;
    }
    if (ws_cursor_u64(c) != PERF_SAMPLE_REGS_ABI_64)
        return;
    const uint64_t *regs = read_words(c, WS_REG_COUNT);
    uint64_t room = ws_cursor_u64(c);
    if (c->error)
        return;
    event->has_snapshot = true;
    snapshot->regs = ws_cpu_regs_of_perf(regs);
    snapshot->stack.address = snapshot->regs.value[WS_REG_SP];
    snapshot->stack.bytes = ws_cursor_bytes(c, ws_cursor_left(c));
    snapshot->whole = snapshot->stack.bytes.len < room;
}

static const char *read_text(ws_cursor *c)
{
    const char *text = (const char *)c->data + c->pos;
    return memchr(text, 0, ws_cursor_left(c)) ? text : "";
}

static void parse_map(ws_cursor *c, ws_perf_event *event)
{
    ws_map_event *map = &event->map;
    event->kind = WS_PERF_MAP;
    event->process = map->process = ws_cursor_u32(c);
    event->thread = ws_cursor_u32(c);
    map->time = event->time;
    map->start = ws_cursor_u64(c);
    map->end = map->start + ws_cursor_u64(c);
    map->offset = ws_cursor_u64(c);
    ws_cursor_u64(c); /* device */
    map->inode = ws_cursor_u64(c);
    ws_cursor_bytes(c, 2 * WORD); /* generation, protection, flags */
    map->path = read_text(c);
}

/* False for a record that is not the caller's business. */
static bool parse(ws_perf *perf, const ws_perf_record *record, ws_perf_event *event)
{
    const struct perf_event_header *header = record->header;
    ws_cursor c = ws_cursor_of((ws_bytes){(const uint8_t *)header, record->size}, 0);
    ws_cursor_bytes(&c, sizeof *header);
    *event = (ws_perf_event){.time = record->time};
    switch (header->type) {
    case PERF_RECORD_SAMPLE:
        parse_sample(&c, header->misc, event);
        break;
    case PERF_RECORD_MMAP2:
        parse_map(&c, event);
        break;
    case PERF_RECORD_COMM:
        event->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? WS_PERF_EXEC : WS_PERF_NAME;
        event->process = ws_cursor_u32(&c);
        event->thread = ws_cursor_u32(&c);
        event->name = read_text(&c);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = header->type == PERF_RECORD_FORK ? WS_PERF_FORK : WS_PERF_EXIT;
        event->process = ws_cursor_u32(&c);
        event->parent_process = ws_cursor_u32(&c);
        event->thread = ws_cursor_u32(&c);
        event->parent_thread = ws_cursor_u32(&c);
        break;
    case PERF_RECORD_LOST:
        ws_cursor_u64(&c); /* the event's id */
        perf->totals.lost += ws_cursor_u64(&c);
        return false;
    case PERF_RECORD_THROTTLE:
        perf->totals.throttled = true;
        return false;
    default:
        return false;
    }
    return !c.error;
}

static int by_time(const void *left, const void *right)
{
    const ws_perf_record *a = left, *b = right;
    return a->time != b->time ? WS_ORDER(a->time, b->time) : WS_ORDER(a->serial, b->serial);
}

void ws_perf_read(ws_perf *perf, void (*visit)(void *context, const ws_perf_event *event),
                  void *context)
{
    pthread_mutex_lock(&perf->lock);
    WS_EACH (record, &perf->drained)
        WS_PUSH(&perf->waiting, *record);
    perf->drained.len = 0;
    uint64_t until = perf->drained_until;
    pthread_mutex_unlock(&perf->lock);

    WS_SORT(&perf->waiting, by_time);
    size_t kept = 0;
    WS_EACH (record, &perf->waiting) {
        if (record->time > until) {
            perf->waiting.items[kept++] = *record;
            continue;
        }
        ws_perf_event event;
        if (parse(perf, record, &event))
            visit(context, &event);
        perf->backlog -= record->size;
        free(record->header);
    }
    perf->waiting.len = kept;
}
