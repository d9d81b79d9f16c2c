#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile int sink;

APART static void work(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink += i; /* the hot line */
}

APART static void light(void)
{
    work(10);
    sink++;
}

APART static void heavy(void)
{
    work(1000);
    sink++;
}

APART static int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

#define STEP(n) APART static void step##n(void) { sink += n; }
STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6)
static void (*volatile steps[])(void) = {step1, step2, step3, step4, step5, step6};

APART static void dispatch(void)
{
    for (int round = 0; round < 6; round++)
        for (int i = round; i < 6; i++)
            steps[i]();
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 3; i++) {
        light();
        heavy();
    }
    dispatch();
    size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 100;
    char *volatile block = malloc(size);
    memset(block, 1, size);
    printf("%d\n", fib(20));
    return 0;
}
