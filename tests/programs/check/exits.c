/* Ways to end, with and without a leak. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

volatile int leave = 1;
void *volatile seen;

APART static void use(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
}

APART static void maybe_exit(int depth)
{
    if (depth)
        maybe_exit(depth - 1);
    else if (leave)
        exit(3);
    use(NULL);
}

APART static void held_in_a_local(void)
{
    void *block = malloc(100);
    use(block);
    maybe_exit(3);
    free(block);
}

APART static void lose(int count)
{
    for (int i = 0; i < count; i++)
        seen = malloc(40);
    seen = NULL;
}

APART static void overflow(void)
{
    volatile char *block = seen = malloc(10);
    block[10 * leave] = 1;
}

int main(int argc, char **argv)
{
    const char *how = argv[argc - 1];
    if (strcmp(how, "local") == 0)
        held_in_a_local();
    if (strcmp(how, "lose-and-exit") == 0) {
        lose(leave);
        exit(0);
    }
    if (strcmp(how, "lose-and-fail") == 0) {
        lose(leave);
        return 2;
    }
    if (strcmp(how, "short-buffer") == 0)
        return read(0, seen = malloc(4), 8 * (size_t)leave) < 0;
    if (strncmp(how, "overflow", 8) == 0)
        overflow();
    puts("after");
    fflush(stdout);
    if (strcmp(how, "overflow-and-trap") == 0)
        abort();
    while (strcmp(how, "overflow-and-spin") == 0 && leave)
        ;
    return 0;
}
