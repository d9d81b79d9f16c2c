/* The worst case for a heap tool: a million malloc and free pairs, 20 calls deep. */
#include "laps.h"

static void *volatile held[64];

__attribute__((noinline)) static double churn(void)
{
    double bytes = 0;
    for (unsigned i = 0; i < 1000000; i++) {
        unsigned size = 8 + i * 37 % 120;
        free(held[i % 64]);
        held[i % 64] = malloc(size);
        bytes += size;
    }
    return bytes;
}

__attribute__((noinline)) static double descend(int depth)
{
    volatile double result = depth ? descend(depth - 1) : churn();
    return result;
}

static double lap(void)
{
    return descend(18);
}

int main(int argc, char **argv)
{
    return run_laps(argc, argv, lap);
}
