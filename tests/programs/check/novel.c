/* An allocator of a kind that no toolchain has: a list for each size, and a size before each block.
 * With -DFIXED it serves from an array, and -DRESIZES adds a realloc that the compiler inlines. */
#include <stddef.h>

#define APART __attribute__((noinline))
#define EXPORT(name) __attribute__((export_name(#name))) name

enum { GRAIN = 16, CLASSES = 512, ARENA = 4 << 20 };

static struct cell {
    size_t class;
    struct cell *next;
} *lists[CLASSES];
static char *cursor;
static size_t left;

static char *more(void)
{
#ifdef FIXED
    static _Alignas(GRAIN) char arena[ARENA];
    return cursor ? NULL : arena;
#else
    return (char *)(__builtin_wasm_memory_grow(0, ARENA >> 16) << 16);
#endif
}

APART void *obtain(size_t size)
{
    size_t class = (size + GRAIN - 1) / GRAIN + 1;
    if (class >= CLASSES)
        return NULL;
    struct cell *cell = lists[class];
    if (cell) {
        lists[class] = cell->next;
    } else {
        if (left < class * GRAIN) {
            if (!(cursor = more()))
                return NULL;
            left = ARENA;
        }
        cell = (struct cell *)cursor;
        cursor += class * GRAIN;
        left -= class * GRAIN;
    }
    cell->class = class;
    return (char *)cell + GRAIN;
}

APART void discard(void *block)
{
    struct cell *cell = (struct cell *)((char *)block - GRAIN);
    cell->next = lists[cell->class];
    lists[cell->class] = cell;
}

#ifdef RESIZES
static void *enlarge(void *block, size_t size)
{
    size_t room = (((struct cell *)((char *)block - GRAIN))->class - 1) * GRAIN;
    if (size <= room)
        return block;
    char *larger = obtain(size);
    for (size_t i = 0; i < room; i++)
        larger[i] = ((volatile char *)block)[i];
    discard(block);
    return larger;
}

int EXPORT(grow)(int most)
{
    volatile char *bytes = obtain(1);
    for (int size = 2; size <= most; size++) {
        bytes = enlarge((char *)bytes, size);
        bytes[size - 1] = 3;
    }
    int last = bytes[most - 1];
    discard((char *)bytes);
    return last;
}
#endif

int EXPORT(sum)(int count, int past)
{
    int sum = 0;
    for (int size = 1; size <= count; size++) {
        volatile char *bytes = obtain(size);
        bytes[size - 1 + past] = 2;
        sum += bytes[size - 1];
        discard((char *)bytes);
    }
    return sum;
}

int EXPORT(stale)(int size)
{
    volatile char *bytes = obtain(size);
    discard((char *)bytes);
    return bytes[0];
}
