#include "run/destination.h"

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

/* A new name, which sorts by time. */
static ws_writer *open_in_directory(const char *directory, const char *tool, ws_error *err)
{
    ws_make_directories(directory, 0777);
    char date[32];
    struct tm parts;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &parts));
    char *path =
        ws_format("%s%s%s-%s-%d" WS_RECORDING_ENDING, directory,
                  ws_str_ends(ws_str_of(directory), "/") ? "" : "/", tool, date, (int)getpid());
    ws_writer *writer = ws_writer_create_new(path, err);
    free(path);
    return writer;
}

ws_writer *ws_destination_open(const char *output, const char *tool, const struct timespec *started,
                               ws_error *err)
{
    if (output && (ws_str_ends(ws_str_of(output), "/") || ws_is_directory(output)))
        return open_in_directory(output, tool, err);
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
    char *path;
    int fd = ws_temporary_file(&path, err);
    if (fd < 0)
        return NULL;
    close(fd);
    ws_writer *writer = ws_writer_create(path, started, err);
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
