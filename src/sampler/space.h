/* Where code lies in a process, and the files that it came from. */
#ifndef WS_SAMPLER_SPACE_H
#define WS_SAMPLER_SPACE_H

#include "os/inspect.h"
#include "recording/samples.h"
#include "sampler/binary.h"

/* Executable memory. */
typedef struct ws_mapping {
    uint64_t start, end;
    uint64_t offset;   /* in the file, of `start` */
    ws_binary *binary; /* NULL for generated code */
    uint32_t image;    /* of the file */
} ws_mapping;

/* A zeroed one is empty. */
typedef struct ws_space {
    WS_VEC(ws_mapping) mappings; /* in order of address, and none overlap */
} ws_space;

/* Every file that some process has mapped, each opened once. Zero it, then set `log`. */
typedef struct ws_files {
    ws_sample_log *log;
    ws_interner identities;
    WS_VEC(ws_mapping) known; /* by identity; only `binary` and `image` are set */
} ws_files;

/* Opens the file now, since it may be gone by the time that a sample falls in it. */
ws_mapping ws_files_map(ws_files *files, const ws_map_event *event);
void ws_files_free(ws_files *files);

/* Replaces whatever lay at the mapping's addresses. */
void ws_space_add(ws_space *space, ws_mapping mapping);
/* NULL where there is no code. The result lasts until the space changes. */
const ws_mapping *ws_space_find(const ws_space *space, uint64_t address);
void ws_space_copy(ws_space *to, const ws_space *from);
void ws_space_free(ws_space *space);

/* The file's own address for an address in a mapping of it. */
static inline uint64_t ws_mapping_address(const ws_mapping *mapping, uint64_t address)
{
    return ws_binary_address(mapping->binary, address - mapping->start + mapping->offset);
}

#endif
