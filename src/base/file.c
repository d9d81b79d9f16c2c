#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool ws_read_all(int fd, ws_buf *out)
{
    enum { STEP = 65536 };
    const size_t longest = (size_t)1 << 32; /* an endless device must not fill the memory */
    while (out->len < longest) {
        ssize_t got = read(fd, ws_buf_room(out, STEP), STEP);
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
        out->len += (size_t)WS_MAX(got, 0);
    }
    errno = EFBIG;
    return false;
}

static bool read_into(ws_file *file, int fd, const char *path, ws_error *err)
{
    ws_buf buf = {0};
    bool ok = ws_read_all(fd, &buf) || ws_fail_errno(err, "%s: cannot read", path);
    if (ok)
        file->bytes = ws_buf_bytes(&buf);
    else
        ws_buf_free(&buf);
    return ok;
}

bool ws_file_open(ws_file *file, const char *path, ws_error *err)
{
    *file = (ws_file){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return ws_fail_errno(err, "%s: cannot open", path);
    struct stat info;
    if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0) {
        void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (data != MAP_FAILED)
            *file = (ws_file){.bytes = {data, (size_t)info.st_size}, .mapped = true};
    }
    bool ok = file->mapped || read_into(file, fd, path, err);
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

bool ws_check_encoding(ws_str text, ws_error *err)
{
    const char *nul = text.len ? memchr(text.data, 0, text.len) : NULL;
    if (nul)
        return ws_fail(err, "byte %td is a NUL", nul - text.data) ||
               ws_advise(err, "save the file as plain UTF-8 text");
    return true;
}

bool ws_is_stream(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode);
}

bool ws_is_directory(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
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

int ws_temporary_file(char **path, ws_error *err)
{
    *path = ws_format("%s/wasmscope-XXXXXX", ws_temporary_dir());
    int fd = mkostemp(*path, O_CLOEXEC);
    if (fd < 0) {
        ws_fail_errno(err, "cannot make a temporary file in %s", ws_temporary_dir());
        ws_advise(err, "set TMPDIR to a directory that you can write to");
        free(*path);
    }
    return fd;
}

void ws_make_directories(const char *path, unsigned mode)
{
    char *copy = ws_format("%s/", path);
    for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        (void)mkdir(copy, mode);
        *slash = '/';
    }
    free(copy);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

void ws_remove_tree(const char *path)
{
    enum { OPEN_DIRECTORIES = 16 };
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *ws_path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool ws_is_published(const char *folder, const char *path)
{
    char *real = realpath(path, NULL);
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    bool inside = real && strncmp(real, folder, length) == 0 && real[length] == '/';
    const char *hidden = inside ? strstr(real + length, "/.") : NULL;
    const char *packages = inside ? strstr(real + length, "/node_modules/") : NULL;
    /* pnpm keeps packages in node_modules/.pnpm. */
    bool published =
        inside && (!hidden || (packages && packages < hidden && *ws_path_base(real) != '.'));
    free(real);
    return published;
}
