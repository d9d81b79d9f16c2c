#include "engine/guest_thread.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "os/clock.h"
#include "os/cpu.h"
#include "os/signals.h"

enum {
    HOST_STACK = 4 << 20, /* beyond the guest's, for the imports that it calls */
    MAX_FRAMES = 1000,
    BROKEN_WRITES_ALLOWED = 100,
};

enum { RUNNING, COMMITTED, STOPPED };

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};

/* Signal handlers reach only what is static. */
static struct {
    ws_guest_job job;
    ws_code_map later_code;
    atomic_bool has_later_code;
    const ws_code_map *faulted_in;
    pthread_t thread;
    uintptr_t stack_top;
    sem_t wake;
    atomic_int state, stop_signal, broken_writes;
    atomic_bool done;
    struct sigaction before[NSIG];
    uintptr_t frames[MAX_FRAMES];
    size_t frame_count;
} guest;

typedef struct registers {
    uintptr_t pc, frame, stack;
} registers;

static registers registers_of(const void *context)
{
    ws_regs regs = ws_cpu_regs_of_signal(context);
    return (registers){regs.value[WS_REG_PC], regs.value[WS_REG_FP], regs.value[WS_REG_SP]};
}

static _Noreturn void stay_frozen(void)
{
    sigset_t all;
    sigfillset(&all);
    for (;;)
        sigsuspend(&all);
}

/* Wasmtime's own account of a trap stops at 20 frames, so we look before it unwinds them. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
    if (guest.state == STOPPED && pthread_equal(pthread_self(), guest.thread))
        stay_frozen();
    registers at = registers_of(context);
    guest.frame_count = 0;
    guest.faulted_in =
        ws_code_map_holds(&guest.later_code, at.pc) ? &guest.later_code : &guest.job.code;
    while (ws_code_map_holds(guest.faulted_in, at.pc) && guest.frame_count < MAX_FRAMES) {
        guest.frames[guest.frame_count++] = at.pc;
        if (at.frame < at.stack || at.frame > guest.stack_top)
            break;
        const uintptr_t *frame = (const uintptr_t *)at.frame; // NOLINT(performance-no-int-to-ptr)
        at = (registers){frame[1] - 1, frame[0], (uintptr_t)(frame + 2)};
    }
    guest.before[signal].sa_sigaction(signal, info, context);
}

static void on_stop(int signal, siginfo_t *info, void *context)
{
    (void)info, (void)context;
    /* The guest gets EPIPE, as in other engines; but one that never heeds it must end too. */
    if (signal == SIGPIPE && ++guest.broken_writes < BROKEN_WRITES_ALLOWED)
        return;
    int kept = errno;
    guest.stop_signal = signal;
    sem_post(&guest.wake);
    errno = kept;
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaction(signal, &action, NULL);
}

static void take_signals(void)
{
    for (int signal = 1; signal < NSIG; signal++)
        sigaction(signal, NULL, &guest.before[signal]);
    for (size_t i = 0; i < WS_COUNT_OF(fault_signals); i++) {
        int flags = guest.before[fault_signals[i]].sa_flags;
        if (flags & SA_SIGINFO)
            handle(fault_signals[i], on_fault, flags);
    }
    for (size_t i = 0; i < WS_COUNT_OF(stop_signals); i++) {
        if (guest.before[stop_signals[i]].sa_handler != SIG_IGN)
            handle(stop_signals[i], on_stop, SA_RESTART);
    }
    handle(SIGPIPE, on_stop, SA_RESTART);
}

static void return_signals(void)
{
    /* A guest that was stopped inside an import may yet meet a closed pipe, and then faults. */
    if (guest.state == STOPPED) {
        ws_ignore_repeated_interrupts();
        return;
    }
    for (size_t i = 0; i < WS_COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &guest.before[stop_signals[i]], NULL);
    for (size_t i = 0; i < WS_COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], &guest.before[fault_signals[i]], NULL);
    sigaction(SIGPIPE, &guest.before[SIGPIPE], NULL);
}

static void *thread_main(void *unused)
{
    guest.stack_top = (uintptr_t)__builtin_frame_address(0);
    guest.job.run(guest.job.context);
    guest.done = true;
    sem_post(&guest.wake);
    return unused;
}

static bool leave_running(int state)
{
    int expected = RUNNING;
    return atomic_compare_exchange_strong(&guest.state, &expected, state);
}

void ws_guest_thread_commit(void)
{
    if (!leave_running(COMMITTED))
        stay_frozen();
}

void ws_guest_thread_add_code(ws_code_map code)
{
    guest.later_code = code;
    guest.has_later_code = true;
    if (guest.state == STOPPED)
        stay_frozen();
}

bool ws_guest_thread_fault(ws_u32_vec *offsets)
{
    for (size_t i = 0; i < guest.frame_count; i++)
        WS_PUSH(offsets, ws_code_map_lookup(guest.faulted_in, guest.frames[i]));
    return guest.frame_count < MAX_FRAMES;
}

/* Only wasm code is sure to hold no lock, and a signal may never find a guest there that is busy
 * with imports. Code that cannot be executed faults at once, or when the import returns. Wasmtime
 * gives the code whole pages. */
static void freeze(void)
{
    mprotect((void *)guest.job.code.text.data, guest.job.code.text.len, PROT_READ);
    if (guest.has_later_code)
        mprotect((void *)guest.later_code.text.data, guest.later_code.text.len, PROT_READ);
}

/* Returns the signal that stopped the guest, or 0. */
static int supervise(void)
{
    const uint64_t second = 1000000000;
    uint64_t due = ws_now() + second;
    while (!guest.done) {
        if (guest.stop_signal && leave_running(STOPPED)) {
            freeze();
            return guest.stop_signal;
        }
        struct timespec until = {(time_t)(due / second), (long)(due % second)};
        if (sem_clockwait(&guest.wake, CLOCK_MONOTONIC, &until) == 0 || errno != ETIMEDOUT)
            continue;
        uint64_t began = ws_now();
        guest.job.tick(guest.job.context);
        /* However much there is to save, it takes at most a tenth of the time. */
        uint64_t took = ws_now() - began;
        due = began + WS_MAX(second, 10 * took);
    }
    pthread_join(guest.thread, NULL);
    return 0;
}

bool ws_guest_thread_run(const ws_guest_job *job, ws_error *err)
{
    memset(&guest, 0, sizeof guest);
    guest.job = *job;
    sem_init(&guest.wake, 0, 0);
    take_signals();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, job->stack_size + HOST_STACK);
    int failure = pthread_create(&guest.thread, &attributes, thread_main, NULL);
    pthread_attr_destroy(&attributes);
    job->end(job->context, failure ? 0 : supervise());
    return_signals();
    return !failure || ws_fail(err, "cannot start the guest's thread: %s", strerror(failure)) ||
           ws_advise(err, "try a lower --stack-size");
}
