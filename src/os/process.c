#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "os/inspect.h"
#include "os/signals.h"

enum {
    WITNESS_WAIT_NS = 20 * 1000 * 1000,
    ORPHAN_WAIT_NS = 10 * 1000 * 1000,
    ORPHAN_WAITS = 300,
    BILLION = 1000000000,
    SIGNALLED = 128,
    NOT_RUN = 127,
};

static sigset_t awaited_signals(void)
{
    static const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < WS_COUNT_OF(signals); i++)
        sigaddset(&set, signals[i]);
    return set;
}

/* Forks with a socket between the two processes. Each gets its own end, or -1 on failure. */
static pid_t fork_with_socket(int *socket)
{
    int ends[2];
    *socket = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t child = fork();
    int cause = errno;
    close(ends[child != 0]);
    if (child < 0)
        close(ends[0]);
    else
        *socket = ends[child == 0];
    errno = cause;
    return child;
}

/* The witness is a process that only sits in our process group. A signal that it got too was sent
 * to the whole group, as Ctrl-C is. Passing that on would look to the command like a second Ctrl-C.
 * If the witness cannot be started, every signal is passed on. */
static _Noreturn void be_witness(int socket)
{
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        bool got = sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = WITNESS_WAIT_NS}) > 0;
        if (send(socket, &got, sizeof got, MSG_NOSIGNAL) < 0)
            break;
    }
    _exit(0);
}

static bool witness_got(const ws_process *process, int number)
{
    bool got = false;
    return send(process->witness_socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(process->witness_socket, &got, sizeof got) == sizeof got && got;
}

void ws_process_kill(const ws_process *process)
{
    kill((pid_t)process->id, SIGKILL);
}

bool ws_process_exists(uint32_t id)
{
    return kill((pid_t)id, 0) == 0 || errno == EPERM;
}

void ws_process_attach(ws_process *process, uint32_t id)
{
    *process = (ws_process){.id = id, .gate = -1, .witness_socket = -1};
    sigset_t awaited = awaited_signals();
    sigprocmask(SIG_BLOCK, &awaited, &process->old_mask);
}

/* Every descriptor first moves out of the range that is about to be overwritten. */
static void apply_setup(ws_process *process, const ws_child_setup *setup)
{
    if (setup->apart)
        setsid();
    process->gate = fcntl(process->gate, F_DUPFD_CLOEXEC, WS_CHILD_FILES);
    int moved[WS_CHILD_FILES];
    for (int fd = 0; fd < WS_CHILD_FILES; fd++)
        moved[fd] = fcntl(setup->files[fd], F_DUPFD_CLOEXEC, WS_CHILD_FILES);
    for (int fd = 0; fd < WS_CHILD_FILES; fd++) {
        if (moved[fd] >= 0)
            dup2(moved[fd], fd);
    }
}

static _Noreturn void wait_and_exec(ws_process *process, char *const *command,
                                    const ws_text_vec *env, const ws_child_setup *setup)
{
    char go;
    if (read(process->gate, &go, 1) == 1) {
        if (setup)
            apply_setup(process, setup);
        WS_EACH (entry, env)
            putenv((char *)*entry);
        sigprocmask(SIG_SETMASK, &process->old_mask, NULL);
        execvp(command[0], command);
        int cause = errno;
        send(process->gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(NOT_RUN);
}

static bool fork_child(ws_process *process, char *const *command, const ws_text_vec *env,
                       const ws_child_setup *setup, ws_error *err)
{
    ws_process_attach(process, 0);
    process->has_terminal = tcgetattr(STDIN_FILENO, &process->terminal) == 0;
    (void)signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if ((process->witness = fork_with_socket(&process->witness_socket)) == 0)
        be_witness(process->witness_socket);

    pid_t child = fork_with_socket(&process->gate);
    if (child == 0)
        wait_and_exec(process, command, env, setup);
    if (child < 0) {
        ws_fail_errno(err, "cannot run %s", command[0]);
        ws_process_close(process);
        return false;
    }
    process->id = (uint32_t)child;
    process->is_child = true;
    process->program = command[0];
    process->apart = setup && setup->apart;
    return true;
}

bool ws_process_fork(ws_process *process, char *const *command, const ws_text_vec *env,
                     ws_error *err)
{
    return fork_child(process, command, env, NULL, err);
}

bool ws_process_start(ws_process *process, char *const *command, const ws_text_vec *env,
                      const ws_child_setup *setup, ws_error *err)
{
    return fork_child(process, command, env, setup, err) && ws_process_release(process, err);
}

void ws_process_cancel(ws_process *process)
{
    close(process->gate);
    waitpid((pid_t)process->id, NULL, 0);
    ws_process_close(process);
}

bool ws_process_release(ws_process *process, ws_error *err)
{
    int cause = 0;
    send(process->gate, "", 1, MSG_NOSIGNAL);
    if (read(process->gate, &cause, sizeof cause) <= 0) {
        close(process->gate);
        return true;
    }
    ws_process_cancel(process);
    errno = cause;
    return ws_fail_errno(err, "cannot run %s", process->program);
}

/* Reaps every child that has ended, orphans included. True if the command is among them. */
static bool reap(ws_process *process)
{
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended != (pid_t)process->id)
            continue;
        process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        process->status = process->signal ? SIGNALLED + process->signal : WEXITSTATUS(status);
        return true;
    }
    return false;
}

bool ws_process_wait(ws_process *process, uint64_t timeout)
{
    sigset_t awaited = awaited_signals();
    int number = sigtimedwait(
        &awaited, NULL, &(struct timespec){(time_t)(timeout / BILLION), (long)(timeout % BILLION)});
    bool for_us = number > 0 && number != SIGCHLD;
    process->interrupted |= for_us && number != SIGUSR1 && number != SIGUSR2;
    if (!process->is_child)
        return !for_us && ws_process_is_running(process->id);
    pid_t child = (pid_t)process->id;
    if (for_us && !process->apart && (!witness_got(process, number) || getpgid(child) != getpgrp()))
        kill(child, number);
    return !reap(process);
}

/* After Ctrl-C, a shell or npm is gone before the Node that it started has made its last save. */
static void wait_for_orphans(void)
{
    for (int waits = 0; waits < ORPHAN_WAITS;) {
        pid_t ended = waitpid(-1, NULL, WNOHANG);
        if (ended < 0)
            return;
        if (ended == 0) {
            nanosleep(&(struct timespec){.tv_nsec = ORPHAN_WAIT_NS}, NULL);
            waits++;
        }
    }
}

void ws_process_close(ws_process *process)
{
    if (process->witness_socket >= 0) {
        close(process->witness_socket);
        waitpid(process->witness, NULL, 0);
    }
    if (process->apart)
        kill(-(pid_t)process->id, SIGKILL);
    if (process->apart || process->interrupted || process->signal)
        wait_for_orphans();
    if (process->interrupted || process->signal)
        ws_ignore_repeated_interrupts();
    /* A killed command had no chance to leave the terminal's raw mode. */
    if (process->signal && process->has_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp())
        tcsetattr(STDIN_FILENO, TCSANOW, &process->terminal);
    /* What is still pending was meant for the command, and must not cost the summary. */
    sigset_t awaited = awaited_signals();
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &process->old_mask, NULL);
}

/* The command's standard streams are /dev/null, but for `output` if that is not -1. */
static pid_t spawn(char *const *command, int output, short flags)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, flags);
    pid_t child;
    int failure = posix_spawnp(&child, command[0], &files, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure ? -1 : child;
}

bool ws_command_output(char *const *command, ws_buf *out)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = spawn(command, ends[1], 0);
    close(ends[1]);
    bool ok = child > 0 && ws_read_all(ends[0], out);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return ok;
}

bool ws_command_detach(char *const *command)
{
    return spawn(command, -1, POSIX_SPAWN_SETSID) > 0;
}

void ws_name_this_thread(const char *name)
{
    prctl(PR_SET_NAME, name);
}

char *ws_installed_library(const char *name)
{
    char *program = realpath(WS_OWN_PROGRAM, NULL);
    char *path = NULL;
    for (int up = 0; program && !path && up < 2 && strchr(program, '/'); up++) {
        *strrchr(program, '/') = 0;
        path = ws_format("%s/lib/wasmscope/%s", program, name);
        if (access(path, F_OK) != 0) {
            free(path);
            path = NULL;
        }
    }
    free(program);
    return path;
}

char *ws_find_program(const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? ws_strdup(name) : NULL;
    const char *variable = getenv("PATH");
    ws_str dirs = ws_str_of(variable ? variable : "");
    for (ws_str dir; ws_str_split(&dirs, ':', &dir);) {
        char *path = ws_format("%.*s/%s", WS_STR_ARGS(dir), name);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}
