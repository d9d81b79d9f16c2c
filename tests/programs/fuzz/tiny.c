/* A little of everything that the tools record, with no libc, so that its recordings are small. */
typedef __SIZE_TYPE__ size_t;

#define APART __attribute__((noinline))

static _Alignas(16) char pool[4096];
static volatile size_t used;
static void *volatile last_freed;

APART void *malloc(size_t size)
{
    char *block = pool + used;
    used += (size + 15) & ~(size_t)15;
    return block;
}

APART void free(void *block)
{
    last_freed = block;
}

static inline int odd(int n)
{
    return n & 1;
}

APART int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

APART int fill(volatile int *numbers, int count)
{
    int odds = 0;
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        odds += odd(i);
    }
    return odds;
}

/* Writes one number past a block, and never frees another. Traps at the end if `n` is negative. */
__attribute__((export_name("run"))) int run(int n)
{
    int *numbers = malloc(10 * sizeof *numbers);
    int sum = fill(numbers, 11) + fill(malloc(24), 2) + fib(n < 0 ? -n : n);
    free(numbers);
    if (n < 0)
        __builtin_trap();
    return sum;
}
