/* Works at the bottom of a recursion. Usage: deep DEPTH MILLIONS_OF_STEPS */
#include <stdio.h>
#include <stdlib.h>

volatile unsigned long long sink = 1;

__attribute__((noinline)) void bottom(int millions)
{
    for (long long i = 0; i < millions * 1000000LL; i++)
        sink = sink * sink + 1;
}

__attribute__((noinline)) void descend(int depth, int millions)
{
    if (depth)
        descend(depth - 1, millions);
    else
        bottom(millions);
    sink++;
}

int main(int argc, char **argv)
{
    fputs("started\n", stderr);
    descend(atoi(argv[1]), atoi(argv[argc - 1]));
    return 0;
}
