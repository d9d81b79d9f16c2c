#include "base/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/str.h"
#include "base/vec.h"

/* What a file takes at least, so that a great many small ones count too. */
enum { FILE_OVERHEAD = 1 << 16 };

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The cache holds code that we run, so nobody else may be able to write there. */
static bool make_private(const char *path, int stat_flags, ws_error *err)
{
    struct stat info;
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) ||
        fstatat(AT_FDCWD, path, &info, stat_flags) != 0)
        return ws_fail(err, "cannot make %s: %s", path, strerror(errno)) ||
               ws_advise(err, "set WASMSCOPE_CACHE to a directory of yours");
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & (S_IWGRP | S_IWOTH)))
        return ws_fail(err, "%s: not a directory of yours alone", path) ||
               ws_advise(err, "set WASMSCOPE_CACHE to one");
    return true;
}

/* Frees `root`. Whoever can write to it could swap the folder for their own, so it is checked too.
 */
static char *folder_in(char *root, const char *name, int stat_flags, ws_error *err)
{
    char *path = ws_format("%s/%s", root, name);
    if (!make_private(root, stat_flags, err) || !make_private(path, stat_flags, err)) {
        free(path);
        path = NULL;
    }
    free(root);
    return path;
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
    char *root = own   ? ws_strdup(own)
                 : xdg ? ws_format("%s/wasmscope", xdg)
                       : ws_format("%s/.cache/wasmscope", home);
    ws_make_directories(root, 0700);
    return folder_in(root, name, 0, err);
}

char *ws_writable_cache_dir(const char *name, ws_error *err)
{
    char *dir = ws_cache_dir(name, err);
    if (dir && access(dir, W_OK) == 0)
        return dir;
    free(dir);
    char *root = ws_format("%s/wasmscope-%ld", ws_temporary_dir(), (long)geteuid());
    return folder_in(root, name, AT_SYMLINK_NOFOLLOW, err);
}

char *ws_make_run_folder(ws_error *err)
{
    char *parent = ws_writable_cache_dir("runs", err);
    char *pattern = parent ? ws_format("%s/XXXXXX", parent) : NULL;
    char *folder = pattern && mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (parent && !folder)
        ws_fail_errno(err, "cannot make a directory in %s", parent);
    free(pattern);
    free(parent);
    return folder;
}

typedef struct cached_file {
    char *name;
    uint64_t bytes;
    int64_t changed;
} cached_file;

static int newest_first(const void *left, const void *right)
{
    const cached_file *a = left, *b = right;
    return WS_ORDER(b->changed, a->changed);
}

void ws_cache_trim(const char *dir, uint64_t max_bytes)
{
    DIR *listing = opendir(dir);
    if (!listing)
        return;
    WS_VEC(cached_file) files = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            WS_PUSH(&files,
                    (cached_file){ws_strdup(entry->d_name),
                                  (uint64_t)status.st_size + FILE_OVERHEAD, status.st_mtime});
    WS_SORT(&files, newest_first);
    uint64_t bytes = 0;
    WS_EACH (file, &files) {
        bytes += file->bytes;
        if (bytes > max_bytes && file != files.items)
            (void)unlinkat(dirfd(listing), file->name, 0);
        free(file->name);
    }
    WS_FREE(&files);
    closedir(listing);
}
