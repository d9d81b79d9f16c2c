/* What `count` keeps in the probe memory. Addresses are 32 bits, so hosts read these too.
 *
 * Its one region is the flat counters, then a ws_count_way[WS_COUNT_WAYS] for each indirect call,
 * then an arena that grows with the memory. The arena holds links and contexts, back to back. */
#ifndef WS_FORMAT_COUNT_H
#define WS_FORMAT_COUNT_H

#include <stdint.h>

enum { WS_COUNT_WAYS = 4 };

/* The calls through one table index. An index uses the way that its low bits name. */
typedef struct ws_count_way {
    uint32_t index, unused;
    uint64_t calls;
} ws_count_way;

typedef enum ws_count_link_kind {
    WS_LINK_CALLS,   /* `from` is a way, `key` an index that it held, `value` that index's calls */
    WS_LINK_CONTEXT, /* for the run-time alone: finds a context again */
} ws_count_link_kind;

typedef struct ws_count_link {
    uint32_t zero; /* tells it from a context */
    uint32_t kind;
    uint32_t from, key;
    uint32_t next, unused;
    uint64_t value;
} ws_count_link;

/* A function on one call path. After it come a ws_count_site for each of its calls, then its
 * counters. A parent lies before its children. */
typedef struct ws_count_context {
    uint32_t tag;    /* the function's index, plus 1 */
    uint32_t size;   /* with what comes after it */
    uint32_t parent; /* or 0 */
    uint32_t site;   /* the ws_count_site, in the parent, that first reached it */
    uint32_t depth;
    uint32_t flags;
} ws_count_context;

enum {
    WS_CONTEXT_FOLDED = 1,   /* deeper recursive calls were counted here too */
    WS_CONTEXT_OVERFLOW = 2, /* holds the calls of every path that found no room */
};

/* In a tag, beside the number of a JavaScript stack. That context has one site and no counters. */
enum { WS_TAG_CALLERS = 1 << 30 };

typedef struct ws_count_site {
    uint32_t callee; /* the context that it reached last, or 0 */
    uint32_t owner;
} ws_count_site;

/* Recursion that is first seen once the arena is half full is folded, whatever its depth. */
enum { WS_COUNT_ARENA_BYTES = 512 << 20 };

#endif
