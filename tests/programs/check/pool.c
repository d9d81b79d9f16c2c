/* A first-fit allocator of its own, with a context parameter. */
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

struct pool {
    unsigned used;
    _Alignas(8) char bytes[4096];
};
struct pool the_pool;
struct pool *volatile chosen = &the_pool;
volatile int returned;

APART void *pool_get(struct pool *pool, unsigned size)
{
    void *block = pool->bytes + pool->used;
    pool->used += (size + 7) & ~7u;
    return block;
}

APART void pool_put(struct pool *pool, void *block)
{
    returned += (char *)block >= pool->bytes;
}

int main(int argc, char **argv)
{
    volatile char *a = pool_get(chosen, 8), *b = pool_get(chosen, 24);
    const char *fault = argc > 1 ? argv[1] : "";
    a[strcmp(fault, "overflow") == 0 ? 8 : 7] = 1;
    pool_put(chosen, (void *)b);
    if (strcmp(fault, "stale") == 0)
        b[0] = 1;
    pool_put(chosen, (void *)a);
    printf("%d\n", returned);
}
