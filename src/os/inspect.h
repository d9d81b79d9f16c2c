/* What the kernel tells of a running process: its threads, its mappings and its memory. */
#ifndef WS_OS_INSPECT_H
#define WS_OS_INSPECT_H

#include <sys/stat.h>

#include "base/str.h"

/* A mapping of executable memory. */
typedef struct ws_map_event {
    uint32_t process;
    uint64_t start, end, offset, inode;
    const char *path;
    uint64_t time; /* 0 if it was there before we looked */
} ws_map_event;

/* Both return false, with errno, if the process cannot be read. A thread's name may be NULL. */
bool ws_each_mapping(uint32_t process, void (*visit)(void *context, const ws_map_event *event),
                     void *context);
bool ws_each_thread(uint32_t process, void (*visit)(void *context, uint32_t id, const char *name),
                    void *context);

/* The ELF file behind a mapping. */
typedef struct ws_mapped_file {
    int fd;                  /* -1 if the file is gone or has changed */
    struct timespec changed; /* if `fd` is open */
    ws_str name;
} ws_mapped_file;

/* Opens the very file that was mapped. False if the mapping holds generated code. */
bool ws_open_mapped_file(const ws_map_event *event, ws_mapped_file *file);

bool ws_read_process_memory(uint32_t process, uint64_t address, void *to, size_t size);

/* The path, to free(), of the perf map that a process in a container writes for itself. */
char *ws_contained_perf_map(uint32_t process);

/* The path, to free(), of the program that a process runs; NULL if it cannot be read. */
char *ws_process_program(uint32_t process);

/* Whether the process exists, and has not ended. */
bool ws_process_is_running(uint32_t process);

#endif
