#include "base/output.h"

#include <fcntl.h>
#include <regex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"

enum { LONGEST_HEAD = 1 << 20, LONGEST_MAGIC = 16 };

const ws_file_kind ws_module_kind = {"a module", .magic = {"\0asm", 4}};

static bool matches(const char *pattern, char *head, size_t len)
{
    /* A pattern may describe every line, so it is not shown one that was cut. */
    char *last_newline = len == LONGEST_HEAD ? strrchr(head, '\n') : NULL;
    if (last_newline)
        last_newline[1] = 0;
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&regex, head, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

static bool is_of_kind(const ws_file_kind *kind, char *head, size_t len, bool gzipped)
{
    if (gzipped != kind->gzipped)
        return false;
    if (kind->pattern)
        return matches(kind->pattern, head, len);
    return ws_str_equal((ws_str){head, WS_MIN(len, kind->magic.len)}, kind->magic);
}

bool ws_output_check(const char *path, const ws_file_kind *kinds, size_t count, ws_error *err)
{
    if (!*path)
        return ws_fail_usage(err, "-o needs the name of a file");
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return true;
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return ws_fail_errno(err, "%s exists, and cannot be read to see what it holds", path) ||
               ws_advise(err, "name another file with -o");
    char *head = ws_alloc(LONGEST_HEAD + 1, 1);
    int got = gzread(file, head, kinds->pattern ? LONGEST_HEAD : LONGEST_MAGIC);
    size_t len = (size_t)WS_MAX(got, 0);
    bool gzipped = !gzdirect(file), replaceable = false;
    for (size_t i = 0; i < count; i++)
        replaceable |= is_of_kind(&kinds[i], head, len, gzipped);
    bool is_module = is_of_kind(&ws_module_kind, head, len, gzipped);
    free(head);
    gzclose(file);
    return replaceable ||
           ws_fail_as(err, WS_ERROR_WRONG_FILE, "%s is %snot %s, so it was not overwritten", path,
                      is_module ? "a module and " : "", kinds->name) ||
           ws_advise(err, "name another file with -o, or delete that one first");
}

bool ws_output_open(ws_output *output, const char *path, unsigned mode, ws_error *err)
{
    static atomic_uint serial;
    *output = (ws_output){.path = path};
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        output->partial = ws_format("%s.%ld-%u.partial", path, (long)getpid(), serial++);
    output->fd = open(output->partial ? output->partial : path,
                      O_WRONLY | O_CREAT | O_CLOEXEC | (output->partial ? O_EXCL : O_TRUNC), mode);
    if (output->fd < 0) {
        ws_fail_errno(err, "%s: cannot write", path);
        free(output->partial);
        return false;
    }
    /* The target of a link may exist already, with a wider mode. */
    if (!output->partial && fstat(output->fd, &status) == 0 && S_ISREG(status.st_mode))
        (void)fchmod(output->fd, status.st_mode & mode);
    return true;
}

bool ws_output_close(ws_output *output, bool keep, ws_error *err)
{
    bool closed = close(output->fd) == 0;
    bool ok = !keep ||
              (closed && (!output->partial || rename(output->partial, output->path) == 0)) ||
              ws_fail_errno(err, "%s: cannot write", output->path);
    if (output->partial && !(ok && keep))
        unlink(output->partial);
    free(output->partial);
    return ok;
}

bool ws_file_write(const char *path, ws_bytes bytes, unsigned mode, ws_error *err)
{
    return ws_file_write_parts(path, &bytes, 1, mode, err);
}

bool ws_file_write_parts(const char *path, const ws_bytes *parts, size_t count, unsigned mode,
                         ws_error *err)
{
    ws_output output;
    if (!ws_output_open(&output, path, mode, err))
        return false;
    bool written = true;
    for (size_t i = 0; written && i < count; i++)
        written = ws_write_all(output.fd, parts[i].data, parts[i].len) ||
                  ws_fail_errno(err, "%s: cannot write", path);
    return ws_output_close(&output, written, err) && written;
}
