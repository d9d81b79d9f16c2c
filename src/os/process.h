/* Supervises one process: a command that we start, or a process that is running already.
 *
 * From ws_process_fork or ws_process_attach until ws_process_close, the signals that ask a program
 * to stop are blocked, and ws_process_wait takes them. Call those two before starting any thread
 * that does not block signals. */
#ifndef WS_OS_PROCESS_H
#define WS_OS_PROCESS_H

#include <signal.h>
#include <termios.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/vec.h"

typedef struct ws_process {
    uint32_t id;
    bool is_child;
    int status;       /* once a child has ended: its exit status, or 128 plus the signal */
    int signal;       /* that killed a child, or 0 */
    bool interrupted; /* we were asked to stop meanwhile */

    /* Private. */
    const char *program;
    bool apart;
    int gate; /* a socket to the child that waits to be released */
    int witness, witness_socket;
    sigset_t old_mask;
    bool has_terminal;
    struct termios terminal;
} ws_process;

/* Makes a process that waits to run `command`, so that a sampler can be set on it first. `env`
 * holds NAME=VALUE strings to add. Follow a success with one of the next two. */
bool ws_process_fork(ws_process *process, char *const *command, const ws_text_vec *env,
                     ws_error *err);

enum { WS_CHILD_FILES = 5 };

typedef struct ws_child_setup {
    /* Which of our descriptors becomes the child's 0, 1 and so on. -1 leaves one as it is. */
    int files[WS_CHILD_FILES];
    /* The child leads a session of its own, and gets none of our signals: the caller watches
     * `interrupted`, and ends it in good order. ws_process_close kills what is left of it. */
    bool apart;
} ws_child_setup;

/* ws_process_fork with a setup, and then ws_process_release. */
bool ws_process_start(ws_process *process, char *const *command, const ws_text_vec *env,
                      const ws_child_setup *setup, ws_error *err);

/* Fails, and closes the process, if the command cannot be run. */
bool ws_process_release(ws_process *process, ws_error *err);
/* Ends and closes a process that was not released. */
void ws_process_cancel(ws_process *process);

void ws_process_attach(ws_process *process, uint32_t id);

/* Waits for at most that many nanoseconds. False once the process has ended. A signal that was sent
 * to us alone is passed on to a child, and ends an attachment. */
bool ws_process_wait(ws_process *process, uint64_t timeout);
/* After an interruption, waits briefly for the child's own children. Then lets signals reach us
 * again. */
void ws_process_close(ws_process *process);

/* Ends it at once. ws_process_close must still follow. */
void ws_process_kill(const ws_process *process);

bool ws_process_exists(uint32_t id);

/* Runs a short command and appends its standard output. False if it could not be started. */
bool ws_command_output(char *const *command, ws_buf *out);
/* Starts a command in a session of its own, with no standard streams, and does not wait for it. */
bool ws_command_detach(char *const *command);

/* The path, to free(), of the program that a shell would run by this name; NULL if none. */
char *ws_find_program(const char *name);

/* The name that other programs see, of at most 15 bytes. */
void ws_name_this_thread(const char *name);

/* The path, to free(), of a file in lib/wasmscope beside this program or one level up. NULL if
 * there is none. */
char *ws_installed_library(const char *name);

/* A path through which this process can open its own program. */
#define WS_OWN_PROGRAM "/proc/self/exe"

#endif
