#include "support.h"

#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/commands.h"

static char input_path[32];

void fuzz_fail(const char *what, const char *detail)
{
    __sanitizer_report_error_summary(ws_format("FAILED: %s: %s", what, detail));
    abort();
}

void fuzz_set_input(ws_bytes bytes)
{
    static int fd = -1;
    if (fd < 0) {
        fd = memfd_create("input", MFD_CLOEXEC);
        snprintf(input_path, sizeof input_path, "/proc/self/fd/%d", fd);
    }
    if (ftruncate(fd, 0) != 0 || pwrite(fd, bytes.data, bytes.len, 0) != (ssize_t)bytes.len)
        fuzz_fail("cannot write", input_path);
}

int fuzz_command(const char *line)
{
    char *copy = ws_strdup(line), *rest = copy, *words[32] = {0};
    for (size_t i = 0; rest; i++) {
        char *word = strsep(&rest, " ");
        words[i] = strcmp(word, "INPUT") == 0 ? input_path : word;
    }
    int status = ws_dispatch(words);
    free(copy);
    return status;
}

ws_bytes fuzz_companion(const char *name)
{
    ws_file file;
    ws_error err;
    if (!ws_file_open(&file, name, &err))
        fuzz_fail("run this through run.mjs", err.message);
    return file.bytes;
}
