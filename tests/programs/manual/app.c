/* The manual's app.wasm: a correct program with the functions that the pages name. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static struct pool {
    unsigned used, returned;
    _Alignas(8) char bytes[256];
} the_pool;
struct pool *volatile pool = &the_pool;
volatile unsigned long sent;

APART void *pool_get(struct pool *from, unsigned size)
{
    from->used += size;
    return from->bytes + from->used - size;
}

APART void pool_put(struct pool *to, void *block)
{
    to->returned += (char *)block - to->bytes;
}

APART char *open_db(const char *path, unsigned flags)
{
    return flags ? strdup(path) : NULL;
}

APART void send(int to, const char *bytes, unsigned size)
{
    sent += to + bytes[size - 1];
}

int main(int argc, char **argv)
{
    const char *path = getenv("DATABASE");
    char *db = open_db(path ? path : "app.db", argc);
    char *message = memcpy(pool_get(pool, 8), db, 4);
    for (int i = 0; i < 100000; i++)
        send(argc, message, 4);
    pool_put(pool, message);
    free(db);
}
