#include "engine/spool.h"
#include "os/signals.h"

#include <pthread.h>
#include <unistd.h>

/* At most SLOTS * LARGEST_PIECE bytes wait. */
enum { SLOTS = 16, LARGEST_PIECE = 1 << 20, MAX_WORKERS = 8 };

typedef struct slot {
    ws_origin origin;
    uint32_t region;
    uint64_t position;
    ws_buf bytes;
    bool busy;
} slot;

struct ws_spool {
    ws_writer *writer;
    ws_stream_listener *listener;
    void *context;
    pthread_t workers[MAX_WORKERS];
    size_t worker_count;

    pthread_mutex_t putting; /* held for the whole of a put */
    pthread_mutex_t lock;

    pthread_cond_t filled, emptied;
    slot slots[SLOTS]; /* a ring */
    uint64_t put, taken, written;
    bool closing;
};

static void deliver(const ws_spool *spool, const slot *piece)
{
    ws_bytes bytes = ws_buf_bytes(&piece->bytes);
    ws_writer_data(spool->writer, piece->origin, piece->region, piece->position, bytes);
    if (spool->listener)
        spool->listener(spool->context, piece->origin, piece->region, piece->position, bytes);
}

static void *work(void *context)
{
    ws_spool *spool = context;
    pthread_mutex_lock(&spool->lock);
    while (!spool->closing) {
        if (spool->taken == spool->put) {
            pthread_cond_wait(&spool->filled, &spool->lock);
            continue;
        }
        slot *piece = &spool->slots[spool->taken++ % SLOTS];
        pthread_mutex_unlock(&spool->lock);
        deliver(spool, piece);
        pthread_mutex_lock(&spool->lock);
        piece->busy = false;
        spool->written++;
        pthread_cond_broadcast(&spool->emptied);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

ws_spool *ws_spool_new(ws_writer *writer, ws_stream_listener *listener, void *context)
{
    ws_spool *spool = ws_alloc(1, sizeof *spool);
    *spool = (ws_spool){.writer = writer, .listener = listener, .context = context};
    pthread_mutex_init(&spool->putting, NULL);
    pthread_mutex_init(&spool->lock, NULL);
    pthread_cond_init(&spool->filled, NULL);
    pthread_cond_init(&spool->emptied, NULL);

    /* A listener's output must keep in step with the guest's, so it gets no worker. Otherwise there
     * is one for the guest's core too, which is idle whenever the queue is full. */
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    size_t wanted = listener ? 0 : (size_t)WS_MIN(WS_MAX(cores, 1), MAX_WORKERS);
    while (spool->worker_count < wanted &&
           ws_start_helper_thread(&spool->workers[spool->worker_count], work, spool))
        spool->worker_count++;
    return spool;
}

static slot *free_slot(ws_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    slot *piece = &spool->slots[spool->put % SLOTS];
    while (piece->busy)
        pthread_cond_wait(&spool->emptied, &spool->lock);
    pthread_mutex_unlock(&spool->lock);
    return piece;
}

void ws_spool_put(ws_spool *spool, ws_origin origin, uint32_t region, uint64_t position,
                  ws_bytes bytes)
{
    pthread_mutex_lock(&spool->putting);
    for (size_t done = 0; done < bytes.len; done += LARGEST_PIECE) {
        slot *piece = free_slot(spool);
        piece->origin = origin;
        piece->region = region;
        piece->position = position + done;
        piece->bytes.len = 0;
        ws_buf_put(&piece->bytes, bytes.data + done, WS_MIN(bytes.len - done, LARGEST_PIECE));
        if (!spool->worker_count) {
            deliver(spool, piece);
            continue;
        }
        pthread_mutex_lock(&spool->lock);
        piece->busy = true;
        spool->put++;
        pthread_cond_signal(&spool->filled);
        pthread_mutex_unlock(&spool->lock);
    }
    pthread_mutex_unlock(&spool->putting);
}

void ws_spool_flush(ws_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    while (spool->written < spool->put)
        pthread_cond_wait(&spool->emptied, &spool->lock);
    pthread_mutex_unlock(&spool->lock);
}

void ws_spool_free(ws_spool *spool)
{
    if (!spool)
        return;
    ws_spool_flush(spool);
    pthread_mutex_lock(&spool->lock);
    spool->closing = true;
    pthread_cond_broadcast(&spool->filled);
    pthread_mutex_unlock(&spool->lock);
    for (size_t i = 0; i < spool->worker_count; i++)
        pthread_join(spool->workers[i], NULL);
    for (size_t i = 0; i < SLOTS; i++)
        ws_buf_free(&spool->slots[i].bytes);
    pthread_cond_destroy(&spool->filled);
    pthread_cond_destroy(&spool->emptied);
    pthread_mutex_destroy(&spool->putting);
    pthread_mutex_destroy(&spool->lock);
    free(spool);
}
