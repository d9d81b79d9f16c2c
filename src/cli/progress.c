#include "cli/progress.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/buf.h"

#define CLEAR_LINE "\r\033[K"

/* So that the line does not wrap. */
enum { LONGEST_NAME = 40 };

static struct {
    bool active;
    pthread_t thread;
    sem_t ended;
    ws_buf label;
} progress;

static void *show(void *unused)
{
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    unsigned seconds = 0;
    for (due.tv_sec++; sem_clockwait(&progress.ended, CLOCK_MONOTONIC, &due) != 0;) {
        if (errno == ETIMEDOUT) {
            fprintf(stderr, CLEAR_LINE "%s... %u s", ws_buf_text(&progress.label), ++seconds);
            due.tv_sec++;
        }
    }
    if (seconds)
        fputs(CLEAR_LINE, stderr);
    return unused;
}

void ws_progress_begin(const char *verb, const char *name)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    ws_buf_printf(&progress.label, "wasmscope: %s ", verb);
    ws_buf_put_printable(&progress.label, (ws_str){name, strnlen(name, LONGEST_NAME)});
    sem_init(&progress.ended, 0, 0);
    progress.active = pthread_create(&progress.thread, NULL, show, NULL) == 0;
}

void ws_progress_end(void)
{
    if (progress.active) {
        sem_post(&progress.ended);
        pthread_join(progress.thread, NULL);
        sem_destroy(&progress.ended);
    }
    progress.active = false;
    ws_buf_free(&progress.label);
}
