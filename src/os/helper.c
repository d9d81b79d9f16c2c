#include "os/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/process.h"
#include "os/signals.h"

/* The helper's descriptors. */
enum { INPUT = 3, LIFELINE, LOCK, FIRST_FREE };

enum { LOWEST_PRIORITY = 19, CHECK_EVERY_MS = 200 };

/* Out of the way of the helper's numbers, so that none is overwritten before it is copied. */
static int moved_up(int fd)
{
    if (fd < 0)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FREE);
    close(fd);
    return moved;
}

static pid_t spawn(const char *command, int input, int lifeline, int lock)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&files, input, INPUT);
    posix_spawn_file_actions_adddup2(&files, lifeline, LIFELINE);
    posix_spawn_file_actions_adddup2(&files, lock, LOCK);
    posix_spawn_file_actions_addclosefrom_np(&files, FIRST_FREE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    /* Not a session: the kernel may share the cores out among sessions, whatever their priority. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child;
    char *const arguments[] = {"wasmscope", (char *)command, NULL};
    int failure = posix_spawn(&child, WS_OWN_PROGRAM, &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure ? 0 : child;
}

static void forget(ws_helper *helper)
{
    close(helper->lifeline);
    close(helper->lock);
    helper->id = 0;
}

bool ws_helper_start(ws_helper *helper, const char *command, ws_bytes input, const char *lock)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    int copy = moved_up(memfd_create("input", MFD_CLOEXEC)), far_end = moved_up(ends[1]);
    *helper = (ws_helper){0, ends[0], moved_up(open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600))};
    if (copy >= 0 && far_end >= 0 && helper->lock >= 0 && ws_write_all(copy, input.data, input.len))
        helper->id = (uint32_t)spawn(command, copy, far_end, helper->lock);
    close(copy);
    close(far_end);
    if (!helper->id)
        forget(helper);
    return helper->id;
}

bool ws_helper_runs(ws_helper *helper)
{
    if (helper->id && waitpid((pid_t)helper->id, NULL, WNOHANG) != 0)
        forget(helper);
    return helper->id;
}

void ws_helper_wait(ws_helper *helper)
{
    if (!helper->id)
        return;
    while (waitpid((pid_t)helper->id, NULL, 0) < 0 && errno == EINTR)
        continue;
    forget(helper);
}

void ws_helper_stop(ws_helper *helper)
{
    if (ws_helper_runs(helper))
        kill((pid_t)helper->id, SIGKILL);
    ws_helper_wait(helper);
}

/* The lock belongs to the open file, which the helper shares, so it lasts as long as the helper. */
uint32_t ws_helper_release(ws_helper *helper)
{
    if (!ws_helper_runs(helper) || flock(helper->lock, LOCK_EX | LOCK_NB) != 0 ||
        setpriority(PRIO_PGRP, helper->id, LOWEST_PRIORITY) != 0 ||
        send(helper->lifeline, "", 1, MSG_NOSIGNAL) != 1) {
        ws_helper_stop(helper);
        return 0;
    }
    uint32_t id = helper->id;
    forget(helper);
    return id;
}

static void *watch(void *unused)
{
    struct pollfd lifeline = {LIFELINE, POLLIN};
    for (struct stat lock; fstat(LOCK, &lock) == 0 && lock.st_nlink;) {
        char released;
        if (poll(&lifeline, 1, CHECK_EVERY_MS) <= 0)
            continue;
        if (read(LIFELINE, &released, 1) != 1)
            break;
        lifeline.fd = -1;
    }
    (void)unused;
    _exit(0);
}

bool ws_helper_begin(ws_file *input)
{
    struct stat lifeline;
    pthread_t watcher;
    ws_name_this_thread("wasmscope");
    return fstat(LIFELINE, &lifeline) == 0 && S_ISSOCK(lifeline.st_mode) &&
           ws_file_open(input, "/proc/self/fd/3", &(ws_error){0}) &&
           ws_start_helper_thread(&watcher, watch, NULL);
}

static void give_up(int signal_number)
{
    (void)signal_number;
    _exit(1);
}

/* The answer comes through a pipe, since there is no status to wait for if SIGCHLD is ignored. */
bool ws_survives(void (*attempt)(void))
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGABRT, give_up);
        close(STDERR_FILENO);
        attempt();
        _exit(write(ends[1], "", 1) != 1);
    }
    close(ends[1]);
    ws_buf answer = {0};
    bool survived = ws_read_all(ends[0], &answer) && answer.len;
    ws_buf_free(&answer);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return survived;
}
