/* Passes blocks to and from plugin.c. The argument picks a fault. */
#include <stdlib.h>
#include <string.h>

void plugin_fill(char *block, int bytes);
char *plugin_make(int bytes);
void plugin_drop(char *block);
void plugin_keep(void);

int main(int argc, char **argv)
{
    const char *fault = argc > 1 ? argv[1] : "";
    char *ours = malloc(10); /* @ours */
    plugin_fill(ours, strcmp(fault, "overflow") ? 10 : 11); /* @first */
    plugin_drop(ours);
    if (!strcmp(fault, "stale"))
        plugin_fill(ours, 1); /* @again */
    if (!strcmp(fault, "twice"))
        plugin_drop(ours); /* @twice */

    char *theirs = plugin_make(7); /* @theirs */
    if (!strcmp(fault, "past"))
        ((volatile char *)theirs)[7] = 1; /* @past */
    if (strcmp(fault, "lost"))
        free(theirs);
    plugin_keep();
    return 0;
}
