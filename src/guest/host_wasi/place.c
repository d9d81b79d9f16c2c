#include "guest/host_wasi/place.h"

uint32_t WS_GUEST_IMPORT(fd_prestat_get)(uint32_t fd, uint32_t prestat[2]);
uint32_t WS_GUEST_IMPORT(fd_prestat_dir_name)(uint32_t fd, char *name, uint32_t length);
uint32_t WS_GUEST_IMPORT(fd_readdir)(uint32_t fd, void *entries, uint32_t size, uint64_t cookie,
                                     uint32_t *used);
uint32_t WS_GUEST_IMPORT(path_filestat_get)(uint32_t dir, uint32_t lookup, const char *path,
                                            uint32_t length, uint64_t stat[8]);
uint32_t WS_GUEST_IMPORT(path_open)(uint32_t dir, uint32_t lookup, const char *path,
                                    uint32_t length, uint32_t oflags, uint64_t rights,
                                    uint64_t inheriting, uint32_t fdflags, uint32_t *fd);
uint32_t WS_GUEST_IMPORT(path_rename)(uint32_t dir, const char *path, uint32_t length,
                                      uint32_t new_dir, const char *new_path, uint32_t new_length);

enum {
    O_CREATE = 1,
    O_DIRECTORY = 2,
    O_EXCLUSIVE = 4,
    O_TRUNCATE = 8,
    FD_APPEND = 1,
    TYPE_DIRECTORY = 3
};
enum {
    RIGHTS_TO_READ = 1 << 1 | 1 << 2,
    RIGHT_TO_WRITE = 1 << 6,
    RIGHT_TO_LIST = 1 << 14,
    STAT_SIZE_WORD = 4
};
enum { FIRST_PREOPEN = 3, WASMER_ROOT = 5, LONGEST_NAME = 256, DEEPEST_MOUNT = 16, OLD_SUFFIX = 4 };

/* A place is a preopened directory's descriptor, plus SKIP times the length of the part of the path
 * that names it; or else MOUNT, to be sought each time. */
enum { SKIP = 1 << 16, MOUNT = 1 << 30 };

typedef struct entry {
    uint64_t next, inode;
    uint32_t length, type;
    char name[LONGEST_NAME];
} entry;

static char path[2 * WS_RECORD_MAX_PATH];

/* Puts the recording's path at `at`, and gives its end. ".old" follows it there. */
static uint32_t load_path(uint32_t at)
{
    return at + text(WS_TEXT_OLD_PATH, path + at, 0, WS_RECORD_MAX_PATH) - OLD_SUFFIX;
}

static bool open_path(uint32_t dir, uint32_t begin, uint32_t end, opening create, uint32_t *file)
{
    const char *name = path + begin;
    if (create == REPLACE)
        path_rename(dir, name, end - begin, dir, name, end - begin + OLD_SUFFIX);
    uint32_t flags = !create ? 0 : O_CREATE | (create == REPLACE ? O_TRUNCATE : O_EXCLUSIVE);
    bool is_shared = appends();
    return path_open(dir, 0, name, end - begin, flags,
                     RIGHT_TO_WRITE | (is_shared ? RIGHTS_TO_READ : 0), 0,
                     create && !is_shared ? 0 : FD_APPEND, file) == 0;
}

/* Its length without any closing slash, or UINT32_MAX if there is no such directory. */
static uint32_t preopen_name(uint32_t fd, char name[WS_RECORD_MAX_PATH])
{
    uint32_t prestat[2];
    if (fd_prestat_get(fd, prestat) != 0 || prestat[1] > WS_RECORD_MAX_PATH ||
        fd_prestat_dir_name(fd, name, prestat[1]) != 0)
        return UINT32_MAX;
    uint32_t length = prestat[1];
    while (length && (name[length - 1] == '/' || !name[length - 1]))
        length--;
    return length;
}

/* Wasmer always preopens "/", "." and "/". All three are in memory and are lost at exit, and the
 * user's directories are mounted somewhere inside them. */
static bool is_wasmer(void)
{
    char name[WS_RECORD_MAX_PATH];
    return preopen_name(FIRST_PREOPEN, name) == 0 && preopen_name(WASMER_ROOT, name) == 0 &&
           preopen_name(FIRST_PREOPEN + 1, name) == 1 && name[0] == '.';
}

static bool is_named(const entry *found, char a, char b, char c)
{
    return found->length == 3 && found->name[0] == a && found->name[1] == b && found->name[2] == c;
}

/* Whether path[0, end) is /tmp/ or /home/, which are Wasmer's own if they are empty. */
static bool is_wasmers_own(uint32_t end)
{
    return (end == 5 && path[1] == 't' && path[2] == 'm' && path[3] == 'p') ||
           (end == 6 && path[1] == 'h' && path[2] == 'o' && path[3] == 'm' && path[4] == 'e');
}

static bool next_entry(uint32_t dir, entry *found)
{
    uint32_t used = 0;
    return fd_readdir(dir, found, sizeof *found, found->next, &used) == 0 &&
           used >= offsetof(entry, name) && found->length < LONGEST_NAME;
}

/* Goes down from the directory path[0, end), which ends with a slash, to the first mount. The way
 * leads through directories in memory, which have a size of 0; a mount holds anything else, or
 * nothing. The depth is bounded. */
static bool open_in_mount(uint32_t end, uint32_t depth, opening create, // NOLINT(misc-no-recursion)
                          uint32_t *file)
{
    uint32_t dir = WASMER_ROOT; /* a second descriptor for it could not be closed */
    if (depth && !create && open_path(WASMER_ROOT, 0, load_path(end), EXISTING, file))
        return true;
    if (depth == DEEPEST_MOUNT || end + LONGEST_NAME > WS_RECORD_MAX_PATH ||
        (depth && path_open(WASMER_ROOT, 0, path, end, O_DIRECTORY, RIGHT_TO_LIST, 0, 0, &dir)))
        return false;
    bool is_mount = depth && !is_wasmers_own(end);
    bool opened = false;
    entry found;
    for (found.next = 0; !opened && next_entry(dir, &found);) {
        if (found.name[0] == '.' ||
            (!depth && (is_named(&found, 'b', 'i', 'n') || is_named(&found, 'd', 'e', 'v') ||
                        is_named(&found, 'e', 't', 'c'))))
            continue;
        uint64_t stat[8];
        __builtin_memcpy(path + end, found.name, found.length);
        bool in_memory = (found.type & 0xff) == TYPE_DIRECTORY &&
                         path_filestat_get(WASMER_ROOT, 0, path, end + found.length, stat) == 0 &&
                         !stat[STAT_SIZE_WORD];
        path[end + found.length] = '/';
        if (in_memory) {
            opened = open_in_mount(end + found.length + 1, depth + 1, create, file);
        } else if (depth && create) {
            is_mount = true;
            break;
        }
    }
    if (depth)
        fd_close(dir);
    return opened ||
           (create && is_mount && open_path(WASMER_ROOT, 0, load_path(end), create, file));
}

/* How well a preopened directory suits the path, which ends at `end`; 0 for not at all. */
static uint32_t suitability(const char *name, uint32_t length, uint32_t end)
{
    if (path[0] != '/')
        return length == 1 && name[0] == '.' ? 2 : 1;
    if (length >= end || path[length] != '/')
        return 0;
    for (uint32_t i = 0; i < length; i++) {
        if (name[i] != path[i])
            return 0;
    }
    return length + 1;
}

static uint32_t choose_place(void)
{
    uint32_t end = load_path(0), place = 0, best = 0, length;
    if (path[0] != '/' && is_wasmer())
        return MOUNT;
    char name[WS_RECORD_MAX_PATH];
    for (uint32_t fd = FIRST_PREOPEN; fd < SKIP && (length = preopen_name(fd, name)) != UINT32_MAX;
         fd++) {
        uint32_t score = suitability(name, length, end);
        /* Of several roots, the last is the real one. */
        if (score > best || (score && score == best && path[0] == '/')) {
            best = score;
            place = fd + (path[0] == '/' ? score * SKIP : 0);
        }
    }
    return place;
}

static bool open_at(uint32_t place, opening create, uint32_t *file)
{
    if (place != MOUNT)
        return open_path(place % SKIP, place / SKIP, load_path(0), create, file);
    path[0] = '/';
    return open_in_mount(1, 0, create, file);
}

uint32_t place_open_new(opening how, uint32_t *file)
{
    uint32_t place = choose_place();
    return place && open_at(place, how, file) ? place : 0;
}

bool place_open(uint32_t place, uint32_t *file)
{
    return open_at(place, EXISTING, file);
}
