/* A name that is too long runs into a limit, and the program later divides by that limit. */
#include <stdio.h>

enum mode { IDLE, BUSY = 5, FAILED = -2 };

static struct config {
    char name[8];
    int limits[3];
    unsigned verbose : 1;
    int bias : 5;
    enum mode mode;
    short grid[2][3];
    int (*scale)(int);
} config = {"", {10, 20, 30}, 1, -3, FAILED, {{1, 2, 3}, {4, 5, 6}}};

__attribute__((noinline)) static int twice(int n)
{
    return 2 * n; /* in twice */
}

__attribute__((noinline)) static void set_name(volatile char *to, const char *from)
{
    do
        *to++ = *from; /* the overflow */
    while (*from++);
}

__attribute__((noinline)) static int share(int total, const volatile int *limit)
{
    return total / *limit; /* the trap */
}

int main(int argc, char **argv)
{
    int total = 0; /* the start */
    config.scale = twice;
    for (int i = 0; i < 5; i++)
        total += twice(i + argc); /* in the loop */
    set_name(config.name, argv[1]); /* after the loop */
    printf("%p\n", (void *)&config);
    return share(total, &config.limits[0]) == 0;
}
