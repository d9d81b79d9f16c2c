/* One fault for each argument. A comment "@CASE KIND" marks the line of the finding, and
 * "@CASE allocated" and "@CASE freed" those of its block. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline, disable_tail_calls))
typedef int lanes __attribute__((vector_size(16), aligned(1)));
typedef uint64_t unaligned64 __attribute__((aligned(1)));

static volatile long sink;
static void *volatile kept;

/* Hides a value from the optimiser, and leaves no copy behind. */
APART static void *hide(void *pointer)
{
    kept = pointer;
    pointer = kept;
    kept = NULL;
    return pointer;
}

APART static size_t number(size_t value)
{
    sink = (long)value;
    return (size_t)sink;
}

APART static void one_past(void)
{
    int *numbers = hide(malloc(10 * sizeof *numbers)); /* @one_past allocated */
    for (size_t i = 0, count = number(10); i <= count; i++)
        ((volatile int *)numbers)[i] = 1; /* @one_past heap-overflow */
    free(numbers);
}

APART static void odd_size(void)
{
    volatile char *text = hide(malloc(13)); /* @odd_size allocated */
    sink = text[number(13)];                /* @odd_size heap-overflow */
    free((char *)text);
}

APART static void before(void)
{
    volatile char *text = hide(malloc(32));
    text[-(long)number(1)] = 0; /* @before heap-overflow */
    free((char *)text);
}

APART static void straddle(void)
{
    char *bytes = hide(calloc(1, 20));
    sink = (long)*(volatile unaligned64 *)(bytes + number(16)); /* @straddle heap-overflow */
    free(bytes);
}

APART static void vector(void)
{
    char *bytes = hide(calloc(3, 8)); /* @vector allocated */
    lanes read = *(volatile lanes *)(bytes + number(16)); /* @vector heap-overflow */
    sink = read[0] + read[3];
    free(bytes);
}

APART static void copy(void)
{
    char *from = hide(calloc(1, 100)), *to = hide(malloc(50));
    memcpy(to, from, number(51)); /* @copy heap-overflow */
    free(from);
    free(hide(to));
}

APART static void fill(void)
{
    char *bytes = hide(malloc(3000));
    memset(bytes, 1, number(3001)); /* @fill heap-overflow */
    free(hide(bytes));
}

APART static void string_copy(void)
{
    const char *text = hide("eight ch");
    char *twin = hide(malloc(strlen(text)));
    strcpy(twin, text); /* @string_copy heap-overflow */
    free(hide(twin));
}

APART static void unterminated(void)
{
    char *text = hide(malloc(16));
    memset(text, 'a', 16);
    sink = (long)strlen(hide(text)); /* @unterminated heap-overflow */
    free(text);
}

APART static void shrunk(void)
{
    volatile char *bytes = hide(realloc(hide(malloc(100)), 10)); /* @shrunk allocated */
    bytes[number(10)] = 1; /* @shrunk heap-overflow */
    free((char *)bytes);
}

APART static void aligned(void)
{
    void *block = NULL;
    sink = posix_memalign(&block, 256, 40);
    sink = (long)((uintptr_t)block % 256);
    ((volatile char *)hide(block))[number(40) + (size_t)sink * 1000] = 1; /* @aligned heap-overflow */
    free(block);
}

APART static void grown(void)
{
    volatile char *big = hide(malloc(40 << 20)); /* @grown allocated */
    big[number(40 << 20)] = 1;                   /* @grown heap-overflow */
    free((char *)big);
}

APART static void written_out(void)
{
    char *text = hide(calloc(1, 4));
    sink = write(1, text, number(6)); /* @written_out heap-overflow */
    free(text);
}

APART static void stale_write(void)
{
    volatile int *old = hide(malloc(24)); /* @stale_write allocated */
    free(hide((int *)old));               /* @stale_write freed */
    void *fresh = hide(malloc(24));
    old[1] = 5; /* @stale_write use-after-free */
    free(fresh);
}

APART static void moved(void)
{
    volatile char *old = hide(malloc(8));
    char *fresh = hide(realloc(hide((char *)old), 5000)); /* @moved freed */
    sink = old[0];                                        /* @moved use-after-free */
    free(fresh);
}

APART static void twice(void)
{
    void *block = hide(malloc(8)); /* @twice allocated */
    free(hide(block));             /* @twice freed */
    free(hide(block));             /* @twice double-free */
}

APART static void interior(void)
{
    char *block = hide(malloc(64));
    free(hide(block + 16)); /* @interior invalid-free */
    free(block);
}

APART static void not_heap(void)
{
    static char storage[64];
    free(hide(storage + 16)); /* @not_heap invalid-free */
}

APART static void null_field(void)
{
    struct point { int x, y; } volatile *missing = hide(NULL);
    sink = missing->y; /* @null_field null-access */
}

APART static void lost(void)
{
    hide(malloc(77)); /* @lost leak */
}

APART static void lost_cycle(void)
{
    void **ring[2];
    for (size_t i = 0; i < number(2); i++)
        ring[i] = hide(malloc(32)); /* @lost_cycle leak */
    *(void *volatile *)ring[0] = ring[1];
    *(void *volatile *)ring[1] = ring[0];
}

/* Overwrites the stack where the case ran, which may hold the address of a lost block. */
APART static void wipe_stack(void)
{
    volatile char junk[2048];
    for (size_t i = 0; i < sizeof junk; i++)
        junk[i] = 0;
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(one_past), CASE(odd_size), CASE(before), CASE(straddle), CASE(vector),
                 CASE(copy), CASE(fill), CASE(string_copy), CASE(unterminated), CASE(shrunk),
                 CASE(aligned), CASE(grown), CASE(written_out), CASE(stale_write), CASE(moved),
                 CASE(twice), CASE(interior), CASE(not_heap), CASE(null_field), CASE(lost),
                 CASE(lost_cycle)};
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    }
    wipe_stack();
    return 0;
}
