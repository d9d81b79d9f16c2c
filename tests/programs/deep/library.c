// A library whose host writes to its memory.
#include <stdlib.h>

#define EXPORT(name) __attribute__((export_name(#name)))

__attribute__((import_module("env"), import_name("fill"))) void fill(void *bytes, int count);
__attribute__((import_module("env"), import_name("show"))) void show(int number);

struct reader {
    int count;
    char *buffer;
};

static int *volatile private;

EXPORT(reserve) void *reserve(int size) { return malloc(size); }
EXPORT(release) void release(void *block) { free(block); }

EXPORT(zeros) int zeros(const volatile char *bytes, int count)
{
    int run = 0;
    while (run < count && !bytes[run])
        run++;
    return run;
}

EXPORT(ask) int ask(void)
{
    char local[32], *block = malloc(32);
    fill(local, 32), fill(block, 32);
    int total = zeros(local, 32) + zeros(block, 32);
    free(block);
    return total;
}

EXPORT(open) struct reader *open(void) { return calloc(1, sizeof(struct reader)); }
EXPORT(grow) void grow(struct reader *reader) { reader->buffer = malloc(reader->count = 24); }
EXPORT(read) int read(struct reader *reader) { return zeros(reader->buffer, reader->count); }

EXPORT(begin) void begin(void) { private = malloc(sizeof(int)); }
EXPORT(use) void use(void) { show(*private); }
EXPORT(lose) void lose(void) { private = malloc(40), private = NULL; }
