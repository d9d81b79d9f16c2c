/* worker ROUNDS: allocates, calls and asks the time, then prints "done". With 0 rounds it prints
 * "started" and goes on for ever, slowly. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *volatile block;

__attribute__((noinline)) static void work(unsigned seed)
{
    block = malloc(1 + seed % 4093);
    for (volatile unsigned i = 0; i < 20; i++)
        seed = seed * 1664525 + 1013904223;
    free(block);
    srand(seed + (unsigned)time(NULL));
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    for (int i = 0; !rounds || i < rounds; i++) {
        work((unsigned)rand());
        if (!rounds && i == 100)
            write(1, "started\n", 8);
        if (!rounds && i % 100 == 99)
            usleep(5000);
    }
    puts("done");
}
