#include "analysis/samples/namer.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "os/clock.h"
#include "os/inspect.h"
#include "os/process.h"
#include "symbols/elf.h"
#include "symbols/jit.h"

/* A Node process that writes a map only because we asked renames it to this, with its own id and
 * ours (js/node/sampler.cjs). So we know which maps are ours to remove. */
#define OUR_MAP "/tmp/perf-%s.map.wasmscope-%d"

enum { BLOCK = 1 << 16, FILE_TIME_SLACK_NS = 20000000 };

typedef struct source {
    ws_elf *elf;
    ws_jit jit;
    int fd; /* of the JIT's file, or -1 */
    uint64_t read_until;
    size_t logged_codes;
    bool has_file;
} source;

struct ws_namer {
    ws_sample_log *log;
    WS_VEC(source) sources; /* by image */
    ws_u32_vec live;        /* JIT images whose files may yet grow */
    ws_u32_vec unnamed;     /* places in code that no map has told of */
    size_t named;
};

ws_namer *ws_namer_new(ws_sample_log *log)
{
    ws_namer *namer = ws_alloc(1, sizeof *namer);
    namer->log = log;
    return namer;
}

void ws_namer_free(ws_namer *namer)
{
    WS_EACH (each, &namer->sources) {
        ws_elf_close(each->elf);
        ws_jit_free(&each->jit);
        if (each->fd >= 0)
            close(each->fd);
    }
    WS_FREE(&namer->sources);
    WS_FREE(&namer->live);
    WS_FREE(&namer->unnamed);
    free(namer);
}

/* Frees `path`. A map may be left from an earlier process with the same id, or be another user's.
 */
static int open_fresh(char *path, const ws_image *image)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    free(path);
    struct stat info;
    if (fd < 0 || (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) &&
                   (info.st_uid == geteuid() || geteuid() == 0) &&
                   (!image->time ||
                    ws_time_of_date(info.st_mtim) + FILE_TIME_SLACK_NS > (int64_t)image->time)))
        return fd;
    close(fd);
    return -1;
}

static int open_jit_file(const ws_image *image)
{
    if (image->name[0])
        return open_fresh(ws_strdup(image->name), image);
    char id[16];
    snprintf(id, sizeof id, "%u", image->process);
    int fd = open_fresh(ws_format("/tmp/perf-%s.map", id), image);
    if (fd < 0)
        fd = open_fresh(ws_format(OUR_MAP, id, getpid()), image);
    if (fd < 0)
        fd = open_fresh(ws_contained_perf_map(image->process), image);
    return fd;
}

/* Removes each map that we have open, or with `all` every one. */
static void remove_our_maps(ws_namer *namer, bool all)
{
    char *pattern = ws_format(OUR_MAP, "*", getpid());
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            unsigned process = 0;
            bool is_open = false;
            sscanf(found.gl_pathv[i], "/tmp/perf-%u", &process);
            for (size_t image = 0; !all && image < namer->sources.len; image++)
                is_open |= namer->log->images.items[image].process == process &&
                           namer->sources.items[image].has_file;
            if (all || is_open)
                unlink(found.gl_pathv[i]);
        }
        globfree(&found);
    }
    free(pattern);
}

/* Returns whether the file may yet grow. */
static bool read_jit_file(ws_namer *namer, uint32_t index)
{
    const ws_image *image = &namer->log->images.items[index];
    source *from = &namer->sources.items[index];
    bool alive = ws_process_exists(image->process);
    uint64_t now = ws_now();
    if (from->fd < 0)
        from->has_file = (from->fd = open_jit_file(image)) >= 0;
    uint8_t block[BLOCK];
    for (ssize_t got; from->fd >= 0 && (got = read(from->fd, block, sizeof block)) > 0;)
        ws_jit_feed(&from->jit, (ws_bytes){block, (size_t)got}, from->read_until);
    from->read_until = now;
    if (!alive && from->fd >= 0) {
        close(from->fd);
        from->fd = -1;
    }
    return alive;
}

static void meet_new_images(ws_namer *namer)
{
    while (namer->sources.len < namer->log->images.len) {
        uint32_t index = (uint32_t)namer->sources.len;
        const ws_image *image = &namer->log->images.items[index];
        WS_PUSH(&namer->sources, (source){.fd = -1, .jit.is_dump = image->name[0] != 0});
        if (image->kind == WS_IMAGE_JIT && read_jit_file(namer, index))
            WS_PUSH(&namer->live, index);
    }
}

void ws_namer_poll(ws_namer *namer)
{
    meet_new_images(namer);
    size_t kept = 0;
    WS_EACH (image, &namer->live) {
        if (read_jit_file(namer, *image))
            namer->live.items[kept++] = *image;
    }
    namer->live.len = kept;
}

static uint32_t find_code(void *context, uint32_t image, uint64_t address, uint64_t time)
{
    ws_namer *namer = context;
    meet_new_images(namer);
    uint32_t code = ws_jit_find(&namer->sources.items[image].jit, address, time);
    return code == WS_NONE ? 0 : code + 1;
}

ws_code_finder ws_namer_finder(ws_namer *namer)
{
    return (ws_code_finder){find_code, namer};
}

static bool name_generated(ws_namer *namer, uint32_t index)
{
    ws_place place = namer->log->places.items[index];
    const ws_jit *jit = &namer->sources.items[place.image].jit;
    uint32_t code = place.detail ? place.detail - 1 : ws_jit_find(jit, place.address, 0);
    if (code == WS_NONE)
        return false;
    ws_source_line at = ws_jit_line_at(jit, code, place.address);
    ws_log_name(namer->log, index, jit->codes.items[code].start, 1);
    ws_log_frame(namer->log, jit->codes.items[code].name, at.file, at.line);
    return true;
}

static ws_elf *elf_of(ws_namer *namer, uint32_t index)
{
    const ws_image *image = &namer->log->images.items[index];
    source *from = &namer->sources.items[index];
    if (!from->elf)
        from->elf = ws_elf_open(image->fd, image->name);
    return from->elf;
}

/* `frames` is NULL for a name alone. */
static void name_in_file(ws_namer *namer, uint32_t index, ws_source_frames *frames)
{
    ws_place place = namer->log->places.items[index];
    ws_elf *elf = elf_of(namer, place.image);
    uint64_t start;
    const char *function = ws_elf_function(elf, place.address, &start);
    if (frames)
        ws_elf_frames(elf, place.address, frames);
    size_t count = frames ? frames->len : 1;
    ws_log_name(namer->log, index, start, count);
    for (size_t i = 0; i < count; i++) {
        ws_source_frame frame = frames ? frames->items[i] : (ws_source_frame){0};
        ws_log_frame(namer->log, i + 1 < count ? frame.function : function, frame.at.file,
                     frame.at.line);
    }
}

static void log_wasm_code(ws_namer *namer, uint32_t image)
{
    source *from = &namer->sources.items[image];
    for (; from->logged_codes < from->jit.codes.len; from->logged_codes++) {
        const ws_jit_code *code = &from->jit.codes.items[from->logged_codes];
        if (ws_jit_parse_name(ws_str_of(code->name)).kind == WS_JIT_WASM)
            ws_log_code(namer->log, image, code->start, code->size, code->name);
    }
}

void ws_namer_update(ws_namer *namer)
{
    ws_namer_poll(namer);
    for (; namer->named < namer->log->places.len; namer->named++) {
        uint32_t place = (uint32_t)namer->named;
        ws_image_kind kind = namer->log->images.items[namer->log->places.items[place].image].kind;
        if (kind == WS_IMAGE_FILE)
            name_in_file(namer, place, NULL);
        else if (kind == WS_IMAGE_JIT)
            WS_PUSH(&namer->unnamed, place);
    }
    size_t kept = 0;
    WS_EACH (place, &namer->unnamed) {
        if (!name_generated(namer, *place))
            namer->unnamed.items[kept++] = *place;
    }
    namer->unnamed.len = kept;
    for (uint32_t image = 0; image < namer->sources.len; image++)
        log_wasm_code(namer, image);
    remove_our_maps(namer, false);
}

static void warn_of_missing_names(ws_namer *namer)
{
    ws_sample_log *log = namer->log;
    for (size_t i = 0; i < namer->sources.len; i++) {
        if (namer->sources.items[i].elf && log->images.items[i].fd < 0)
            ws_log_warning(log,
                           "%s was gone, changed or unreadable, so its functions have no names",
                           log->images.items[i].name);
    }
    WS_EACH (place, &namer->unnamed) {
        uint32_t image = log->places.items[*place].image;
        if (!namer->sources.items[image].has_file) {
            ws_log_warning(log,
                           "process %u generated code and wrote no map of it, so that code has no "
                           "names; start Node with --perf-basic-prof, Wasmtime with "
                           "--profile=perfmap, or Python with -X perf",
                           log->images.items[image].process);
            break;
        }
    }
}

/* Opening the C library's debug info takes longer than a short run spends in that library. */
static bool is_worth_lines(ws_namer *namer, size_t index)
{
    enum { SHORT_RUN_NS = 1000000000, LITTLE_TIME_NS = 50000000, MUCH_DEBUG_INFO = 256 << 10 };
    const ws_image *image = &namer->log->images.items[index];
    return namer->log->total_weight >= SHORT_RUN_NS || image->self_weight >= LITTLE_TIME_NS ||
           !ws_str_glob(ws_str_of("*.so*"), ws_str_of(ws_path_base(image->name))) ||
           ws_elf_debug_info_size(namer->sources.items[index].elf) < MUCH_DEBUG_INFO;
}

void ws_namer_finish(ws_namer *namer)
{
    ws_namer_update(namer);
    remove_our_maps(namer, true);
    bool *has_lines = ws_alloc(namer->sources.len, sizeof *has_lines);
    for (size_t i = 0; i < namer->sources.len; i++)
        has_lines[i] = namer->sources.items[i].elf && is_worth_lines(namer, i) &&
                       ws_elf_load_lines(namer->sources.items[i].elf);
    ws_source_frames frames = {0};
    for (uint32_t place = 0; place < namer->log->places.len; place++) {
        if (has_lines[namer->log->places.items[place].image])
            name_in_file(namer, place, &frames);
    }
    WS_FREE(&frames);
    free(has_lines);
    warn_of_missing_names(namer);
}
