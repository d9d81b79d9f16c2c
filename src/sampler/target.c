#include "sampler/target.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"

enum { MOMENT_NS = 25000000, SIGNALLED = 128, NOT_RUN = 127 };

static sigset_t awaited_signals(void)
{
    static const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < WS_COUNT_OF(signals); i++)
        sigaddset(&set, signals[i]);
    return set;
}

void ws_target_attach(ws_target *target, uint32_t process)
{
    *target = (ws_target){.process = process, .socket = -1};
    sigset_t awaited = awaited_signals();
    sigprocmask(SIG_BLOCK, &awaited, &target->old_mask);
}

void ws_target_close(ws_target *target)
{
    if (target->interrupted || target->signal)
        ws_ignore_repeated_interrupts();
    /* A second Ctrl-C may be pending, and must not cost the summary. */
    sigset_t awaited = awaited_signals();
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &target->old_mask, NULL);
}

static _Noreturn void wait_and_exec(const ws_target *target, int socket, char *const *command,
                                    const ws_text_vec *env)
{
    char go;
    if (read(socket, &go, 1) == 1) {
        WS_EACH (entry, env)
            putenv(ws_strdup(*entry));
        sigprocmask(SIG_SETMASK, &target->old_mask, NULL);
        execvp(command[0], command);
        int cause = errno;
        send(socket, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(NOT_RUN);
}

bool ws_target_fork(ws_target *target, char *const *command, const ws_text_vec *env, ws_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return ws_fail(err, "cannot run %s: %s", command[0], strerror(errno));
    ws_target_attach(target, 0);
    /* If it were ignored, the child's status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    int cause = errno;
    close(ends[child == 0 ? 0 : 1]);
    if (child == 0)
        wait_and_exec(target, ends[1], command, env);
    if (child < 0) {
        close(ends[0]);
        ws_target_close(target);
        return ws_fail(err, "cannot run %s: %s", command[0], strerror(cause));
    }
    target->process = (uint32_t)child;
    target->is_child = true;
    target->program = command[0];
    target->socket = ends[0];
    return true;
}

void ws_target_cancel(ws_target *target)
{
    close(target->socket);
    waitpid((pid_t)target->process, NULL, 0);
    ws_target_close(target);
}

bool ws_target_release(ws_target *target, ws_error *err)
{
    int cause = 0;
    send(target->socket, "", 1, MSG_NOSIGNAL);
    if (read(target->socket, &cause, sizeof cause) <= 0) {
        close(target->socket);
        return true;
    }
    ws_target_cancel(target);
    return ws_fail(err, "cannot run %s: %s", target->program, strerror(cause));
}

/* A process that has ended stays listed until its parent asks for it. */
static bool is_running(uint32_t process)
{
    char *path = ws_format("/proc/%u/status", process);
    FILE *status = fopen(path, "re");
    free(path);
    if (!status)
        return false;
    char line[256], state = 0;
    unsigned threads = 0;
    while (fgets(line, sizeof line, status)) {
        if (sscanf(line, "State: %c", &state) != 1 && sscanf(line, "Threads: %u", &threads) == 1)
            break;
    }
    fclose(status);
    return threads > 1 || (state && state != 'Z' && state != 'X');
}

bool ws_target_wait(ws_target *target)
{
    sigset_t awaited = awaited_signals();
    siginfo_t info;
    int signal = sigtimedwait(&awaited, &info, &(struct timespec){.tv_nsec = MOMENT_NS});
    bool for_us = signal > 0 && signal != SIGCHLD;
    target->interrupted |= for_us && signal != SIGUSR1 && signal != SIGUSR2;
    if (!target->is_child) {
        target->signal = for_us ? signal : 0;
        return !for_us && is_running(target->process);
    }
    /* What the terminal sends reaches the child by itself. */
    if (for_us && info.si_code != SI_KERNEL)
        kill((pid_t)target->process, signal);
    int status = 0;
    if (waitpid((pid_t)target->process, &status, WNOHANG) == 0)
        return true;
    target->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    target->status = target->signal ? SIGNALLED + target->signal : WEXITSTATUS(status);
    return false;
}
