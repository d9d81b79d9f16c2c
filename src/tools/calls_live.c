#include "tools/calls_live.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "os/signals.h"
#include "report/calls/live.h"

enum { TICK_NS = 30 * 1000 * 1000, READ_SIZE = 1 << 20 };

typedef struct feeder {
    ws_run_observer observer;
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

static void on_module(void *context, ws_bytes chunks)
{
    feeder *f = context;
    ws_live_chunks(f->live, chunks);
    f->ticking = ws_start_helper_thread(&f->ticker, tick, f);
}

static void on_stream(void *context, ws_origin origin, uint32_t region, uint64_t position,
                      ws_bytes bytes)
{
    (void)region;
    feeder *f = context;
    pthread_mutex_lock(&f->lock);
    if (f->live)
        ws_live_data(f->live, origin, position, bytes);
    pthread_mutex_unlock(&f->lock);
}

static bool on_recording(void *context, const char *path, ws_error *err)
{
    feeder *f = context;
    f->file = open(path, O_RDONLY | O_CLOEXEC);
    if (f->file < 0)
        return ws_fail_errno(err, "--live follows a command through %s, and cannot read it", path);
    f->ticking = ws_start_helper_thread(&f->ticker, tick, f);
    return true;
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

static void free_feeder(void *context)
{
    feeder *f = context;
    if (f->file >= 0)
        close(f->file);
    ws_buf_free(&f->unread);
    free(f);
}

ws_run_observer *ws_calls_live_observer(void)
{
    feeder *f = ws_alloc(1, sizeof *f);
    *f = (feeder){.observer = {on_module, on_stream, on_recording, on_end, free_feeder},
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .stopped = PTHREAD_COND_INITIALIZER,
                  .live = ws_live_new(STDERR_FILENO),
                  .file = -1};
    return &f->observer;
}
