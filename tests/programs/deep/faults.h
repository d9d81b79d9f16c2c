// What faults.c and faults.cpp share. The first argument chooses a case. A comment "fault: KIND"
// marks the line to be reported, and may add the variable to be named.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline)) static

static volatile int one = 1, sink;
static void *volatile escaped;

// These keep a number from being folded, and an object from being optimised away.
#define N(number) ((number) * one)
#define KEEP(pointer) (escaped = (void *)(pointer), unknown())

// Inline assembly would do, but ASan then finds no use after return in that function.
static void nothing(void) {}
static void (*volatile unknown)(void) = nothing;

static struct {
    const char *name_of;
    void (*run)(void);
} cases[128];
static int case_count;

#define CASE(name)                                              \
    OPAQUE void name(void);                                     \
    __attribute__((constructor)) static void add_##name(void)   \
    {                                                           \
        cases[case_count].run = name;                           \
        cases[case_count++].name_of = #name;                    \
    }                                                           \
    OPAQUE void name(void)

// A case may damage the frame above its own, so that one holds nothing of use.
OPAQUE void run(void (*chosen)(void))
{
    char spare[256];
    KEEP(spare);
    chosen();
    escaped = NULL;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < case_count; i++)
        if (argc < 2 || strcmp(argv[1], cases[i].name_of) == 0)
            run(cases[i].run);
    return 0;
}
