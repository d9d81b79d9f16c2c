#include "base/embedded.h"

#include <string.h>

ws_bytes ws_embedded(const char *path)
{
    for (const ws_embedded_file *file = ws_embedded_files; file->path; file++) {
        if (strcmp(file->path, path) == 0)
            return (ws_bytes){file->begin, (size_t)(file->end - file->begin)};
    }
    return (ws_bytes){0};
}
