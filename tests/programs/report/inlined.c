/* At -O2, `mix` is inlined into `hash`, and the loop of `lose` is unrolled. */
#include <stdio.h>
#include <stdlib.h>

void *volatile last;
volatile unsigned rounds = 40;

static inline unsigned mix(unsigned value)
{
    return ((value ^ value >> 15) * 2246822519u ^ value >> 13) * 3266489917u + (value >> 3);
}

__attribute__((noinline)) unsigned hash(unsigned value)
{
    for (unsigned i = 0; i < rounds; i++)
        value = mix(value + i);
    return value;
}

static inline void lose(void)
{
#pragma clang loop unroll(full)
    for (int i = 0; i < 4; i++)
        last = malloc(1000);
    last = NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        rounds = (unsigned)atoi(argv[1]);
    if (argc > 2 && !fopen(argv[2], "r"))
        perror("cannot open");
    lose();
    printf("%u\n", hash(1));
}
