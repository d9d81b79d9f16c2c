/* Copies a variable and a file to the output, and ends as its argument says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile unsigned sink;

__attribute__((noinline)) static void spin(void)
{
    for (unsigned i = 0; i < 100000000; i++)
        sink += i;
}

int main(int argc, char **argv)
{
    char line[64] = "";
    FILE *file = fopen("in.txt", "r");
    if (file && fgets(line, sizeof line, file))
        fclose(file);
    printf("%s %s\n", getenv("WORD"), line);
    fflush(stdout);
    if (argc > 1 && !strcmp(argv[1], "trap"))
        sink = *(volatile unsigned *)0xfffffff0; /* @trap */
    if (argc > 1 && !strcmp(argv[1], "spin"))
        spin();
    return argc > 1 && !strcmp(argv[1], "fail");
}
