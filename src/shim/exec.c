/* A library to preload, which lets a program start a module as if it were a native executable.
 * CTest has no setting for a runner once the project is configured, so it gets this. */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "format/suite.h"

/* These run between fork and exec, so they allocate nothing. */

static int (*next_execve)(const char *, char *const[], char *const[]);
static __typeof__(posix_spawn) *next_spawn, *next_spawnp;

__attribute__((constructor)) static void find_originals(void)
{
    *(void **)&next_execve = dlsym(RTLD_NEXT, "execve");
    *(void **)&next_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    *(void **)&next_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static bool is_module(const char *path)
{
    char magic[4];
    int fd = strchr(path, '/') ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    bool found = fd >= 0 && pread(fd, magic, sizeof magic, 0) == sizeof magic &&
                 memcmp(magic, "\0asm", sizeof magic) == 0;
    if (fd >= 0)
        close(fd);
    return found;
}

/* The length of the runner's command line, with its NULL. */
static size_t runner_words(char *const argv[])
{
    size_t count = 1;
    while (argv[count - 1])
        count++;
    return count + 2;
}

static char **through_runner(char **words, const char *path, char *const argv[])
{
    char **at = words;
    *at++ = WS_SUITE_RUNNER;
    *at++ = (char *)path;
    for (argv += argv[0] != NULL; *argv;)
        *at++ = *argv++;
    *at = NULL;
    return words;
}

/* glibc's execvpe calls none of the functions below. */

int execve(const char *path, char *const argv[], char *const envp[])
{
    char *words[runner_words(argv)];
    if (is_module(path))
        return execvpe(WS_SUITE_RUNNER, through_runner(words, path, argv), envp);
    return next_execve(path, argv, envp);
}

int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

int execvp(const char *file, char *const argv[])
{
    return is_module(file) ? execve(file, argv, environ) : execvpe(file, argv, environ);
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    char *words[runner_words(argv)];
    if (is_module(path))
        return next_spawnp(pid, WS_SUITE_RUNNER, file_actions, attrp,
                           through_runner(words, path, argv), envp);
    return next_spawn(pid, path, file_actions, attrp, argv, envp);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *file_actions,
                 const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return (is_module(file) ? posix_spawn : next_spawnp)(pid, file, file_actions, attrp, argv,
                                                         envp);
}
