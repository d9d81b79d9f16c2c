/* A library whose one hot function is named by -DHOT=. */
#include "spin.h"

static KEEP void HOT(void)
{
    spin(100);
}

void entry(void)
{
    HOT();
    cpu_ms();
}
