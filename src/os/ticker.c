/* Timers on CPU time fire only at the kernel's own tick, which may be 100 a second. So a timer on
 * the wall clock is set for the CPU time that is left until the next sample. It never fires late,
 * and if the thread was off the CPU meanwhile it is set again for the rest. */
#include "os/ticker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/vec.h"
#include "os/clock.h"

enum {
    WORD = sizeof(uint64_t),
    QUEUE_BYTES = 8 << 20,
    LARGEST_COPY = 512 << 10,
    LARGEST_TICK = sizeof(ws_tick) + LARGEST_COPY + WS_EXTRA_WORDS * sizeof(uint64_t),
    /* The pause after a tick is at least this many times its cost, however deep the stack. */
    PAUSE_PER_COST = 30,
    BILLION = 1000000000,
};

/* Static, because a handler may still run after the ticker closes. A tick that starts before
 * QUEUE_BYTES may run on past it, and the next one then starts at 0. */
static uint64_t queue[(QUEUE_BYTES + LARGEST_TICK) / WORD];

static struct {
    ws_bytes text;
    const _Atomic uint32_t *import;
    uint64_t period;
    ws_tick_extra *_Atomic extra;
    void *extra_context;
    timer_t timer;
    atomic_bool running, held;
    atomic_uint_fast64_t written, read; /* positions in the queue, counting up for ever */
    atomic_uint_fast64_t last_time, lost, preempted;
    bool reading;

    /* The handler's. */
    uintptr_t stack_low, stack_high;
    uint64_t last_cpu, counted_cpu, due_cpu, waited, random;
    long sleeps;
} ticker;

static uint64_t thread_cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * BILLION + (uint64_t)now.tv_nsec;
}

static void set_timer(uint64_t delay)
{
    struct itimerspec when = {.it_value = {(time_t)(delay / BILLION), (long)(delay % BILLION)}};
    timer_settime(ticker.timer, 0, &when, NULL);
}

static bool is_wasm(uint64_t pc)
{
    return pc - (uintptr_t)ticker.text.data < ticker.text.len;
}

static ws_tick *tick_at(uint64_t position)
{
    return (ws_tick *)&queue[position % QUEUE_BYTES / WORD];
}

static uint64_t position_after(uint64_t position)
{
    const ws_tick *tick = tick_at(position);
    uint64_t size = sizeof *tick + (tick->word_count + tick->extra_count) * WORD;
    return position + WS_MIN(size, QUEUE_BYTES - position % QUEUE_BYTES);
}

/* Other functions' frames hold AddressSanitizer's red zones. */
__attribute__((no_sanitize("address"))) static uint64_t stack_word(uint64_t address)
{
    return *(const volatile uint64_t *)(uintptr_t)address;
}

static int return_slot(uint64_t pc)
{
    ws_code_window code = {0};
    for (size_t i = 0; i < WS_CODE_WINDOW; i++) {
        uint64_t at = pc - WS_CODE_BEFORE + i;
        code.bytes[i] = is_wasm(at) ? *(const uint8_t *)(uintptr_t)at : 0;
    }
    return ws_cpu_return_slot(&code);
}

/* Past the inner frames, the words are a ring that ends up holding the outer ones. */
static void add_frame(ws_tick *tick, size_t *depth, uint64_t address)
{
    size_t at = (*depth)++;
    if (at >= WS_INNER_FRAMES)
        at = WS_INNER_FRAMES + (at - WS_INNER_FRAMES) % WS_OUTER_FRAMES;
    tick->words[at] = address;
}

static void walk_wasm(ws_tick *tick)
{
    uint64_t pc = tick->regs.value[WS_REG_PC], low = tick->regs.value[WS_REG_SP];
    size_t depth = 0;
    add_frame(tick, &depth, pc);
    int slot = return_slot(pc);
    if (slot >= 0)
        pc = slot == WS_SLOT_IN_REGISTER ? tick->regs.value[WS_REG_RETURN]
                                         : stack_word(low + (uint64_t)slot * WORD);
    if (slot >= 0 && is_wasm(pc))
        add_frame(tick, &depth, pc - 1);
    uint64_t frame = tick->regs.value[WS_REG_FP];
    while (is_wasm(pc) && frame >= low && frame <= ticker.stack_high - 2 * WORD &&
           frame % WORD == 0 && is_wasm(pc = stack_word(frame + WORD))) {
        add_frame(tick, &depth, pc - 1);
        low = frame + 2 * WORD;
        frame = stack_word(frame);
    }

    tick->word_count = WS_MIN(depth, WS_INNER_FRAMES + WS_OUTER_FRAMES);
    tick->cut = depth > tick->word_count;
    if (tick->cut) {
        uint64_t *outer = tick->words + WS_INNER_FRAMES;
        size_t oldest = (depth - WS_INNER_FRAMES) % WS_OUTER_FRAMES;
        memcpy(outer + WS_OUTER_FRAMES, outer, oldest * WORD);
        memmove(outer, outer + oldest, WS_OUTER_FRAMES * WORD);
    }
}

static void copy_stack(ws_tick *tick)
{
    uint64_t sp = tick->regs.value[WS_REG_SP], size = ticker.stack_high - sp;
    tick->cut = size > LARGEST_COPY;
    tick->word_count = WS_MIN(size, LARGEST_COPY) / WORD;
    for (size_t i = 0; i < tick->word_count; i++)
        tick->words[i] = stack_word(sp + i * WORD);
}

static void enqueue(const ws_tick *head)
{
    uint64_t position = ticker.written, sp = head->regs.value[WS_REG_SP];
    if (position - ticker.read > QUEUE_BYTES - LARGEST_TICK) {
        ticker.lost++;
        return;
    }
    ws_tick *tick = tick_at(position);
    *tick = *head;
    /* The engine handles traps on a stack of its own. */
    if (sp >= ticker.stack_low && sp < ticker.stack_high && sp % WORD == 0)
        (tick->in_wasm ? walk_wasm : copy_stack)(tick);
    ws_tick_extra *extra = ticker.extra;
    if (extra)
        tick->extra_count = extra(ticker.extra_context, tick->words + tick->word_count);
    ticker.written = position_after(position);
}

static long voluntary_switches(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

/* Time off the CPU is waiting if the thread gave the CPU up, and was not merely pushed off it.
 * Returns whether the thread was waiting for much of the time since the last tick. */
static bool note_time_off_cpu(uint64_t now, uint64_t cpu)
{
    uint64_t passed = now - ticker.last_time, used = cpu - ticker.last_cpu;
    uint64_t off = passed > used ? passed - used : 0;
    ticker.last_time = now;
    ticker.last_cpu = cpu;
    if (off <= passed / 50)
        return false;
    long before = ticker.sleeps;
    if ((ticker.sleeps = voluntary_switches()) == before) {
        ticker.preempted += off;
        return false;
    }
    ticker.waited += off;
    return off > passed / 2;
}

/* Each sample falls at a random point near the end of its period, so that none keeps step with a
 * rhythm of the program. */
static void choose_due_time(void)
{
    ticker.random = ticker.random * 6364136223846793005U + 1442695040888963407U;
    ticker.due_cpu =
        ticker.counted_cpu + ticker.period * 3 / 4 + (ticker.random >> 32) % (ticker.period / 2);
}

static void on_tick(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    if (!ticker.running)
        return;
    int saved_errno = errno;
    uint64_t cpu = thread_cpu_time();
    ws_tick tick = {.time = ws_now(), .import = *ticker.import};
    tick.regs = ws_cpu_regs_of_signal(context);
    tick.in_wasm = is_wasm(tick.regs.value[WS_REG_PC]);

    /* Outside an import, a guest can block in memory.atomic.wait. */
    bool blocked = note_time_off_cpu(tick.time, cpu) && !tick.in_wasm && tick.import == WS_NONE;
    if (ticker.held || blocked) {
        tick.waited = ticker.waited;
        ticker.waited = 0;
    }
    uint64_t near_enough = ticker.period / 16;
    if (cpu + near_enough >= ticker.due_cpu) {
        uint64_t periods = 1 + (cpu + near_enough - ticker.due_cpu) / ticker.period;
        tick.worked = periods * ticker.period;
        ticker.counted_cpu += tick.worked;
        choose_due_time();
    }
    if (tick.worked || tick.waited)
        enqueue(&tick);

    uint64_t delay = ticker.due_cpu > cpu + near_enough ? ticker.due_cpu - cpu : near_enough;
    if (tick.worked && ws_now() - tick.time > delay / PAUSE_PER_COST)
        delay = WS_MAX(delay, (thread_cpu_time() - cpu) * PAUSE_PER_COST);
    set_timer(blocked ? 10 * ticker.period : delay);
    errno = saved_errno;
}

void ws_ticker_open(ws_bytes text, const _Atomic uint32_t *import, uint64_t period)
{
    memset(&ticker, 0, sizeof ticker);
    ticker.text = text;
    ticker.import = import;
    ticker.period = period;
}

void ws_ticker_add(ws_tick_extra *extra, void *context)
{
    ticker.extra_context = context;
    ticker.extra = extra;
}

bool ws_ticker_start(ws_error *err)
{
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return ws_fail(err, "cannot find the guest's stack");
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);
    ticker.stack_low = (uintptr_t)stack;
    ticker.stack_high = ticker.stack_low + size;

    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = gettid();
    if (sigaction(SIGPROF, &action, NULL) != 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &ticker.timer) != 0)
        return ws_fail(err, "cannot make a timer: %s", strerror(errno));
    ticker.sleeps = voluntary_switches();
    ticker.last_time = ticker.random = ws_now();
    ticker.last_cpu = ticker.counted_cpu = thread_cpu_time();
    choose_due_time();
    ticker.running = true;
    ws_ticker_hold(false);
    set_timer(ticker.due_cpu - ticker.last_cpu);
    return true;
}

void ws_ticker_stop(void)
{
    if (atomic_exchange(&ticker.running, false))
        timer_delete(ticker.timer);
}

void ws_ticker_hold(bool hold)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPROF);
    pthread_sigmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
    atomic_store_explicit(&ticker.held, hold, memory_order_relaxed);
}

const ws_tick *ws_ticker_next(void)
{
    if (ticker.reading)
        ticker.read = position_after(ticker.read);
    ticker.reading = ticker.read != ticker.written;
    return ticker.reading ? tick_at(ticker.read) : NULL;
}

uint64_t ws_ticker_unfinished_wait(void)
{
    return ticker.running && ticker.held ? ws_now() - ticker.last_time : 0;
}

ws_ticker_totals ws_ticker_close(void)
{
    ws_ticker_stop();
    return (ws_ticker_totals){ticker.lost, ticker.preempted};
}
