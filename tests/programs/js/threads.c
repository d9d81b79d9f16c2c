/* Each of argv[1] threads calls work() once, and so does the main thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void *work(void *turns)
{
    volatile unsigned sum = 0;
    for (unsigned i = 0; i < (unsigned long)turns; i++)
        sum += i % 3 ? i : 1;
    return NULL;
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 0;
    void *volatile turns = (void *)2000000;
    pthread_t threads[4];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, turns);
    work(turns);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    puts("joined");
    return 0;
}
