/* Spends its time 70/20/10 in three functions, in slices far shorter than a sampling period, so
 * that a busy machine slows all three alike. Usage: split ROUNDS */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
enum { UNIT = 4000 };

volatile uint64_t sink = 1;

/* Each step waits for the one before, so it costs the same wherever it is inlined. */
static inline __attribute__((always_inline)) uint64_t churn(uint64_t x, int steps)
{
    _Pragma("nounroll") while (steps--) x = (x * x + 1) * (x | 3); /* HOT LINE */
    return x;
}

KEEP void seventy(void)
{
    sink = churn(sink, 7 * UNIT);
}

KEEP void twenty(int depth)
{
    if (depth)
        twenty(depth - 1);
    sink = churn(sink, UNIT / 2);
}

KEEP void ten(void)
{
    sink = churn(sink, UNIT);
}

KEEP void both(void)
{
    twenty(3);
    ten();
    sink++;
}

int main(int argc, char **argv)
{
    for (int rounds = atoi(argv[argc - 1]); rounds > 0; rounds--) {
        seventy();
        both();
    }
    puts("done");
    return 0;
}
