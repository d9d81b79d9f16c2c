#include <time.h>

#define KEEP __attribute__((noinline))

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* Uses this much of the thread's CPU time, however busy the machine is. */
static inline __attribute__((always_inline)) void spin(double ms)
{
    for (double end = cpu_ms() + ms; cpu_ms() < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}
