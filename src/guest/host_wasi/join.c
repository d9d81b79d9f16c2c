#include "guest/host_wasi/join.h"

#include "guest/chunk.h"

typedef struct iovec {
    void *data;
    uint32_t size;
} iovec;

uint32_t WS_GUEST_IMPORT(fd_pread)(uint32_t fd, const iovec *iovs, uint32_t count,
                                   uint64_t position, uint32_t *done);
uint32_t WS_GUEST_IMPORT(random_get)(void *to, uint32_t size);

enum { FILE_HEADER_SIZE = 16, PATIENCE_NS = 1000000000 };

/* Another instance may have created the file a moment ago, and still be writing its prelude. */
static bool read_when_written(uint32_t file, uint64_t position, void *to, uint32_t size)
{
    uint32_t done = 0;
    double until = host_now() + (double)PATIENCE_NS;
    while (fd_pread(file, &(iovec){to, size}, 1, position, &done) == 0 && done < size &&
           host_now() < until)
        ;
    return done == size;
}

/* The RUN chunk of a recording that may be added to has a hash of the tool's name as its
 * `instance`, one of the module's name as its `region`, and one of the module and its probes as its
 * `position`. Another build of the same module starts a new recording, and another module joins
 * this one. */
static bool may_add(uint32_t file, bool *described)
{
    chunk ours, found;
    uint8_t last;
    text(WS_TEXT_PRELUDE, &ours, FILE_HEADER_SIZE, sizeof ours);
    if (!read_when_written(file, FILE_HEADER_SIZE, &found, sizeof found) ||
        found.magic != ours.magic || found.instance != ours.instance)
        return false;
    if (found.region != ours.region)
        return true;
    return *described = found.checksum == ours.checksum &&
                        read_when_written(file, prelude_size() - 1, &last, 1);
}

uint32_t join(uint32_t *file, bool *described)
{
    uint32_t number;
    identity(random_get(&number, sizeof number) == 0 ? number : (uint32_t)(uint64_t)host_now());
    uint32_t place = place_open_new(EXISTING, file);
    if (!place && (place = place_open_new(CREATE, file)))
        return place;
    if (!place && !(place = place_open_new(EXISTING, file)))
        return 0;
    if (may_add(*file, described))
        return place;
    fd_close(*file);
    return place_open_new(REPLACE, file);
}
