#include "base/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"

/* What a file takes at least, so that a great many small ones count too. */
enum { FILE_OVERHEAD = 1 << 16 };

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
