/* An allocator of a kind that no toolchain has: a list for each size, and a size before each block.
 * With -DFIXED it serves from an array. */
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
