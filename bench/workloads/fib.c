/* A tiny recursive function: the worst case for any probe at a call. */
#include "laps.h"

static volatile int argument = 34;

__attribute__((noinline)) static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static double lap(void)
{
    return fib(argument);
}

int main(int argc, char **argv)
{
    return run_laps(argc, argv, lap);
}
