#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "os/clock.h"

const ws_file_kind ws_recording_kind = {"a recording",
                                        .magic = {WS_FILE_MAGIC, sizeof WS_FILE_MAGIC - 1}};

struct ws_writer {
    pthread_mutex_t lock;
    int fd;
    char *path;
    char *file;    /* `path` without a final symbolic link; NULL unless we created a regular file */
    char *old;     /* where we put the earlier recording, or NULL */
    ws_file older; /* the contents of what was at `old` before */
    int failure;   /* the errno of the first failed write */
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
    ws_file_close(&writer->older);
    free(writer);
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* Whether the file belongs to a run that overlaps this one. Such a run either holds a shared lock,
 * as each does while it writes, or has written since this one started. */
static bool is_concurrent(const char *path, const struct timespec *started)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat status;
    struct timespec now;
    bool concurrent = (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
                      (started && fstat(fd, &status) == 0 && status.st_size &&
                       clock_gettime(CLOCK_REALTIME, &now) == 0 &&
                       is_before(*started, status.st_mtim) && is_before(status.st_mtim, now));
    close(fd);
    return concurrent;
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

/* The first of NAME-2, NAME-3 and so on that does not exist. Sets `*busy` if one of those before it
 * belongs to a concurrent run. */
static char *free_name(const char *wanted, const struct timespec *started, bool *busy)
{
    const char *dot = strrchr(ws_path_base(wanted), '.');
    int stem = (int)(dot ? (size_t)(dot - wanted) : strlen(wanted));
    for (unsigned n = 2;; n++) {
        char *path = ws_format("%.*s-%u%s", stem, wanted, n, wanted + stem);
        struct stat status;
        if (lstat(path, &status) != 0)
            return path;
        *busy = *busy || is_concurrent(path, started);
        free(path);
    }
}

static void restore_old(const ws_writer *writer)
{
    ws_error ignored;
    if (writer->old && rename(writer->old, writer->file) == 0 && writer->older.bytes.len)
        ws_file_write(writer->old, writer->older.bytes, WS_FILE_PRIVATE, &ignored);
}

static bool keep_as_old(ws_writer *writer, ws_error *err)
{
    char *old = ws_format("%s.old", writer->file);
    ws_error ignored;
    bool ok = ws_output_check(old, &ws_recording_kind, 1, err);
    if (ok && !ws_is_stream(old))
        ws_file_open(&writer->older, old, &ignored);
    ok = ok && (rename(writer->file, old) == 0 ||
                ws_fail_errno(err, "cannot keep the earlier recording as %s", old) ||
                ws_advise(err, "use -o FILE"));
    if (ok)
        writer->old = old;
    else
        free(old);
    return ok;
}

/* `flags` is O_EXCL or 0. */
static bool create_file(ws_writer *writer, int flags, ws_error *err)
{
    writer->fd =
        open(writer->file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, WS_FILE_PRIVATE);
    if (writer->fd < 0) {
        ws_fail_errno(err, "cannot create %s", writer->path);
        restore_old(writer);
        return ws_advise(err, "use -o FILE");
    }
    (void)fchmod(writer->fd, WS_FILE_PRIVATE); /* an empty file may have been there */
    (void)flock(writer->fd, LOCK_SH | LOCK_NB);
    return true;
}

static bool replace_file(ws_writer *writer, ws_error *err)
{
    struct stat status;
    if (lstat(writer->path, &status) == 0 && S_ISLNK(status.st_mode))
        writer->file = realpath(writer->path, NULL);
    if (!writer->file)
        writer->file = ws_strdup(writer->path);

    bool occupied = stat(writer->file, &status) == 0 && status.st_size > 0;
    return (!occupied || keep_as_old(writer, err)) && create_file(writer, 0, err);
}

static bool open_existing(ws_writer *writer, ws_error *err)
{
    writer->fd = open(writer->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return writer->fd >= 0 || ws_fail_errno(err, "cannot write to %s", writer->path);
}

/* With `keep`, a file at `path` stays where it is. */
static bool open_new(ws_writer *writer, const char *path, const struct timespec *started, bool keep,
                     ws_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return open_existing(writer, err);
    int directory = lock_directory_of(path);
    bool busy = keep || is_concurrent(path, started);
    char *spare = free_name(path, started, &busy);
    bool aside = busy && access(path, F_OK) == 0;
    if (aside) {
        free(writer->path);
        writer->path = ws_strdup(spare);
        writer->file = ws_strdup(spare);
    }
    free(spare);
    bool ok = aside ? create_file(writer, O_EXCL, err) : replace_file(writer, err);
    if (directory >= 0)
        close(directory);
    return ok;
}

static ws_writer *create(const char *path, const struct timespec *started, bool keep, ws_error *err)
{
    ws_writer *writer = new_writer(path);
    if (!open_new(writer, path, started, keep, err)) {
        free_writer(writer);
        return NULL;
    }
    ws_buf header = {0};
    ws_put_file_header(&header);
    bool written = ws_writer_put_chunks(writer, ws_buf_bytes(&header));
    ws_buf_free(&header);
    if (written)
        return writer;
    errno = writer->failure;
    ws_fail_errno(err, "cannot write to %s", writer->path);
    ws_advise(err, "use -o FILE");
    ws_writer_discard(writer);
    return NULL;
}

ws_writer *ws_writer_create(const char *path, const struct timespec *started, ws_error *err)
{
    return create(path, started, false, err);
}

ws_writer *ws_writer_create_new(const char *path, ws_error *err)
{
    return create(path, NULL, true, err);
}

ws_writer *ws_writer_join(const char *path, ws_error *err)
{
    ws_writer *writer = new_writer(path);
    if (open_existing(writer, err))
        return writer;
    free_writer(writer);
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
    errno = writer->failure;
    bool ok = !writer->failure || ws_fail_errno(err, "cannot write to %s", writer->path) ||
              ws_advise(err, "the recording stops at that point");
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
