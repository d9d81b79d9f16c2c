/* A test puts control characters in place of the underscores in these names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EVIL "EVIL____________"
#line 7 "EVIL____________.c"

int spill(const char *text, int rounds) __asm__("spill" EVIL);

__attribute__((noinline, export_name("export" EVIL))) int spill(const char *text, int rounds)
{
    volatile char *block = malloc(strlen(text));
    block[strlen(text)] = 1;
    FILE *file = fopen(text, "w");
    fputs(text, file);
    fclose(file);
    for (volatile int i = 0; i < rounds; i++)
        ;
    __builtin_trap();
}

int main(int argc, char **argv)
{
    return spill(EVIL, atoi(argv[argc - 1]));
}
