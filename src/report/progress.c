#include "report/progress.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/buf.h"
#include "os/signals.h"

/* A line that wrapped could not be taken back, so the terminal is told to cut it. */
#define CLEAR_LINE "\r\033[K"
#define UNWRAPPED(text) "\033[?7l" text "\033[?7h"

static struct {
    bool active;
    pthread_t thread;
    sem_t ended;
    ws_buf label;
    const char *_Atomic work;
    atomic_uint percent;
} progress;

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(unsigned seconds)
{
    const char *work = progress.work;
    if (work)
        fprintf(stderr, CLEAR_LINE UNWRAPPED("wasmscope: %s: %u%%"), work, progress.percent);
    else
        fprintf(stderr, CLEAR_LINE UNWRAPPED("wasmscope: %s... %u s"), ws_buf_text(&progress.label),
                seconds);
}

static void *show(void *unused)
{
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    unsigned seconds = 0;
    bool shown = false;
    for (due.tv_sec++; sem_clockwait(&progress.ended, CLOCK_MONOTONIC, &due) != 0;) {
        if (errno != ETIMEDOUT)
            continue;
        due.tv_sec++;
        seconds++;
        if (!is_in_background()) {
            draw(seconds);
            shown = true;
        }
    }
    if (shown)
        fputs(CLEAR_LINE, stderr);
    return unused;
}

void ws_progress_begin(const char *verb, const char *name)
{
    ws_progress_end();
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    ws_buf_printf(&progress.label, "%s ", verb);
    ws_buf_put_printable(&progress.label, ws_str_of(name));
    sem_init(&progress.ended, 0, 0);
    progress.active = ws_start_helper_thread(&progress.thread, show, NULL);
    if (!progress.active)
        ws_buf_free(&progress.label);
}

void ws_progress_report(const char *work, double done)
{
    if (!progress.active && done >= 0)
        ws_progress_begin("reading", "the recording");
    progress.percent = (unsigned)(100 * WS_MIN(WS_MAX(done, 0), 1));
    progress.work = done < 0 ? NULL : work;
}

void ws_progress_end(void)
{
    if (!progress.active)
        return;
    int cause = errno;
    sem_post(&progress.ended);
    pthread_join(progress.thread, NULL);
    sem_destroy(&progress.ended);
    progress.active = false;
    progress.work = NULL;
    ws_buf_free(&progress.label);
    errno = cause;
}
