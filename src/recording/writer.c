#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { MAX_CONCURRENT_RUNS = 1000, FILE_MODE = 0666 };

struct ws_writer {
    pthread_mutex_t lock;
    int fd;
    char *path;
    char *file;  /* `path` without a final symbolic link; NULL unless we created a regular file */
    char *old;   /* where we put the earlier recording, or NULL */
    int failure; /* the errno of the first failed write */
};

static ws_writer *new_writer(const char *path)
{
    ws_writer *writer = ws_alloc(1, sizeof *writer);
    pthread_mutex_init(&writer->lock, NULL);
    writer->fd = -1;
    writer->path = ws_strdup(path);
    return writer;
}

static void free_writer(ws_writer *writer)
{
    if (writer->fd >= 0)
        close(writer->fd);
    pthread_mutex_destroy(&writer->lock);
    free(writer->path);
    free(writer->file);
    free(writer->old);
    free(writer);
}

/* A run holds a shared lock on its recording for as long as it writes. */
static bool is_being_written(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool locked = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}

/* Keeps two runs that start together from choosing the same name. Returns what to close. The wait
 * is bounded, as a script may hold a lock on the directory for reasons of its own. */
static int lock_directory_of(const char *path)
{
    enum { TRIES = 1000, PAUSE_US = 1000 };
    char *directory = ws_format("%.*s.", (int)(ws_path_base(path) - path), path);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(directory);
    for (int i = 0; fd >= 0 && i < TRIES; i++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(PAUSE_US);
    }
    return fd;
}

static void choose_free_name(ws_writer *writer, const char *wanted)
{
    const char *dot = strrchr(ws_path_base(wanted), '.');
    int stem = (int)(dot ? (size_t)(dot - wanted) : strlen(wanted));
    for (int n = 2; n < MAX_CONCURRENT_RUNS && is_being_written(writer->path); n++) {
        free(writer->path);
        writer->path = ws_format("%.*s-%d%s", stem, wanted, n, wanted + stem);
    }
}

static void restore_old(const ws_writer *writer)
{
    if (writer->old)
        (void)rename(writer->old, writer->file);
}

static bool replace_file(ws_writer *writer, ws_error *err)
{
    struct stat status;
    if (lstat(writer->path, &status) == 0 && S_ISLNK(status.st_mode))
        writer->file = realpath(writer->path, NULL);
    if (!writer->file)
        writer->file = ws_strdup(writer->path);

    if (stat(writer->file, &status) == 0 && status.st_size > 0) {
        writer->old = ws_format("%s.old", writer->file);
        if (rename(writer->file, writer->old) != 0)
            return ws_fail(err, "cannot keep the earlier recording as %s: %s; use -o FILE",
                           writer->old, strerror(errno));
    }
    writer->fd = open(writer->file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, FILE_MODE);
    if (writer->fd < 0) {
        ws_fail(err, "cannot create %s: %s; use -o FILE", writer->path, strerror(errno));
        restore_old(writer);
        return false;
    }
    (void)flock(writer->fd, LOCK_SH | LOCK_NB);
    return true;
}

static bool open_existing(ws_writer *writer, ws_error *err)
{
    writer->fd = open(writer->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return writer->fd >= 0 || ws_fail(err, "cannot write to %s: %s", writer->path, strerror(errno));
}

static bool open_new(ws_writer *writer, const char *path, ws_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return open_existing(writer, err);
    int directory = lock_directory_of(path);
    choose_free_name(writer, path);
    bool ok = replace_file(writer, err);
    if (directory >= 0)
        close(directory);
    return ok;
}

ws_writer *ws_writer_create(const char *path, ws_error *err)
{
    ws_writer *writer = new_writer(path);
    if (!open_new(writer, path, err)) {
        free_writer(writer);
        return NULL;
    }
    ws_buf header = {0};
    ws_put_file_header(&header);
    bool written = ws_writer_put_chunks(writer, ws_buf_bytes(&header));
    ws_buf_free(&header);
    if (written)
        return writer;
    ws_fail(err, "cannot write to %s: %s; use -o FILE", writer->path, strerror(writer->failure));
    ws_writer_discard(writer);
    return NULL;
}

const char *ws_writer_path(const ws_writer *writer)
{
    return writer->path;
}

bool ws_writer_close(ws_writer *writer, ws_error *err)
{
    if (close(writer->fd) != 0 && !writer->failure)
        writer->failure = errno;
    writer->fd = -1;
    bool ok = !writer->failure ||
              ws_fail(err, "cannot write to %s: %s; the recording stops at that point",
                      writer->path, strerror(writer->failure));
    free_writer(writer);
    return ok;
}

void ws_writer_discard(ws_writer *writer)
{
    if (writer->file && !writer->old)
        unlink(writer->file);
    restore_old(writer);
    free_writer(writer);
}

bool ws_writer_put_chunks(ws_writer *writer, ws_bytes chunks)
{
    pthread_mutex_lock(&writer->lock);
    if (!writer->failure && !ws_write_all(writer->fd, chunks.data, chunks.len))
        writer->failure = errno ? errno : EIO;
    bool ok = !writer->failure;
    pthread_mutex_unlock(&writer->lock);
    return ok;
}

bool ws_writer_put(ws_writer *writer, const ws_chunk_head *head, ws_bytes payload)
{
    ws_chunk_head timed = *head;
    if (!timed.time)
        timed.time = ws_now();
    ws_buf chunk = {0};
    ws_put_chunk(&chunk, &timed, payload, true);
    bool ok = ws_writer_put_chunks(writer, ws_buf_bytes(&chunk));
    ws_buf_free(&chunk);
    return ok;
}
