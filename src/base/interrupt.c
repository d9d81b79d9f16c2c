#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/mem.h"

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
