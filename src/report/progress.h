/* Shows on a terminal that slow work is going on. One at a time. */
#ifndef WS_REPORT_PROGRESS_H
#define WS_REPORT_PROGRESS_H

/* Once the work has taken a second, stderr's last line reads "VERB NAME... 3 s". */
void ws_progress_begin(const char *verb, const char *name);
/* For ws_analysis: puts "WORK: 40%" on that line, until `done` is negative. `work` must last. */
void ws_progress_report(const char *work, double done);
/* Clears the line, if there is one. Every message and every report does this first. */
void ws_progress_end(void);

#endif
