#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) int fib(int n)
{
    if (n < 2)
        return n;
    return fib(n - 1) + fib(n - 2);
}

int never(int n)
{
    return n > 3 ? n : 0;
}

int main(int argc, char **argv)
{
    if (argc > 2)
        return never(argc);
    printf("%d\n", fib(atoi(argv[1])));
}
