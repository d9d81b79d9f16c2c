#include "engine/node.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "base/interrupt.h"

enum {
    STATUS_TOO_OLD = 125, /* the preload's, before the application starts */
    WITNESS_WAIT_NS = 20 * 1000 * 1000,
    ORPHAN_WAIT_NS = 10 * 1000 * 1000,
    ORPHAN_WAITS = 300,
};

static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

/* A process that only sits in our process group. A signal that it got too was sent to the whole
 * group, as Ctrl-C is; passing that on would look to the command like a second Ctrl-C. */
typedef struct witness {
    pid_t pid;
    int socket;
} witness;

static _Noreturn void answer_questions(int socket)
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

/* The signals must be blocked. Without a witness, each is passed on. */
static witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (witness){.pid = -1, .socket = -1};
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        answer_questions(ends[1]);
    }
    close(ends[1]);
    return (witness){.pid = pid, .socket = ends[0]};
}

static bool witness_got(const witness *w, int number)
{
    bool got = false;
    return send(w->socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(w->socket, &got, sizeof got) == sizeof got && got;
}

static void witness_stop(const witness *w)
{
    if (w->socket >= 0)
        close(w->socket);
    if (w->pid > 0)
        waitpid(w->pid, NULL, 0);
}

static bool same_name(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(a, "=") + 1) == 0;
}

static bool start(const ws_text_vec *ours, char *const *command, const sigset_t *mask, pid_t *pid,
                  ws_error *err)
{
    ws_text_vec env = {0};
    for (char **variable = environ; *variable; variable++) {
        bool replaced = false;
        WS_EACH (own, ours)
            replaced |= same_name(*own, *variable);
        if (!replaced)
            WS_PUSH(&env, *variable);
    }
    WS_EACH (own, ours)
        WS_PUSH(&env, *own);
    WS_PUSH(&env, NULL);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawnp(pid, command[0], NULL, &attributes, command, (char *const *)env.items);
    posix_spawnattr_destroy(&attributes);
    WS_FREE(&env);
    return error == 0 || ws_fail(err, "cannot run %s: %s", command[0], strerror(error));
}

/* The command's wait status. Sets `*interrupted` if we were told to stop meanwhile. */
static int wait_for(pid_t command, const sigset_t *signals, const witness *w, bool *interrupted)
{
    for (;;) {
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == command)
                return status;
        int number = sigwaitinfo(signals, NULL);
        if (number <= 0 || number == SIGCHLD)
            continue;
        *interrupted |= number != SIGUSR1 && number != SIGUSR2;
        if (!witness_got(w, number) || getpgid(command) != getpgrp())
            kill(command, number);
    }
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

/* Gives the wait status in `*status`. */
static bool supervise(const ws_text_vec *env, char *const *command, int *status, ws_error *err)
{
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < WS_COUNT_OF(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, &before);
    (void)signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    witness w = witness_start();
    pid_t pid;
    bool interrupted = false;
    bool ok = start(env, command, &before, &pid, err);
    if (ok)
        *status = wait_for(pid, &signals, &w, &interrupted);
    witness_stop(&w);
    if (interrupted || (ok && WIFSIGNALED(*status))) {
        wait_for_orphans();
        ws_ignore_repeated_interrupts();
    }

    /* What is still pending was meant for the command, and must not cost the summary. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ok;
}

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

bool ws_node_execute(const ws_node_run *run, char *const *command, ws_node_outcome *outcome,
                     ws_error *err)
{
    struct termios terminal;
    bool has_terminal = tcgetattr(STDIN_FILENO, &terminal) == 0;
    off_t size = size_of(run->recording);

    ws_text_vec env = {0};
    int status = 0;
    bool ok = ws_node_env(run, &env, err) && supervise(&env, command, &status, err);
    WS_EACH (variable, &env)
        free((void *)*variable);
    WS_FREE(&env);

    *outcome = (ws_node_outcome){.silent = size_of(run->recording) == size};
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome->status = outcome->signal ? 128 + outcome->signal : WEXITSTATUS(status);
    outcome->ran = !outcome->silent || outcome->status != STATUS_TOO_OLD || run->fits_single_memory;
    /* Node leaves raw mode in its own signal handler, whose place the preload has taken. */
    if (outcome->signal && has_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp())
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal);
    return ok;
}

const char *ws_node_silence(const ws_node_run *run)
{
    if (ws_settings_has(run->run_settings, "module"))
        return "the command ran no WebAssembly module that matches --module";
    return "the command ran no WebAssembly module under Node";
}

void ws_node_reraise(const ws_node_outcome *outcome)
{
    if (!outcome->signal)
        return;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* the core worth having is the command's */
    (void)signal(outcome->signal, SIG_DFL);
    (void)raise(outcome->signal);
}
