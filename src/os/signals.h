/* Signals, as far as a run must mind them. */
#ifndef WS_OS_SIGNALS_H
#define WS_OS_SIGNALS_H

#include <pthread.h>
#include <stdbool.h>

/* One request to stop often arrives twice: `timeout`, npm and sudo each pass on a signal that the
 * whole process group gets anyway. This lets SIGINT, SIGTERM and SIGHUP pass for the next second,
 * so that a repeat costs neither the end of the recording nor the summary. Later they end the
 * process. One that is ignored stays so. */
void ws_ignore_repeated_interrupts(void);

/* Ends this process by a signal, with no core file. A shell stops a script or a loop only if the
 * signal itself ended the command. */
void ws_die_of(int signal_number);

/* Starts a thread that blocks every signal, so that they all reach the run's own threads. */
bool ws_start_helper_thread(pthread_t *thread, void *(*work)(void *), void *context);

#endif
