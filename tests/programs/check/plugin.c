/* A side module with faults. Its blocks come from the main module's allocator. */
#include <stdlib.h>

static char *volatile seen;
static char *volatile kept;

void plugin_fill(char *block, int bytes)
{
    for (int i = 0; i < bytes; i++)
        ((volatile char *)block)[i] = 1; /* @fill */
}

char *plugin_make(int bytes)
{
    seen = malloc(bytes); /* @make */
    char *block = seen;
    seen = NULL;
    return block;
}

void plugin_drop(char *block)
{
    free(block); /* @drop */
    seen = NULL;
}

/* Only this module's static data points to the block. */
void plugin_keep(void)
{
    kept = malloc(24);
}
