/* Has a bug on purpose: it cannot open a file that exists. The name comes from its input. */
#include <stdio.h>

int main(void)
{
    char name[64];
    FILE *file = fgets(name, sizeof name, stdin) ? fopen(name, "r") : NULL;
    puts(file ? "loaded" : "no configuration");
}
