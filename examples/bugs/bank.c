#include <stdio.h>

static struct {
    char name[8];
    int balance;
} account;

static void copy_name(char *to, const char *from)
{
    while (*from)
        *to++ = *from++;
}

int main(int argc, char **argv)
{
    account.balance = 100;
    copy_name(account.name, argv[1]);
    printf("%d\n", account.balance);
}
