/* Reads a name from stdin into a field that is too short for it, after some busy work. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    char name[8];
    volatile int balance;
} account = {"", 100};

static volatile unsigned table[1 << 14];

__attribute__((noinline)) static void copy_name(volatile char *to, const char *from)
{
    while (*from)
        *to++ = *from++; /* the overflow */
}

__attribute__((noinline)) static void busy(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        table[i * 2654435761U >> 18] += i;
}

int main(int argc, char **argv)
{
    static char line[64];
    unsigned rounds = argc > 1 ? (unsigned)atoi(argv[1]) : 10;
#ifndef QUIET /* stdio asks what kind of file stdout is, and hosts answer differently */
    printf("%p %p %p\n", (void *)&account.balance, (void *)line, (void *)table);
#endif
    account.balance += 5;
    busy(rounds);
    if (read(0, line, sizeof line - 1) < 0)
        return 1;
    copy_name(account.name, line);
    busy(rounds);
    return account.balance == 105 ? 0 : 3;
}
