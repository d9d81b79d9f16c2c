#include "symbols/elf_debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/buf.h"
#include "base/file.h"
#include "base/vec.h"

#define SYSTEM_DIR "/usr/lib/debug"

static ws_bytes build_id(Elf *elf)
{
    const void *id = NULL;
    ssize_t len = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    return (ws_bytes){id, len > 1 ? (size_t)len : 0};
}

static uint32_t checksum(int fd)
{
    uint8_t block[1 << 16];
    uLong sum = crc32(0, NULL, 0);
    ssize_t got;
    for (off_t at = 0; (got = pread(fd, block, sizeof block, at)) > 0; at += got)
        sum = crc32(sum, block, (uInt)got);
    return (uint32_t)sum;
}

/* Frees `path`. A file from another build would give wrong names, so it must have the same build
 * id, or failing that the checksum in the link. */
static int open_matching(char *path, ws_bytes id, uint32_t sum)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    if (fd < 0)
        return -1;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    ws_bytes own = build_id(elf);
    bool matches = id.len ? own.len == id.len && !memcmp(own.data, id.data, id.len)
                          : elf_kind(elf) == ELF_K_ELF && checksum(fd) == sum;
    elf_end(elf);
    if (!matches)
        close(fd);
    return matches ? fd : -1;
}

static int find_by_id(ws_bytes id)
{
    const char *own_dirs = getenv("WASMSCOPE_DEBUG_DIRS");
    char *dirs = ws_format("%s:" SYSTEM_DIR, own_dirs ? own_dirs : "");
    ws_buf hex = {0};
    for (size_t i = 0; i < id.len; i++)
        ws_buf_printf(&hex, i == 1 ? "/%02x" : "%02x", id.data[i]);
    int fd = -1;
    for (ws_str rest = ws_str_of(dirs), dir; fd < 0 && ws_str_split(&rest, ':', &dir);) {
        if (dir.len)
            fd = open_matching(
                ws_format("%.*s/.build-id/%s.debug", WS_STR_ARGS(dir), ws_buf_text(&hex)), id, 0);
    }
    ws_buf_free(&hex);
    free(dirs);
    return fd;
}

int ws_elf_find_debug_file(Elf *elf, const char *path)
{
    ws_bytes id = build_id(elf);
    int fd = id.len ? find_by_id(id) : -1;
    GElf_Word sum;
    const char *link = dwelf_elf_gnu_debuglink(elf, &sum);
    static const char *const places[][2] = {{"", ".debug/"}, {SYSTEM_DIR, ""}, {"", ""}};
    int dir_len = (int)(ws_path_base(path) - path);
    for (size_t i = 0; fd < 0 && link && i < WS_COUNT_OF(places); i++)
        fd = open_matching(ws_format("%s%.*s%s%s", places[i][0], dir_len, path, places[i][1], link),
                           id, sum);
    return fd;
}

int ws_elf_fetch_debug_file(Elf *elf)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    ws_bytes id = build_id(elf);
    /* Loaded only now, since it brings in curl and a TLS library. It is never unloaded. */
    void *library = servers && *servers && id.len ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;
    if (!library)
        return -1;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const uint8_t *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return -1;
    int fd = find(client, id.data, (int)id.len, NULL);
    end(client);
    return fd < 0 ? -1 : fd;
}
