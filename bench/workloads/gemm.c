/* A numeric kernel: multiplies two matrices of doubles on the heap. */
#include "laps.h"

/* Volatile, so that the compiler cannot specialise the loops. */
static volatile int side = 400;

__attribute__((noinline)) static void multiply(double *c, const double *a, const double *b, int n)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static double lap(void)
{
    int n = side;
    double *a = calloc((size_t)(n * n), sizeof *a);
    double *b = calloc((size_t)(n * n), sizeof *b);
    double *c = calloc((size_t)(n * n), sizeof *c);
    for (int i = 0; i < n * n; i++) {
        a[i] = i % 13 / 8.0;
        b[i] = i % 17 / 4.0;
    }
    multiply(c, a, b, n);
    double sum = 0;
    for (int i = 0; i < n * n; i++)
        sum += c[i];
    free(a);
    free(b);
    free(c);
    return sum;
}

int main(int argc, char **argv)
{
    return run_laps(argc, argv, lap);
}
