/* One request to stop often arrives twice: `timeout`, npm and sudo each pass on a signal that the
 * whole process group gets anyway. */
#ifndef WS_BASE_INTERRUPT_H
#define WS_BASE_INTERRUPT_H

/* Lets SIGINT, SIGTERM and SIGHUP pass for the next second, so that a repeat costs neither the end
 * of the recording nor the summary. Later they end the process. One that is ignored stays so. */
void ws_ignore_repeated_interrupts(void);

#endif
