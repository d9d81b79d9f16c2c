/* A sieve and a hash of its primes, with no imports, so that any interpreter can run it. */
enum { LIMIT = 30000 };

static unsigned char composite[LIMIT];

__attribute__((noinline)) static unsigned mix(unsigned hash, unsigned value)
{
    return (hash ^ value) * 16777619U;
}

__attribute__((export_name("run"))) unsigned run(void)
{
    unsigned hash = 0;
    for (unsigned round = 1; round <= ROUNDS; round++) {
        for (unsigned i = 2; i < LIMIT; i++) {
            if (composite[i] == (unsigned char)round)
                continue;
            hash = mix(hash, i);
            for (unsigned j = 2 * i; j < LIMIT; j += i)
                composite[j] = (unsigned char)round;
        }
    }
    return hash;
}
