/* Follows Go's allocator, sweeper and pauses. Arguments and results are on the goroutine's stack,
 * after the return address. */
#include "guest/collected/go.h"

enum { FIRST_SLOT = 0x1000, MAX_FRAMES = 256 };
enum { TINY = 16, SPAN_START = 24, SPAN_PAGES = 32 };

/* The sizes of slots, unchanged since Go 1.16. */
static const uint16_t classes[] = {
    8,     16,    24,    32,    48,    64,    80,    96,    112,   128,   144,  160,   176,   192,
    208,   224,   240,   256,   288,   320,   352,   384,   416,   448,   480,  512,   576,   640,
    704,   768,   896,   1024,  1152,  1280,  1408,  1536,  1792,  2048,  2304, 2688,  3072,  3200,
    3456,  4096,  4864,  5376,  6144,  6528,  6784,  6912,  8192,  9472,  9728, 10240, 10880, 12288,
    13568, 14336, 16384, 18432, 19072, 20480, 21760, 24576, 27264, 28672, 32768};

WS_GUEST_EXPORT ws_go_config go_config;
go_chunk *go_chunks[GO_CHUNKS];
static uint32_t live_bytes, swept_span;
static bool cycle_ended, world_stopped;

static const ws_go_function *function_of(uint64_t return_address)
{
    const ws_go_function *all =
        (void *)(uintptr_t)go_config.functions; // NOLINT(performance-no-int-to-ptr)
    uint64_t number = (return_address >> 16) - FIRST_SLOT;
    return number < go_config.function_count && all[number].offset ? &all[number] : NULL;
}

/* As in Go's own profiles, the run-time's frames at the inner end are left out. */
static uint32_t walk_stack(uint32_t sp)
{
    static uint32_t places[MAX_FRAMES];
    uint32_t count = 0, own = MAX_FRAMES;
    while (count < MAX_FRAMES && sp <= guest_size()) {
        uint64_t address = guest_load64(sp - GO_WORD);
        const ws_go_function *function = function_of(address);
        if (!function || function->frame & WS_GO_OUTERMOST)
            break;
        if (own == MAX_FRAMES && !(function->frame & WS_GO_IN_RUNTIME))
            own = count;
        places[count++] = function->offset + (uint16_t)address;
        sp += (function->frame & ~(uint32_t)WS_GO_FLAGS) + GO_WORD;
    }
    uint32_t stack = 0;
    while (count > (own == MAX_FRAMES ? 0 : own))
        stack = log_stack(stack, places[--count]);
    return stack;
}

/* 0 for an object that gets a span to itself. */
static uint32_t slot_for(uint32_t size)
{
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        if (size <= classes[i])
            return classes[i];
    }
    return 0;
}

static bool note_pages(uint32_t address, uint32_t bytes)
{
    for (uint32_t page = address >> GO_PAGE_BITS; page <= (address + bytes - 1) >> GO_PAGE_BITS;
         page++) {
        go_chunk **chunk = &go_chunks[page >> (GO_CHUNK_BITS - GO_PAGE_BITS)];
        if (!*chunk && !(*chunk = take_memory(sizeof **chunk)))
            return false;
        *go_page_of(page << GO_PAGE_BITS) = (go_page){address, bytes};
    }
    return true;
}

/* At the return of mallocgc(size, type, needs_zeros) (object). */
WS_GUEST_EXPORT void go_allocated(uint32_t sp);
void go_allocated(uint32_t sp)
{
    uint32_t size = guest_load32(sp), type = guest_load32(sp + GO_WORD);
    uint32_t address = guest_load32(sp + 3 * GO_WORD);
    if (!size || !address)
        return;
    bool has_pointers = type && guest_load32(type + GO_TYPE_POINTER_BYTES);
    bool is_tiny = !has_pointers && size < TINY;
    uint32_t header = has_pointers && size > GO_LARGEST_WITHOUT_HEADER ? go_config.header_bytes : 0;
    uint32_t slot = is_tiny ? TINY : slot_for(size + header);
    if (slot && size + go_config.header_bytes > GO_LARGEST_SLOT)
        slot = 0;
    /* Tiny objects share a slot, which counts for the first of them. */
    address = is_tiny ? address & ~(TINY - 1U) : address - (slot ? header : 0);
    uint32_t bytes = slot ? slot : size;
    if ((go_word(address) && *go_word(address)) || !note_pages(address, bytes))
        return;
    *go_word(address) = GO_STARTS | (has_pointers ? type : 0);
    live_bytes += bytes;
    log_allocation(walk_stack(sp), type, address, bytes);
}

void go_release(uint32_t address)
{
    *go_word(address) = 0;
    live_bytes -= go_page_of(address)->slot_bytes;
    log_event(WS_EVENT_FREE, 0, address, 0);
}

/* At the start of (*sweepLocked).sweep, whose receiver points to the span. */
WS_GUEST_EXPORT void go_sweeping(uint32_t sp);
void go_sweeping(uint32_t sp)
{
    swept_span = guest_load32(guest_load32(sp + GO_WORD));
}

/* At its return, the span has a bit for each slot that is still in use. */
WS_GUEST_EXPORT void go_swept(void);
void go_swept(void)
{
    uint32_t start = guest_load32(swept_span + SPAN_START);
    uint32_t bytes = guest_load32(swept_span + SPAN_PAGES) << GO_PAGE_BITS;
    uint32_t bits = guest_load32(swept_span + go_config.alloc_bits);
    uint32_t slot = go_page_of(start) ? go_page_of(start)->slot_bytes : 0;
    for (uint32_t i = 0; slot && i < bytes / slot; i++) {
        const uint32_t *word = go_word(start + i * slot);
        if (word && *word && !(guest_load8(bits + i / 8) >> i % 8 & 1))
            go_release(start + i * slot);
    }
}

WS_GUEST_EXPORT void go_stopped(void);
void go_stopped(void)
{
    if (world_stopped) /* the function is starting again, on a larger stack */
        return;
    world_stopped = true;
    log_time();
    log_event(WS_EVENT_COLLECTOR, 0, WS_COLLECTOR_STARTS, live_bytes);
}

WS_GUEST_EXPORT void go_marked(void);
void go_marked(void)
{
    cycle_ended = true;
}

WS_GUEST_EXPORT void go_started(void);
void go_started(void)
{
    log_time();
    log_event(WS_EVENT_COLLECTOR, 0, cycle_ended ? WS_COLLECTOR_COLLECTED : WS_COLLECTOR_YIELDS,
              live_bytes);
    cycle_ended = world_stopped = false;
}
