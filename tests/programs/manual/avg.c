#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) int average(int sum, int count)
{
    return sum / count;
}

int main(int argc, char **argv)
{
    printf("%d\n", average(atoi(argv[1]), argc - 2));
}
