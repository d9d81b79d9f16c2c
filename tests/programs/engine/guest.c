/* Does whatever its first argument says, for tests of running a guest. */
#include <sched.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

__attribute__((noinline)) static void work(unsigned rounds)
{
    while (rounds--)
        sink = sink * 31 + rounds;
}

__attribute__((noinline)) static void descend(int depth, int trap)
{
    if (depth)
        descend(depth - 1, trap);
    else if (trap)
        __builtin_trap(); /* the trap */
    sink++;
}

static long long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void chance(void)
{
    unsigned char bytes[5];
    getentropy(bytes, sizeof bytes);
    printf("%lld %02x%02x%02x\n", nanoseconds(CLOCK_REALTIME), bytes[0], bytes[1], bytes[4]);
    work(bytes[0]);
    long long before = nanoseconds(CLOCK_MONOTONIC);
    usleep(20000);
    printf("%lld\n", nanoseconds(CLOCK_MONOTONIC) - before);
    long long deadline = nanoseconds(CLOCK_REALTIME) + 30000000;
    struct timespec until = {deadline / 1000000000, deadline % 1000000000};
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
    printf("%lld\n", nanoseconds(CLOCK_REALTIME) - deadline);
}

static void copy(FILE *from)
{
    for (int c; (c = getc(from)) != EOF;)
        putchar(c);
}

int main(int argc, char **argv)
{
    const char *verb = argv[1];
    if (!strcmp(verb, "args")) {
        for (int i = 0; i < argc; i++)
            puts(argv[i]);
    } else if (!strcmp(verb, "env")) {
        extern char **environ;
        for (char **variable = environ; *variable; variable++)
            puts(*variable);
    } else if (!strcmp(verb, "cat")) {
        FILE *file = argc > 2 ? fopen(argv[2], "r") : stdin;
        if (!file)
            return 1;
        copy(file);
    } else if (!strcmp(verb, "open")) {
        for (int i = 0; i < 3; i++) {
            printf("%d\n", open(argv[2], O_RDONLY));
            usleep(20000);
        }
    } else if (!strcmp(verb, "exit")) {
        exit(atoi(argv[2]));
    } else if (!strcmp(verb, "descend") || !strcmp(verb, "trap")) {
        work(1000);
        usleep(50000);
        sched_yield();
        descend(atoi(argv[2]), verb[0] == 't');
    } else if (!strcmp(verb, "spin") || !strcmp(verb, "wait")) {
        work(1000);
        write(1, "ready\n", 6);
        while (verb[0] == 's' || getchar() != EOF)
            work(1000);
    } else if (!strcmp(verb, "prompt")) {
        do
            write(1, "ready\n", 6);
        while (getchar() != EOF);
    } else if (!strcmp(verb, "yes")) {
        for (;;)
            write(1, "y\n", 2);
    } else {
        chance();
    }
    return 0;
}
