/* Has a bug on purpose: it corrupts its heap, though it seems to work. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *copy_name(const char *name)
{
    char *copy = malloc(strlen(name));
    return strcpy(copy, name);
}

int main(int argc, char **argv)
{
    char *name = copy_name(argv[argc - 1]);
    printf("hello, %s\n", name);
    free(name);
}
