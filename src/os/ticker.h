/* Interrupts one thread of this process as it uses CPU time, and queues what it was doing.
 *
 * It needs no privilege. There is one ticker at a time, since it takes SIGPROF. */
#ifndef WS_OS_TICKER_H
#define WS_OS_TICKER_H

#include "base/error.h"
#include "os/cpu.h"

enum { WS_INNER_FRAMES = 1024, WS_OUTER_FRAMES = 256, WS_EXTRA_WORDS = 20 << 10 };

typedef struct ws_tick {
    uint64_t time;
    uint64_t worked, waited; /* nanoseconds that this tick stands for */
    uint32_t import;         /* being served, or WS_NONE */
    bool in_wasm;
    bool cut; /* frames are missing: in wasm, those after the inner ones; otherwise the outermost */
    ws_regs regs;
    /* In wasm, the addresses of its frames from the innermost. Otherwise a copy of the stack, since
     * the host's code can only be unwound with tables that a signal handler must not touch. */
    size_t word_count;
    size_t extra_count; /* the words that follow those, from the ws_tick_extra */
    uint64_t words[];
} ws_tick;

typedef struct ws_ticker_totals {
    uint64_t lost;      /* ticks for which the queue had no room */
    uint64_t preempted; /* nanoseconds in which the thread could have run, and had no CPU */
} ws_ticker_totals;

/* `text` is the compiled wasm, and `*import` is kept up to date by the thread. */
void ws_ticker_open(ws_bytes text, const _Atomic uint32_t *import, uint64_t period);
/* Runs in the signal handler. Writes up to WS_EXTRA_WORDS, and returns how many. */
typedef size_t ws_tick_extra(void *context, uint64_t *words);
/* For the sampled thread: adds that to each later tick. */
void ws_ticker_add(ws_tick_extra *extra, void *context);
/* These three are for the sampled thread. */
bool ws_ticker_start(ws_error *err);
void ws_ticker_stop(void);
/* Holds ticks back while a call may block, so that it never sees EINTR. A tick that falls due is
 * taken at the release. */
void ws_ticker_hold(bool hold);

/* For any one other thread: the oldest tick, or NULL. It lasts until the next call. */
const ws_tick *ws_ticker_next(void);
/* If the thread has been held for a while, the time that no tick has told of yet. For a run that
 * ends while the guest waits. */
uint64_t ws_ticker_unfinished_wait(void);
/* Stops the ticker if its thread has not, as after a signal. */
ws_ticker_totals ws_ticker_close(void);

#endif
