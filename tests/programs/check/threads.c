/* Threads that free each other's blocks. With an argument, one of them uses a block too late. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 2, ROUNDS = 5000 };
static _Atomic(char *) shared;

static void *work(void *faulty)
{
    for (int i = 0; i < ROUNDS; i++) {
        char *block = malloc(1 + i % 100);
        memset(block, 1, 1 + i % 100);
        free(atomic_exchange(&shared, block));
    }
    if (faulty) {
        _Atomic int *volatile counter = calloc(1, sizeof(int));
        free((void *)counter);
        atomic_fetch_add(counter, 1); /* @late */
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, i == 1 ? argv[1] : NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    free(shared);
    puts("joined");
}
