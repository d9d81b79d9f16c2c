/* A plugin for the two example hosts. It has no imports, and its request 500 traps.
 *
 *     clang --target=wasm32 -g -O1 -nostdlib -Wl,--no-entry plugin.c -o plugin.wasm
 *     wasmscope instrument --tool count --host exports plugin.wasm -o plugin.counted.wasm
 */

/* How many steps take `n` to 1 in the Collatz sequence. */
__attribute__((noinline)) static int steps(unsigned n)
{
    int count = 0;
    for (; n > 1; count++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return count;
}

__attribute__((export_name("handle"))) int handle(int request);
int handle(int request)
{
    return steps((unsigned)request) + 1000 / (request - 500);
}
