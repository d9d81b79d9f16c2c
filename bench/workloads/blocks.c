/* Keeps 128 MiB of the smallest blocks, which is the most that a checker has to remember of a byte.
 */
#include <stdio.h>
#include <stdlib.h>

struct cell {
    struct cell *next;
    int value;
};

struct cell *list;

int main(void)
{
    for (int i = 0; i < 8 << 20; i++) {
        struct cell *cell = malloc(sizeof *cell);
        *cell = (struct cell){list, i};
        list = cell;
    }
    printf("%d\n", list->value);
}
