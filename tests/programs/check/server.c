/* Serves requests. Each makes 20 allocations and a resize, and replaces one of 500 cached blocks. */
#include <stdio.h>
#include <stdlib.h>

enum { CACHED = 500, PARTS = 19 };
static void *volatile cache[CACHED], *volatile parts[PARTS];
static unsigned dice = 1;

static unsigned roll(unsigned sides)
{
    dice = dice * 1664525 + 1013904223;
    return (dice >> 8) % sides;
}

__attribute__((export_name("serve"))) void serve(int requests)
{
    for (; requests > 0; requests--) {
        for (int i = 0; i < PARTS; i++)
            parts[i] = malloc(1 + roll(300));
        parts[0] = realloc(parts[0], 1000);
        unsigned slot = roll(CACHED);
        free(cache[slot]);
        cache[slot] = malloc(1 + roll(100));
        for (int i = 0; i < PARTS; i++)
            free(parts[i]);
    }
}

__attribute__((export_name("lose"))) void lose(int bytes)
{
    parts[0] = malloc(bytes);
    parts[0] = NULL;
}

#ifndef LIBRARY
/* With a second argument, it then says so and hangs. */
int main(int argc, char **argv)
{
    serve(atoi(argv[1]));
    lose(77);
    if (argc > 2) {
        puts("served");
        fflush(stdout);
        while (!parts[0])
            continue;
    }
}
#endif
