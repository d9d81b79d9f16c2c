/* `sequence SEED [FAULT]` makes random, correct calls of the allocator, and prints a sum of all that
 * it read back. With a fault, one step chosen by the seed also commits it. */
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

enum { SLOTS = 48, STEPS = 1500 };

static struct slot {
    unsigned char *volatile bytes;
    size_t size;
} slots[SLOTS];
static uint32_t state, sum;

static uint32_t below(uint32_t bound)
{
    state = state * 1664525 + 1013904223;
    return (state >> 8) % bound;
}

static size_t any_size(void)
{
    return 1 + below(below(16) ? below(2) ? 40 : 600 : 70000);
}

APART static void fill(struct slot *s, size_t from)
{
    for (size_t i = from; i < s->size; i += 1 + i / 64)
        s->bytes[i] = (unsigned char)i;
    s->bytes[s->size - 1] = 7;
}

APART static void read_back(const struct slot *s)
{
    sum = sum * 31 + s->bytes[0] + s->bytes[s->size - 1];
}

APART static void allocate(struct slot *s)
{
    size_t align = (size_t)16 << below(10);
    void *block = NULL;
    s->size = any_size();
    switch (below(6)) {
    case 0:
        block = calloc(s->size, 1);
        sum += ((volatile unsigned char *)block)[s->size - 1];
        break;
    case 1:
        s->size = (s->size + align - 1) / align * align;
        block = aligned_alloc(align, s->size);
        sum += (uintptr_t)block % align;
        break;
    case 2:
        sum += (uint32_t)posix_memalign(&block, align, s->size);
        sum += (uintptr_t)block % align;
        break;
    case 3:
        block = strdup(&"a text of some length"[below(20)]);
        s->size = strlen(block) + 1;
        break;
    default:
        block = malloc(s->size);
    }
    s->bytes = block;
    fill(s, 0);
}

APART static void resize(struct slot *s)
{
    size_t size = below(2) ? any_size() : s->size + below(24);
    size_t kept = size < s->size ? size : s->size;
    s->bytes[kept - 1] = 9;
    s->bytes = realloc(s->bytes, size);
    sum += s->bytes[kept - 1];
    s->size = size;
    fill(s, kept);
}

APART static void use_all_room(struct slot *s)
{
    size_t room = malloc_usable_size(s->bytes);
    sum += room >= s->size;
    memset(s->bytes + s->size, 1, room - s->size);
}

APART static void release(struct slot *s)
{
    free(s->bytes);
    s->bytes = NULL;
}

APART static void commit(const char *fault, struct slot *s)
{
    volatile unsigned char *bytes = s->bytes;
    if (strcmp(fault, "overflow") == 0) {
        bytes[s->size] = 1;
    } else if (strcmp(fault, "far-overflow") == 0) {
        bytes[s->size + 24] = 1;
    } else if (strcmp(fault, "underflow") == 0) {
        (void)bytes[-1];
    } else if (strcmp(fault, "interior-free") == 0) {
        free(s->bytes + 8);
    } else if (strcmp(fault, "leak") == 0) {
        s->bytes = NULL;
    } else {
        release(s);
        s->bytes = malloc(s->size);
        fill(s, 0);
        if (strcmp(fault, "double-free") == 0)
            free((void *)bytes);
        else
            bytes[s->size / 2] = 1;
    }
}

int main(int argc, char **argv)
{
    state = (uint32_t)atoi(argv[1]);
    uint32_t faulty_step = below(STEPS);
    for (uint32_t step = 0; step < STEPS; step++) {
        struct slot *s = &slots[below(SLOTS)];
        if (s->bytes)
            read_back(s);
        if (argc > 2 && step == faulty_step) {
            release(s);
            s->bytes = malloc(s->size = 16 + any_size());
            fill(s, 0);
            commit(argv[2], s);
        } else if (!s->bytes) {
            allocate(s);
        } else if (below(2)) {
            release(s);
        } else if (below(4)) {
            resize(s);
        } else {
            use_all_room(s);
        }
    }
    for (struct slot *s = slots; s < slots + SLOTS; s++)
        release(s);
    printf("%u\n", sum);
    return 0;
}
