/* Works, sleeps, reads its input to the end and calls the host a lot. Fails if a call is cut
 * short. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

volatile unsigned long long sink = 1;
static char noise[256];

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

KEEP void work(void)
{
    for (int i = 0; i < 500000; i++)
        sink = sink * sink + 1;
}

KEEP int nap(void)
{
    double start = seconds();
    return nanosleep(&(struct timespec){0, 3000000}, NULL) != 0 || seconds() - start < 0.003;
}

KEEP int listen(void)
{
    char byte;
    ssize_t got;
    while ((got = read(0, &byte, 1)) > 0)
        putchar(byte);
    return got != 0;
}

KEEP void draw(void)
{
    for (int i = 0; i < 20000; i++)
        sink += getentropy(noise, sizeof noise);
}

int main(void)
{
    double start = seconds();
    int failures = 0;
    for (int i = 0; i < 100; i++) {
        work();
        failures += nap();
    }
    draw();
    fputs("listening\n", stderr);
    failures += listen();
    printf(" %f\n", seconds() - start);
    return failures;
}
