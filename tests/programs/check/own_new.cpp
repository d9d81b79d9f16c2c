// Replaces operator new and delete. With an argument, it writes past the end of an object.
//   -DHOOKED  they call malloc and free through pointers
//   -DCARVED  a pool in one block from malloc
//   neither   a pool in a static array
#include <cstdio>
#include <cstdlib>
#include <new>

#define KEEP __attribute__((noinline))

#ifdef HOOKED
static void *(*volatile take)(size_t) = malloc;
static void (*volatile give)(void *) = free;
#else
enum { ARENA_BYTES = 1 << 20, STEP = 16 };
static void *lists[64]; // by size, which only the caller of delete knows
static size_t used;

static char *arena()
{
#ifdef CARVED
    static char *const bytes = static_cast<char *>(malloc(ARENA_BYTES));
#else
    alignas(STEP) static char bytes[ARENA_BYTES];
#endif
    return bytes;
}

static void *take(size_t bytes)
{
    size_t steps = (bytes + STEP - 1) / STEP;
    if (void *block = lists[steps]) {
        lists[steps] = *static_cast<void **>(block);
        return block;
    }
    if ((used += steps * STEP) > ARENA_BYTES)
        abort();
    return arena() + used - steps * STEP;
}
#endif

KEEP void *operator new(size_t bytes)
{
    return take(bytes);
}

KEEP void operator delete(void *block, size_t bytes) noexcept
{
#ifdef HOOKED
    give(block);
#else
    void *&list = lists[(bytes + STEP - 1) / STEP];
    *static_cast<void **>(block) = list;
    list = block;
#endif
}

struct item {
    int values[10];
};
static item *volatile newest;
static void *volatile other;

int main(int argc, char **)
{
    free(other = malloc(10));
    for (int i = 0; i < 50000; i++) {
        newest = new item;
        static_cast<volatile int *>(newest->values)[8 + argc] = i;
#ifdef HOOKED
        if (i % 2) { // as where delete is inlined
            give(newest);
            continue;
        }
#endif
        delete newest;
    }
    puts("done");
}
