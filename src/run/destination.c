#include "run/destination.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static const char *wanted_path(const char *output)
{
    return output ? output : WS_DEFAULT_RECORDING;
}

static bool is_guests_output(const char *path, int fd)
{
    struct stat named, stream;
    return stat(path, &named) == 0 && fstat(fd, &stream) == 0 && named.st_dev == stream.st_dev &&
           named.st_ino == stream.st_ino && (S_ISREG(stream.st_mode) || isatty(fd));
}

bool ws_destination_check(const char *output, ws_error *err)
{
    const char *path = wanted_path(output);
    if (strcmp(path, "-") == 0 || is_guests_output(path, STDOUT_FILENO) ||
        is_guests_output(path, STDERR_FILENO))
        return ws_fail_usage(err, "%s is where the guest's output goes", path) ||
               ws_advise(err, "record to another file with -o");
    return true;
}

ws_writer *ws_destination_open(const char *output, const struct timespec *started, ws_error *err)
{
    const char *wanted = wanted_path(output);
    if (!ws_output_check(wanted, &ws_recording_kind, 1, err)) {
        err->kind = WS_ERROR_USAGE;
        return NULL;
    }
    if (!ws_is_stream(wanted))
        return ws_writer_create(wanted, started, err);
    if (access(wanted, W_OK) != 0) {
        ws_fail_errno(err, "cannot write to %s", wanted);
        return NULL;
    }
    char *path = ws_format("%s/wasmscope-XXXXXX", ws_temporary_dir());
    int fd = mkostemp(path, O_CLOEXEC);
    ws_writer *writer = NULL;
    if (fd < 0) {
        ws_fail_errno(err, "cannot make a temporary file in %s", ws_temporary_dir());
        ws_advise(err, "set TMPDIR, or record to a file");
    } else {
        close(fd);
        writer = ws_writer_create(path, started, err);
    }
    free(path);
    return writer;
}

bool ws_destination_deliver(const char *output, const char *path, ws_error *err)
{
    const char *wanted = wanted_path(output);
    if (!ws_is_stream(wanted) || strcmp(path, wanted) == 0)
        return true;
    ws_file file;
    bool ok =
        ws_file_open(&file, path, err) && ws_file_write(wanted, file.bytes, WS_FILE_PRIVATE, err);
    ws_file_close(&file);
    if (!ok)
        return ws_advise(err, "the recording is in %s", path);
    unlink(path);
    return true;
}
