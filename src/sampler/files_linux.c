/* Finds the very file that a process has mapped. */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "os/clock.h"
#include "sampler/space.h"

#define VDSO "[vdso]"
#define DELETED " (deleted)"

/* Every 64-bit process has the same vDSO as ours. */
static int open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        ws_write_all(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    return fd;
}

static bool is_generated(const char *path)
{
    ws_str name = ws_str_of(path);
    if (path[0] != '/')
        return strcmp(path, VDSO) != 0;
    return ws_str_starts(name, "//") || ws_str_starts(name, "/dev/zero") ||
           ws_str_starts(name, "/anon_hugepage") || ws_str_starts(name, "/SYSV");
}

/* Inode numbers alone would do, but that layered file systems report others to stat. */
static bool is_mapped_file(const struct stat *info, const ws_map_event *event, bool by_name)
{
    if (!S_ISREG(info->st_mode))
        return false;
    bool same_inode = info->st_ino == event->inode;
    struct timespec changed = same_inode ? info->st_mtim : info->st_ctim;
    bool changed_since = event->time && ws_time_of_date(changed) > (int64_t)event->time &&
                         ws_time_of_date(changed) <= (int64_t)ws_now();
    return !changed_since && (same_inode || by_name);
}

static int open_mapped(const ws_map_event *event, struct stat *info)
{
    bool named = !ws_str_ends(ws_str_of(event->path), DELETED);
    char *paths[] = {
        ws_format("/proc/%u/root%s", event->process, event->path),
        ws_strdup(event->path),
        ws_format("/proc/%u/exe", event->process),
        ws_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, event->process, event->start,
                  event->end),
    };
    int fd = -1;
    for (size_t i = 0; i < WS_COUNT_OF(paths); i++) {
        if (fd < 0 && stat(paths[i], info) == 0 && is_mapped_file(info, event, named && i < 2))
            fd = open(paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        free(paths[i]);
    }
    return fd;
}

static bool is_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

ws_mapping ws_files_map(ws_files *files, const ws_map_event *event)
{
    ws_mapping mapping = {event->start, event->end, event->offset, NULL, WS_NONE};
    if (is_generated(event->path))
        return mapping;
    struct stat info = {0};
    bool is_vdso = event->path[0] != '/';
    int fd = is_vdso ? open_vdso() : open_mapped(event, &info);
    /* Some engines map the code that they generate from a file. */
    if (fd >= 0 ? !is_elf(fd) : ws_str_starts(ws_str_of(event->path), "/memfd:")) {
        if (fd >= 0)
            close(fd);
        return mapping;
    }

    char *identity = ws_format("%" PRIu64 " %" PRId64 ".%ld %s", event->inode,
                               fd < 0 ? 0 : (int64_t)info.st_mtim.tv_sec,
                               fd < 0 ? 0 : info.st_mtim.tv_nsec, event->path);
    uint32_t id = ws_intern(&files->identities, ws_str_of(identity));
    free(identity);
    if (id == files->known.len) {
        char *name = ws_strdup(event->path);
        if (ws_str_ends(ws_str_of(name), DELETED))
            name[strlen(name) - strlen(DELETED)] = 0;
        ws_image image = {.kind = WS_IMAGE_FILE, .name = name, .fd = fd, .time = event->time};
        ws_mapping file = {.binary = ws_binary_new(fd), .image = ws_log_image(files->log, image)};
        WS_PUSH(&files->known, file);
        free(name);
    } else if (fd >= 0) {
        close(fd);
    }
    mapping.binary = files->known.items[id].binary;
    mapping.image = files->known.items[id].image;
    return mapping;
}

void ws_files_free(ws_files *files)
{
    WS_EACH (file, &files->known)
        ws_binary_free(file->binary);
    WS_FREE(&files->known);
    ws_interner_free(&files->identities);
}

bool ws_each_mapping(uint32_t process, void (*visit)(void *context, const ws_map_event *event),
                     void *context)
{
    char *path = ws_format("/proc/%u/maps", process);
    FILE *maps = fopen(path, "re");
    free(path);
    if (!maps)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, maps) > 0) {
        ws_map_event event = {.process = process};
        char access[5];
        int path_at = 0;
        line[strcspn(line, "\n")] = 0;
        int fields =
            sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &event.start,
                   &event.end, access, &event.offset, &event.inode, &path_at);
        event.path = line + path_at;
        if (fields == 5 && access[2] == 'x')
            visit(context, &event);
    }
    free(line);
    fclose(maps);
    return true;
}
