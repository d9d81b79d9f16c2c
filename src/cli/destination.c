#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "report/report.h"

static const char *wanted_path(const ws_settings *settings)
{
    const char *path = ws_settings_get(settings, "output");
    return path ? path : WS_DEFAULT_RECORDING;
}

static bool holds_module(const char *path)
{
    static const char magic[4] = {0, 'a', 's', 'm'};
    char start[sizeof magic];
    int fd = ws_is_stream(path) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_module =
        read(fd, start, sizeof start) == sizeof start && memcmp(start, magic, sizeof magic) == 0;
    close(fd);
    return is_module;
}

static bool is_guests_output(const char *path, int fd)
{
    struct stat named, stream;
    return stat(path, &named) == 0 && fstat(fd, &stream) == 0 && named.st_dev == stream.st_dev &&
           named.st_ino == stream.st_ino && (S_ISREG(stream.st_mode) || isatty(fd));
}

bool ws_destination_check(const ws_settings *settings, ws_error *err)
{
    const char *path = wanted_path(settings);
    if (!*path)
        return ws_fail(err, "-o needs the name of a file");
    if (strcmp(path, "-") == 0 || is_guests_output(path, STDOUT_FILENO) ||
        is_guests_output(path, STDERR_FILENO))
        return ws_fail(err, "%s is where the guest's output goes; record to another file with -o",
                       path);
    if (holds_module(path))
        return ws_fail(err, "%s is a module; -o names the recording, as in: -o run.wscope", path);
    return true;
}

ws_writer *ws_destination_open(const ws_settings *settings, ws_error *err)
{
    const char *wanted = wanted_path(settings);
    if (!ws_is_stream(wanted))
        return ws_writer_create(wanted, err);
    if (access(wanted, W_OK) != 0) {
        ws_fail(err, "cannot write to %s: %s", wanted, strerror(errno));
        return NULL;
    }
    char *path = ws_format("%s/wasmscope-XXXXXX", ws_temporary_dir());
    int fd = mkostemp(path, O_CLOEXEC);
    ws_writer *writer = NULL;
    if (fd < 0) {
        ws_fail(err, "cannot make a temporary file in %s: %s; set TMPDIR, or record to a file",
                ws_temporary_dir(), strerror(errno));
    } else {
        close(fd);
        writer = ws_writer_create(path, err);
    }
    free(path);
    return writer;
}

bool ws_destination_deliver(const ws_settings *settings, const char *path, ws_error *err)
{
    const char *wanted = wanted_path(settings);
    if (!ws_is_stream(wanted) || strcmp(path, wanted) == 0)
        return true;
    ws_file file;
    bool ok = ws_file_open(&file, path, err) && ws_file_write(wanted, file.bytes, 0666, err);
    ws_file_close(&file);
    if (!ok)
        return ws_fail(err, "%s; the recording is in %s", err->message, path);
    unlink(path);
    return true;
}
