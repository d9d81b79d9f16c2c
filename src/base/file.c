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

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool make_private_dirs(char *path, ws_error *err)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700); /* a failure shows in the last step */
        *slash = '/';
    }
    struct stat info;
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || stat(path, &info) != 0)
        return fail_errno(err, path, "make the cache directory");
    /* The cache holds code that we run, so nobody else may be able to write there. */
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & (S_IWGRP | S_IWOTH)))
        return ws_fail(err, "%s: not a directory of yours alone; set WASMSCOPE_CACHE to one", path);
    return true;
}

char *ws_cache_dir(const char *name, ws_error *err)
{
    const char *own = setting("WASMSCOPE_CACHE");
    const char *xdg = setting("XDG_CACHE_HOME");
    const char *home = setting("HOME");
    if (!own && !xdg && !home) {
        ws_fail(err, "there is no cache directory: set HOME or WASMSCOPE_CACHE");
        return NULL;
    }
    char *path = own   ? ws_format("%s/%s", own, name)
                 : xdg ? ws_format("%s/wasmscope/%s", xdg, name)
                       : ws_format("%s/.cache/wasmscope/%s", home, name);
    if (make_private_dirs(path, err))
        return path;
    free(path);
    return NULL;
}

const char *ws_path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
