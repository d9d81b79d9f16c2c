/* Has a bug on purpose: its hash table is as slow as a list. */
#include <stdio.h>

enum { SLOTS = 4096, KEYS = 2000, ALIGNMENT = 4096 };

static unsigned slots[SLOTS];

__attribute__((noinline)) static void insert(unsigned key)
{
    unsigned at = key % SLOTS;
    while (slots[at])
        at = (at + 1) % SLOTS;
    slots[at] = key;
}

int main(void)
{
    for (unsigned i = 1; i <= KEYS; i++)
        insert(i * ALIGNMENT);
    printf("%u\n", slots[0]);
}
