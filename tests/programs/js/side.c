#include <setjmp.h>

/* Every third call does not return. */
int side_step(int i, jmp_buf *escape)
{
    if (i % 3 == 0)
        longjmp(*escape, 1);
    return i;
}
