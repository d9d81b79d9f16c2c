/* Shows on a terminal that slow work is going on. One at a time. */
#ifndef WS_CLI_PROGRESS_H
#define WS_CLI_PROGRESS_H

/* Once the work has taken a second, stderr's last line reads "VERB NAME... 3 s". */
void ws_progress_begin(const char *verb, const char *name);
/* Clears that line. */
void ws_progress_end(void);

#endif
