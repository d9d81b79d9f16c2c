/* Each thread frees a block of the main thread's, and allocates one for the main thread to free. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 3, WORDS = 1000 };

__attribute__((noinline)) static void *work(void *given)
{
    volatile int *block = malloc(WORDS * sizeof *block);
    for (int i = 0; i < WORDS; i++)
        block[i] = i;
    free(given);
    return (void *)block;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, malloc(16));
    for (int i = 0; i < THREADS; i++) {
        void *block;
        pthread_join(threads[i], &block);
        free(block);
    }
    puts("joined");
    return 0;
}
