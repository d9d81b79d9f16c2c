/* Calls a side module, which jumps back through JavaScript. */
#include <setjmp.h>
#include <stdio.h>

int side_step(int i, jmp_buf *escape);

static jmp_buf escape;
static volatile int sum;

__attribute__((noinline)) void returned(int value)
{
    sum += value;
}

__attribute__((noinline)) void middle(int i)
{
    returned(side_step(i, &escape));
    sum++;
}

int main(void)
{
    for (volatile int i = 0; i < 300; i++)
        if (!setjmp(escape))
            middle(i);
    printf("%d\n", sum);
    return 0;
}
