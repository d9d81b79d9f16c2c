/* Correct uses of memory at the edge of what is allowed, one for each argument. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept;

static void alignments(void)
{
    for (size_t align = 4; align <= 1 << 20; align *= 2) {
        kept = aligned_alloc(align, 2 * align);
        printf("%d", kept && (uintptr_t)kept % align == 0);
        free(kept);
    }
}

static void resize_to_nothing(void)
{
    kept = malloc(9);
    kept = realloc(kept, 0);
    printf("%d", kept != NULL);
    free(kept);
}

/* Nine tenths of a memory of 16 MiB, in small blocks, with others freed in between. */
static void nearly_full(void)
{
    long count = 0;
    void **list = NULL;
    for (void **node; count < 620000 && (node = malloc(20)); count++) {
        *node = list;
        list = node;
        if (count % 8 == 0)
            free(kept = malloc(300));
    }
    printf("%ld", count);
    while (list) {
        void **next = *list;
        free(list);
        list = next;
    }
}

static void keep_the_end(void)
{
    kept = (char *)malloc(40) + 40;
}

static void copy_onto_itself(void)
{
    char text[] = "overlapping";
    char *volatile same = text;
    volatile size_t size = 6;
    memcpy(text, same, size);
    memmove(text + 1, same, size);
    printf("%s", text);
}

/* As a fantasy console's registers are. */
static void fixed_low_address(void)
{
    *(volatile int *)160 = 5;
    volatile int *volatile row = (int *)160;
    printf("%d", row[0] + row[9]);
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(alignments),   CASE(resize_to_nothing), CASE(nearly_full),
                 CASE(keep_the_end), CASE(copy_onto_itself),  CASE(fixed_low_address)};
    free(kept = malloc(1));
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    puts("");
    return 0;
}
