/* The slow paths of `count`: a new calling context, and a new target of an indirect call. */
#include "format/contexts.h"
#include "format/count.h"
#include "guest/abi.h"

enum { BUCKET_BITS = 16, GROWTH_PAGES = 16 };

static ws_count_link *buckets[1 << BUCKET_BITS];
static uint32_t arena_bytes;

/* The site of calls from the host, when no wasm is running. */
WS_GUEST_EXPORT ws_count_site count_root;
/* The site of calls from the loop that resumes goroutines. */
WS_GUEST_EXPORT ws_count_site count_loop;

static void *at(uint32_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static uint32_t address_of(const void *pointer)
{
    return (uint32_t)(uintptr_t)pointer;
}

/* Traps if the memory cannot grow: counts that went nowhere would be silently wrong. */
static void *allocate(uint32_t bytes)
{
    ws_guest_region *region = first_region(); /* its end is the top of the arena */
    uint8_t *block = region->end;
    uint32_t pages = (address_of(block) + bytes) / 65536 + 1;
    uint32_t have = (uint32_t)__builtin_wasm_memory_size(0);
    if (pages > have && !ws_guest_grow(pages - have + GROWTH_PAGES + have / 4))
        __builtin_trap();
    region->end = block + bytes;
    arena_bytes += bytes;
    return block;
}

static ws_count_link **bucket_of(uint32_t from, uint32_t key)
{
    return &buckets[((from * 0x9e3779b1U) ^ (key * 0x85ebca6bU)) >> (32 - BUCKET_BITS)];
}

/* `from` is an address, so links of different kinds never share one. */
static ws_count_link *find_link(uint32_t from, uint32_t key)
{
    ws_count_link *link = *bucket_of(from, key);
    while (link && (link->from != from || link->key != key))
        link = at(link->next);
    return link;
}

static ws_count_link *link_for(ws_count_link_kind kind, uint32_t from, uint32_t key)
{
    ws_count_link *link = find_link(from, key);
    if (!link) {
        ws_count_link **bucket = bucket_of(from, key);
        link = allocate(sizeof *link);
        *link =
            (ws_count_link){.kind = kind, .from = from, .key = key, .next = address_of(*bucket)};
        *bucket = link;
    }
    return link;
}

/* Gives `way` to `index`. The caller then counts the call. */
WS_GUEST_EXPORT void count_retarget(ws_count_way *way, uint32_t index);
void count_retarget(ws_count_way *way, uint32_t index)
{
    if (way->calls)
        link_for(WS_LINK_CALLS, address_of(way), way->index)->value += way->calls;
    *way = (ws_count_way){.index = index};
}

static ws_count_context *new_context(const ws_count_site *site, uint32_t tag, uint32_t sites,
                                     uint32_t size)
{
    const ws_count_context *parent = site ? at(site->owner) : NULL;
    ws_count_context *context = allocate(size);
    *context = (ws_count_context){.tag = tag,
                                  .size = size,
                                  .parent = address_of(parent),
                                  .site = address_of(site),
                                  .depth = parent ? parent->depth + 1 : 0,
                                  .flags = site ? 0 : WS_CONTEXT_OVERFLOW};
    ws_count_site *own = (ws_count_site *)(context + 1);
    for (uint32_t i = 0; i < sites; i++)
        own[i].owner = address_of(context);
    return context;
}

static ws_count_context *first_visit(const ws_count_site *site, uint32_t tag, uint32_t sites,
                                     uint32_t size)
{
    ws_count_context *caller = at(site->owner), *running = caller;
    while (running && running->tag != tag)
        running = at(running->parent);

    /* A recursive call is told apart by its depth but not by its site, or a function that calls
     * itself twice would get a context for every call. */
    const ws_count_link *sibling = running ? find_link(site->owner, tag) : NULL;
    if (sibling)
        return at((uint32_t)sibling->value);
    if (running && (caller->depth >= WS_CONTEXT_DEPTH || arena_bytes >= WS_COUNT_ARENA_BYTES / 2)) {
        running->flags |= WS_CONTEXT_FOLDED;
        return running;
    }
    bool full = arena_bytes >= WS_COUNT_ARENA_BYTES;
    if (!running && !full)
        return new_context(site, tag, sites, size);
    ws_count_link *link = link_for(WS_LINK_CONTEXT, full ? 0 : site->owner, tag);
    if (!link->value)
        link->value = address_of(new_context(full ? NULL : site, tag, sites, size));
    return at((uint32_t)link->value);
}

/* The context of a function that `site` did not reach last time. */
WS_GUEST_EXPORT ws_count_context *count_enter(ws_count_site *site, uint32_t tag, uint32_t sites,
                                              uint32_t size);
ws_count_context *count_enter(ws_count_site *site, uint32_t tag, uint32_t sites, uint32_t size)
{
    const ws_count_context *last = at(site->callee);
    const ws_count_link *known = NULL;
    if (last) { /* most sites have one callee, and need no link */
        bool own = last->site == address_of(site);
        if (own || arena_bytes < WS_COUNT_ARENA_BYTES)
            link_for(WS_LINK_CONTEXT, address_of(site), last->tag)->value = site->callee;
        known = find_link(address_of(site), tag);
    }
    site->callee = known ? (uint32_t)known->value : address_of(first_visit(site, tag, sites, size));
    return at(site->callee);
}

/* A frame of Go's is known by its goroutine, its depth in bytes and its function. The odd `from`
 * is no address of ours. */
static uint32_t frame_key(uint32_t depth, uint32_t func)
{
    return depth + func * 0x9e3779b1U;
}

WS_GUEST_EXPORT void count_suspend(uint32_t goroutine, uint32_t depth, uint32_t func,
                                   uint32_t site);
void count_suspend(uint32_t goroutine, uint32_t depth, uint32_t func, uint32_t site)
{
    if (arena_bytes < WS_COUNT_ARENA_BYTES)
        link_for(WS_LINK_CONTEXT, goroutine | 1, frame_key(depth, func))->value = site;
}

/* The site that had called the frame. A goroutine's first function has none. */
WS_GUEST_EXPORT uint32_t count_resume(uint32_t goroutine, uint32_t depth, uint32_t func);
uint32_t count_resume(uint32_t goroutine, uint32_t depth, uint32_t func)
{
    const ws_count_link *link = find_link(goroutine | 1, frame_key(depth, func));
    return link ? (uint32_t)link->value : address_of(&count_loop);
}
