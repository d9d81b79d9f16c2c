#include "os/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/mem.h"
#include "os/clock.h"

enum { GRACE_NS = 1000000000 };

static _Atomic uint64_t deadline;

static void on_repeat(int number)
{
    if (ws_now() < deadline)
        return;
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

void ws_ignore_repeated_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    deadline = ws_now() + GRACE_NS;
    for (size_t i = 0; i < WS_COUNT_OF(signals); i++) {
        struct sigaction before, action = {.sa_handler = on_repeat, .sa_flags = SA_RESTART};
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

void ws_die_of(int signal_number)
{
    fflush(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* the core worth having is the command's */
    (void)signal(signal_number, SIG_DFL);
    (void)raise(signal_number);
}

bool ws_start_helper_thread(pthread_t *thread, void *(*work)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, work, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
