// Correct code that looks like a fault to a careless checker. With no argument, all cases run.
#include <alloca.h>
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>
#include <wchar.h>

#include "faults.h"

CASE(strings_in_unset_buffers)
{
    for (int length = 0; length < N(40); length++) {
        for (int skip = 0; skip < 4; skip++) {
            char local[48], *exact = malloc(skip + length + 1), *roomy = malloc(64);
            char *texts[] = {local + skip, exact + skip, roomy + skip};
            for (int i = 0; i < 3; i++) {
                char copy[48];
                memset(texts[i], 'a', length);
                texts[i][length] = 0;
                KEEP(texts[i]);
                sink = strlen(texts[i]) + !strchr(texts[i], 'b') + !strrchr(texts[i], 'a');
                sink = strnlen(texts[i], 100) + !strstr(texts[i], "ab") + strcspn(texts[i], "bc");
                sink = strcmp(strcpy(copy, texts[i]), texts[i]) + !memchr(texts[i], 0, length + 1);
                sink = snprintf(copy, sizeof copy, "%s", texts[i]) + *strncpy(copy, texts[i], 45);
                free(strdup(texts[i]));
            }
            free(exact), free(roomy);
        }
    }
}

CASE(own_word_wide_strlen)
{
    static _Alignas(4) char text[6] = "hello";
    const char *at = text;
    for (;; at += 4) {
        uint32_t word = *(const volatile uint32_t *)at;
        sink = N(1) + N(2) + N(3) + N(4) + N(5);
        if ((word - 0x01010101) & ~word & 0x80808080)
            break;
    }
}

struct padded {
    char tag;
    double value;
    short count;
    unsigned low : 3, unset : 9, high : 5;
};

OPAQUE struct padded pass_on(struct padded given)
{
    given.high++;
    return given;
}

CASE(padding_and_bit_fields)
{
    struct padded *first = malloc(sizeof *first), second;
    char unaligned[sizeof second + 3];
    first->tag = 1, first->value = 2, first->count = 3, first->low = 4, first->high = 5;
    KEEP(first);
    memmove(unaligned + N(3), first, N(sizeof *first));
    memcpy(&second, unaligned + N(3), N(sizeof second));
    second = pass_on(second);
    if (second.tag + second.value + second.count + second.low + second.high != 16)
        abort();
    free(first);
}

OPAQUE void fill(char *bytes, int count)
{
    while (count--)
        ((volatile char *)bytes)[count] = 1;
}

CASE(shared_slots)
{
    for (int round = 0; round < N(4); round++) {
        if (round & 1) {
            char small[8];
            fill(small, N(8));
        } else {
            char large[200];
            fill(large, N(200));
        }
        fill((char[100]){0}, N(100));
    }
    {
        fill((char[300]){0}, N(300));
    }
    char last[4];
    fill(last, N(4));
}

static char before[32] = "before", printable[96] = "printable", after[32] = "after";

CASE(folded_offsets)
{
    int first[8], second[8];
    KEEP(before), KEEP(printable), KEEP(after), KEEP(first), KEEP(second);
    for (int letter = N(32); letter < 128; letter += one)
        sink = printable[letter - 32];
    for (int i = N(8); i < 16; i += one)
        first[i - 8] = i;
    for (int i = N(8); i < 16; i += one)
        second[i - 8] = i;
    sink = first[N(1) - 1];
    sink = second[N(1) - 1];
    sink = after[N(96) - 96];
}

OPAQUE char *digits_before(char *end, unsigned number)
{
    *--end = 0;
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

CASE(pointers_to_ends)
{
    char low[16], middle[16], high[16];
    KEEP(low), KEEP(middle), KEEP(high);
    sink = *digits_before(low + 16, N(12)) + *digits_before(middle + 16, N(34));
    sink = *digits_before(high + 16, N(56));
    sink = *digits_before(before + 32, N(7));
    sink = *digits_before(printable + 96, N(7));
}

CASE(end_of_one_array_beside_another)
{
    char above[16] = "0123456789abcde", text[16], below[16] = "0123456789abcde";
    KEEP(above), KEEP(text), KEEP(below);
    char *end = text + 16, *other = printable + 96;
    for (int i = 0; i < N(7); i++) {
        *--end = above[i] | below[i];
        *--other = before[i] | after[i];
    }
    KEEP(end);
}

CASE(base_returned_by_memset)
{
    int above = N(1), cleared[64];
    memset(cleared, 0, sizeof cleared);
    for (int i = 0; i < N(3); i++) {
        above += cleared[N(i)];
        KEEP(&above), KEEP(cleared);
    }
}

static inline void fill_short(void)
{
    char text[24];
    fill(text, N(24));
}

static inline void fill_long(void)
{
    __attribute__((nodebug)) char text[40]; // as if the optimiser had lost its place
    fill(text, N(40));
}

CASE(namesakes_in_one_slot)
{
    fill_short();
    fill_long();
}

CASE(slot_lent_after_its_block)
{
    {
        char text[24];
        fill(text, 24);
    }
    __attribute__((nodebug)) char later[24];
    fill(later, 24);
}

struct node {
    int value;
    uintptr_t both;
};

CASE(pointers_in_disguise)
{
    struct node *a = malloc(sizeof *a), *b = malloc(sizeof *b), *c = malloc(sizeof *c);
    b->both = (uintptr_t)a ^ (uintptr_t)c;
    KEEP(b);
    ((struct node *)(b->both ^ (uintptr_t)a))->value = 3;
    volatile uintptr_t tagged = (uintptr_t)a | 1, packed = (uintptr_t)b >> 3;
    ((struct node *)(tagged & ~(uintptr_t)1))->value = 1;
    ((struct node *)(packed << 3))->value = 2;
    volatile ptrdiff_t relative = (uintptr_t)c - (uintptr_t)a;
    sink = ((struct node *)((uintptr_t)a + relative))->value;
    KEEP(&c->both);
    sink = ((struct node *)((char *)escaped - offsetof(struct node, both)))->value;
    char text[32];
    snprintf(text, sizeof text, "%lu", (unsigned long)a);
    free((void *)strtoul(text, NULL, 10)), free(b), free(c);
}

CASE(pointers_moved_with_their_block)
{
    char *block = calloc(1, 16), *cursor = block + 8;
    for (int size = 24; size < 5000; size += size / 2) {
        uintptr_t old = (uintptr_t)block;
        void *neighbour = size & 1 ? malloc(8) : NULL;
        block = realloc(block, size);
        cursor = (char *)((uintptr_t)cursor + ((uintptr_t)block - old));
        KEEP(neighbour), free(neighbour);
        sink = *cursor;
    }
    free(block);
}

OPAQUE int add_up(int count, ...)
{
    va_list arguments;
    va_start(arguments, count);
    int total = 0;
    while (count--)
        total += va_arg(arguments, int);
    va_end(arguments);
    return total;
}

CASE(stack_allocations)
{
    _Alignas(128) char aligned[40];
    fill(aligned, N(40));
    for (int count = N(1); count < 40; count += 3) {
        char row[count], rounded[(count + 15) & ~15];
        fill(row, count), fill(rounded, (count + 15) & ~15), fill(alloca(count), count);
    }
    for (int count = N(1); count < 40; count += 3) {
        int row[count];
        fill((char *)row, sizeof row), fill(aligned, N(40));
    }
    fill(alloca(24), N(24));
    sink = add_up(3, 1, 2, 3) + add_up(9, 1, 2, 3, 4, 5, 6, 7, 8, 9);
}

CASE(arrays_of_const_length)
{
    if (!one)
        return;
    const int length = 100;
    char first[length], second[length];
    fill(first, N(length)), fill(second, N(length));
    for (int i = 0; i < N(3); i++)
        sink = first[length - 1] + second[i];
}

CASE(constant_indices)
{
    static int table[2][3] = {{1, 2, 3}}, *rows[] = {table[0], table[1]};
    int last[3] = {1, 2, 3}, other = 0;
    struct {
        int last[8];
    } holder;
    holder.last[7] = last[2] ? other : table[1][2];
    rows[1][2] = last[0], other = holder.last[7];
    {
        int last[9];
        last[8] = other;
        sink = last[8];
    }
    {
        char buf[32] = "libc has a buf too", before[20] = "and so has the file";
        KEEP(buf), KEEP(before);
    }
    {
        int *table = last;
        table[2] += add_up(2, last[0], last[1]);
    }
}

static struct {
    int count;
    int items[];
} listed = {3, {1, 2, 3}};

static void release(char **text)
{
    sink = **text;
}

CASE(odd_variables)
{
    union {
        char small;
        double large;
    } either;
    either.small = 1;
    KEEP(&either), KEEP(&listed);
    if (either.small + listed.items[N(2)] != 4)
        abort();
    {
        char name[8] = "name", *text __attribute__((cleanup(release))) = name;
        KEEP(text);
    }
}

CASE(vectors_of_partly_unset_data)
{
    enum { COUNT = 37 };
    struct pair {
        short set, unset;
    } *pairs = malloc(COUNT * sizeof *pairs);
    float *scaled = malloc(64 * sizeof *scaled);
    int count = N(COUNT), total = 0, most = 0;
    for (int i = 0; i < count; i++)
        pairs[i].set = (short)i;
    KEEP(pairs);
    for (int i = 0; i < count; i++)
        scaled[i] = pairs[i].set * 0.5f;
    KEEP(scaled);
    for (int i = 0; i < count; i++)
        total += (int)scaled[i], most = pairs[i].set > most ? pairs[i].set : most;
    if (total != 324 || most != 36)
        abort();
    free(pairs), free(scaled);
}

static int compare(const void *a, const void *b)
{
    return ((const struct padded *)a)->count - ((const struct padded *)b)->count;
}

CASE(libc)
{
    struct padded items[20];
    for (int i = 0; i < 20; i++)
        items[i].count = (short)(i * 7 % 20);
    qsort(items, 20, sizeof *items, compare);
    char text[128], word[16];
    wchar_t wide[16];
    double number;
    time_t now = N(1000000000);
    struct tm parts;
    snprintf(text, sizeof text, "%s %g %e %f %a %lld", "word", 1.5e300, 2e-7, 3.25, 0.1, -5LL);
    sink = sscanf(text, "%15s %lf", word, &number) + (int)log(strtod("12.5e3", NULL));
    sink = (int)strftime(text, sizeof text, "%c %j", gmtime_r(&now, &parts)) + toupper(word[0]);
    sink = (int)mbstowcs(wide, word, 16) + (int)wcslen(wide) + !getenv("NOTHING");
    sink = !fopen("/nowhere", "r") + printf("%d %s\n", items[3].count, strerror(2));
    void *aligned = aligned_alloc(256, 512), *other;
    if (posix_memalign(&other, 64, 100) == 0)
        fill(other, 100), free(other);
    fill(aligned, 512), free(aligned);
}
