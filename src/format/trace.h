/* The log that a traced module writes. docs/formats/trace.md is the full description.
 *
 * The *clock* counts function entries and passes through loop headers. A record is a tag, then the
 * clock's advance since the last stamped record (but for a value), then its fields, all as ULEB. A
 * *site* is the offset of an instruction in the original file. The *level* rises by one with each
 * entry record, and is put back when the call that was pending before the entry ends. */
#ifndef WS_FORMAT_TRACE_H
#define WS_FORMAT_TRACE_H

#include <stdint.h>

enum { WS_TRACE_REGION_PROGRESS, WS_TRACE_REGION_LOG };

typedef enum ws_log_tag {
    WS_LOG_VALUE = 1, /* one word of a result that cannot be derived */
    WS_LOG_START,     /* value records follow: memory sizes, table sizes, imported globals */
    WS_LOG_ENTER,     /* function, arguments */
    WS_LOG_RETURN,    /* levels left, results */
    WS_LOG_THROW,     /* levels left: an import ended with an exception */
    WS_LOG_CATCH,     /* levels left, site, clause, payload */
    WS_LOG_NAN,       /* site, the result */
    WS_LOG_WRITE,     /* site or 0, memory, address, length, then that many plain bytes */
    WS_LOG_GLOBAL,    /* site, the value that it read */
    WS_LOG_SIZE,      /* memory, pages */
    WS_LOG_STOP,      /* the log reached its size limit */
    WS_LOG_END,       /* ws_ending, a hash of the globals, a hash of the memories */
    WS_LOG_SWITCH,    /* the number of the stack that runs from here on */
} ws_log_tag;

/* The snapshot region. It is saved before the log, so a log of at least `logged` bytes has every
 * record from before `clock`. */
typedef struct ws_log_progress {
    uint64_t clock;
    uint64_t logged;
    uint64_t stopped; /* 1 once the log has a stop record */
} ws_log_progress;

enum {
    WS_LOG_MAX_WRITE = 1 << 14,  /* bytes in one write record */
    WS_LOG_MAX_RECORD = 1 << 15, /* a thousand vectors fit */
    WS_LOG_BUFFER = 1 << 18,     /* the log is drained once it holds this much */
};

static inline uint64_t ws_log_mix(uint64_t hash, uint64_t word)
{
    return (hash << 23 | hash >> 41) * 9 + word;
}

#endif
