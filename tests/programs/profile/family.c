/* Works in a thread, in a child process, in a signal handler, in the kernel, and in each library
 * that it is given, one after the other. It prints where each library's function was loaded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

KEEP void *in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "helper");
    spin(100);
    return unused;
}

KEEP void in_child(void)
{
    spin(100);
}

KEEP void in_handler(int signal)
{
    spin(signal ? 100 : 0);
}

KEEP void in_kernel(void)
{
    static char block[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    for (double end = cpu_ms() + 100; cpu_ms() < end && read(zero, block, sizeof block) > 0;)
        continue;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    in_kernel();
    pthread_join(thread, NULL);
    wait(NULL);
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*entry)(void) = (void (*)(void))dlsym(library, "entry");
        printf("%p\n", (void *)entry);
        entry();
        dlclose(library);
    }
    return 7;
}
