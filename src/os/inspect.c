#include "os/inspect.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "os/clock.h"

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

bool ws_open_mapped_file(const ws_map_event *event, ws_mapped_file *file)
{
    if (is_generated(event->path))
        return false;
    struct stat info = {0};
    bool is_vdso = event->path[0] != '/';
    int fd = is_vdso ? open_vdso() : open_mapped(event, &info);
    ws_str name = ws_str_of(event->path);
    /* Some engines map the code that they generate from a file. */
    if (fd >= 0 ? !is_elf(fd) : ws_str_starts(name, "/memfd:")) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    if (ws_str_ends(name, DELETED))
        name.len -= strlen(DELETED);
    *file = (ws_mapped_file){fd, fd < 0 ? (struct timespec){0} : info.st_mtim, name};
    return true;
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

bool ws_each_thread(uint32_t process, void (*visit)(void *context, uint32_t id, const char *name),
                    void *context)
{
    char *path = ws_format("/proc/%u/task", process);
    DIR *tasks = opendir(path);
    free(path);
    if (!tasks)
        return false;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        uint64_t id;
        if (!ws_str_to_u64(ws_str_of(entry->d_name), &id))
            continue;
        path = ws_format("/proc/%u/task/%s/comm", process, entry->d_name);
        FILE *file = fopen(path, "re");
        free(path);
        char line[64], *name = file ? fgets(line, sizeof line, file) : NULL;
        if (name)
            name[strcspn(name, "\n")] = 0;
        if (file)
            fclose(file);
        visit(context, (uint32_t)id, name);
    }
    closedir(tasks);
    return true;
}

bool ws_read_process_memory(uint32_t process, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv((pid_t)process, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* In a container, a process knows itself by another id. */
char *ws_contained_perf_map(uint32_t process)
{
    char *path = ws_format("/proc/%u/status", process), line[256];
    FILE *status = fopen(path, "re");
    free(path);
    unsigned inner = process;
    while (status && fgets(line, sizeof line, status) && sscanf(line, "NSpid: %*u %u", &inner) != 1)
        continue;
    if (status)
        fclose(status);
    return ws_format("/proc/%u/root/tmp/perf-%u.map", process, inner);
}

/* A process that has ended stays listed until its parent asks for it. */
bool ws_process_is_running(uint32_t process)
{
    char *path = ws_format("/proc/%u/status", process);
    FILE *status = fopen(path, "re");
    free(path);
    if (!status)
        return false;
    char line[256], state = 0;
    unsigned threads = 0;
    while (fgets(line, sizeof line, status)) {
        if (sscanf(line, "State: %c", &state) != 1 && sscanf(line, "Threads: %u", &threads) == 1)
            break;
    }
    fclose(status);
    return threads > 1 || (state && state != 'Z' && state != 'X');
}

char *ws_process_program(uint32_t process)
{
    char *link = ws_format("/proc/%u/exe", process), *program = realpath(link, NULL);
    free(link);
    return program;
}
