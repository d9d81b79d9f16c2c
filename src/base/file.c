#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"

static bool fail_errno(ws_error *err, const char *path, const char *action)
{
    return ws_fail(err, "%s: cannot %s: %s", path, action, strerror(errno));
}

static bool read_all(int fd, ws_file *file)
{
    enum { STEP = 65536 };
    const size_t longest = (size_t)1 << 32; /* an endless device must not fill the memory */
    ws_buf buf = {0};
    while (buf.len < longest) {
        ssize_t got = read(fd, ws_buf_room(&buf, STEP), STEP);
        if (got == 0) {
            file->bytes = ws_buf_bytes(&buf);
            return true;
        }
        if (got < 0 && errno != EINTR)
            break;
        buf.len += (size_t)WS_MAX(got, 0);
    }
    int cause = buf.len < longest ? errno : EFBIG;
    ws_buf_free(&buf);
    errno = cause;
    return false;
}

bool ws_file_open(ws_file *file, const char *path, ws_error *err)
{
    *file = (ws_file){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(err, path, "open");
    struct stat info;
    if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0) {
        void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (data != MAP_FAILED)
            *file = (ws_file){.bytes = {data, (size_t)info.st_size}, .mapped = true};
    }
    bool ok = file->mapped || read_all(fd, file) || fail_errno(err, path, "read");
    close(fd);
    return ok;
}

void ws_file_close(ws_file *file)
{
    if (file->mapped)
        munmap((void *)file->bytes.data, file->bytes.len);
    else
        free((void *)file->bytes.data);
    *file = (ws_file){0};
}

bool ws_write_all(int fd, const void *data, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t put = write(fd, (const char *)data + done, len - done);
        if (put < 0 && errno != EINTR)
            return false;
        done += (size_t)WS_MAX(put, 0);
    }
    return true;
}

static bool write_to(const char *path, int flags, unsigned mode, const ws_bytes *parts,
                     size_t count)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, mode);
    if (fd < 0)
        return false;
    bool written = true;
    for (size_t i = 0; written && i < count; i++)
        written = ws_write_all(fd, parts[i].data, parts[i].len);
    return close(fd) == 0 && written;
}

bool ws_file_write(const char *path, ws_bytes bytes, unsigned mode, ws_error *err)
{
    return ws_file_write_parts(path, &bytes, 1, mode, err);
}

bool ws_file_write_parts(const char *path, const ws_bytes *parts, size_t count, unsigned mode,
                         ws_error *err)
{
    static atomic_uint serial;
    struct stat info;
    if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return write_to(path, O_CREAT | O_TRUNC, mode, parts, count) ||
               fail_errno(err, path, "write");
    char *partial = ws_format("%s.%ld-%u.partial", path, (long)getpid(), serial++);
    bool ok = write_to(partial, O_CREAT | O_EXCL, mode, parts, count) && rename(partial, path) == 0;
    if (!ok) {
        fail_errno(err, path, "write");
        unlink(partial);
    }
    free(partial);
    return ok;
}

bool ws_check_encoding(ws_str text, ws_error *err)
{
    if (ws_str_starts(text, "\xff\xfe") || ws_str_starts(text, "\xfe\xff"))
        return ws_fail(err, "it is in UTF-16; save it as UTF-8");
    return true;
}

bool ws_is_stream(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
}

bool ws_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *ws_temporary_dir(void)
{
    const char *dir = getenv("TMPDIR");
    return dir && *dir ? dir : "/tmp";
}

const char *ws_path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
