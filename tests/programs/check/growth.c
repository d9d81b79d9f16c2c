/* Three reasons for a memory to grow, and a run whose totals are known. */
#include <stdlib.h>
#include <string.h>

enum { COUNT = 400, SIZE = 20000 };
void *volatile blocks[COUNT];
void *volatile seen;

__attribute__((noinline)) static void fill(void)
{
    for (int i = 0; i < COUNT; i++)
        blocks[i] = malloc(SIZE);
}

__attribute__((noinline)) static void known(void)
{
    for (int i = 0; i < 10; i++)
        free(seen = malloc(7));
    blocks[0] = calloc(5, 20);
    blocks[1] = aligned_alloc(64, 128);
    blocks[0] = realloc(blocks[0], 90);
    blocks[0] = realloc(blocks[0], 5000);
    free(blocks[0]);
}

int main(int argc, char **argv)
{
    const char *how = argv[argc - 1];
    if (strcmp(how, "known") == 0)
        known();
    if (strcmp(how, "live") == 0 || strcmp(how, "peak") == 0)
        fill();
    for (int i = 0; i < COUNT && strcmp(how, "peak") == 0; i++)
        free(blocks[i]);
    /* Nothing ever fills the gaps that the alignment leaves. */
    for (int i = 0; i < COUNT && strcmp(how, "waste") == 0; i++)
        blocks[i] = aligned_alloc(1 << 16, 1 << 8);
}
