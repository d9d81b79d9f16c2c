#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

KEEP FILE *open_db(const char *path, unsigned flags, bool create)
{
    return flags ? fopen(path, create ? "w" : "r") : NULL;
}

KEEP const char *parse_word(const char *text, long long limit)
{
    return text + (limit > 0);
}

KEEP int parse_line(const char *text)
{
    return (int)strlen(parse_word(text, 9007199254740993LL));
}

KEEP void give_up(int status)
{
    exit(status);
}

int main(int argc, char **argv)
{
    if (!open_db("missing.txt", 0x80000000U, false))
        puts("no database");
    fflush(stdout);
    char line[32] = "";
    if (argc > 1 && strcmp(argv[1], "read") == 0)
        read(0, line, sizeof line - 1);
    free(malloc((size_t)parse_line("a \"b\"\n")));
    if (argc > 1 && strcmp(argv[1], "exit") == 0)
        give_up(3);
    return 0;
}
