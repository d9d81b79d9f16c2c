#include "cli/calls_live.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "report/calls/live.h"

enum { TICK_NS = 30 * 1000 * 1000, READ_SIZE = 1 << 20 };

typedef struct feeder {
    pthread_t ticker;
    bool ticking;

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t stopped;
    ws_live *live; /* NULL once the run has ended */
    int file;      /* being followed, or -1 */
    ws_buf unread;
} feeder;

static void read_file(feeder *f)
{
    ws_buf *unread = &f->unread;
    for (ssize_t got;
         f->file >= 0 && (got = read(f->file, ws_buf_room(unread, READ_SIZE), READ_SIZE)) > 0;) {
        unread->len += (size_t)got;
        size_t taken = ws_live_chunks(f->live, ws_buf_bytes(unread));
        unread->len -= taken;
        memmove(unread->data, unread->data + taken, unread->len);
    }
}

static void *tick(void *context)
{
    feeder *f = context;
    pthread_mutex_lock(&f->lock);
    while (f->live) {
        read_file(f);
        ws_live_tick(f->live);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long ns = until.tv_nsec + TICK_NS;
        until = (struct timespec){until.tv_sec + ns / 1000000000, ns % 1000000000};
        pthread_cond_timedwait(&f->stopped, &f->lock, &until);
    }
    pthread_mutex_unlock(&f->lock);
    return NULL;
}

/* Signals are for the run's own threads. */
static void start_ticking(feeder *f)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    f->ticking = pthread_create(&f->ticker, NULL, tick, f) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void on_module(void *context, ws_bytes chunks)
{
    feeder *f = context;
    ws_live_chunks(f->live, chunks);
    start_ticking(f);
}

static void on_stream(void *context, uint32_t region, uint64_t position, ws_bytes bytes)
{
    (void)region;
    feeder *f = context;
    pthread_mutex_lock(&f->lock);
    if (f->live)
        ws_live_data(f->live, (ws_origin){0}, position, bytes);
    pthread_mutex_unlock(&f->lock);
}

static void on_recording(void *context, const char *path)
{
    feeder *f = context;
    f->file = open(path, O_RDONLY | O_CLOEXEC);
    if (f->file < 0)
        ws_say("--live follows a command through its recording, and cannot read %s", path);
    start_ticking(f);
}

static void on_end(void *context)
{
    feeder *f = context;
    pthread_mutex_lock(&f->lock);
    if (f->live) {
        read_file(f);
        ws_live_free(f->live);
    }
    f->live = NULL;
    pthread_cond_signal(&f->stopped);
    pthread_mutex_unlock(&f->lock);
    if (f->ticking)
        pthread_join(f->ticker, NULL);
    f->ticking = false;
}

int ws_run_live(const ws_command *command, const ws_args *args, const ws_pass *pass)
{
    feeder f = {.lock = PTHREAD_MUTEX_INITIALIZER,
                .stopped = PTHREAD_COND_INITIALIZER,
                .live = ws_live_new(STDERR_FILENO),
                .file = -1};
    ws_run_hooks hooks = {.engine = {.context = &f, .stream = on_stream},
                          .instrumented = on_module,
                          .recording = on_recording,
                          .ended = on_end};
    int status = ws_run_tool(command, args, pass, &hooks);
    on_end(&f);
    if (f.file >= 0)
        close(f.file);
    ws_buf_free(&f.unread);
    return status;
}
