/* The files that sampled processes have mapped. */
#include <inttypes.h>
#include <unistd.h>

#include "sampler/space.h"

ws_mapping ws_files_map(ws_files *files, const ws_map_event *event)
{
    ws_mapping mapping = {event->start, event->end, event->offset, NULL, WS_NONE};
    ws_mapped_file mapped;
    if (!ws_open_mapped_file(event, &mapped))
        return mapping;
    int fd = mapped.fd;
    char *identity = ws_format("%" PRIu64 " %" PRId64 ".%ld %s", event->inode,
                               (int64_t)mapped.changed.tv_sec, mapped.changed.tv_nsec, event->path);
    uint32_t id = ws_intern(&files->identities, ws_str_of(identity));
    free(identity);
    if (id == files->known.len) {
        char *name = ws_format("%.*s", WS_STR_ARGS(mapped.name));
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
