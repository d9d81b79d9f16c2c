/* Unpacks the preload, and describes the run to it: js/node/config.cjs is the reader. */
#include "run/hosts/node_env.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "base/output.h"
#include "os/clock.h"
#include "os/process.h"
#include "probes/probe.h"

#define SCRIPTS "js/"
#define PRELOAD "node/preload.cjs"
#define RUNNER "/bin/node"

/* The preload's cache of small modules is emptied when it outgrows either of these. */
enum { CACHE_FILES = 4096, CACHE_BYTES = 512 << 20 };

/* Probes make a function's frame larger, so Node gets a stack that is this many times its own. */
enum { STACK_FACTOR = 6, NODE_STACK_KIB = 984 };

char *ws_node_stack_flag(const ws_run *run)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    rlim_t kib = WS_MIN(limit.rlim_cur / 1024 / 4 * 3, (rlim_t)STACK_FACTOR * NODE_STACK_KIB);
    bool wanted = run->tool->pass && kib > NODE_STACK_KIB;
    return wanted ? ws_format("--stack-size=%u", (unsigned)kib) : ws_strdup("");
}

static bool is_script_that_sets_options(const char *path)
{
    struct stat status;
    ws_file file = {0};
    ws_error ignored;
    bool sets = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                ws_file_open(&file, path, &ignored) && file.bytes.len > 2 &&
                (memcmp(file.bytes.data, "#!", 2) == 0 || ws_str_ends(ws_str_of(path), ".sh")) &&
                memmem(file.bytes.data, file.bytes.len, "NODE_OPTIONS=", strlen("NODE_OPTIONS="));
    ws_file_close(&file);
    return sets;
}

/* Whether a shell that the preload cannot see may replace NODE_OPTIONS: see js/node/bin/node. */
static bool may_drop_preload(char *const *command)
{
    bool node = false, found = false;
    for (; *command && !found; command++) {
        node |= strstr(*command, "node") != NULL;
        found = (node && strstr(*command, "--run")) || strstr(*command, "NODE_OPTIONS=") ||
                is_script_that_sets_options(*command);
    }
    return found;
}

static bool is_script(const ws_embedded_file *file)
{
    return ws_str_starts(ws_str_of(file->path), SCRIPTS);
}

static ws_bytes contents_of(const ws_embedded_file *file)
{
    return (ws_bytes){file->begin, (size_t)(file->end - file->begin)};
}

static bool holds(const char *path, ws_bytes wanted)
{
    ws_file file;
    ws_error ignored;
    bool same = ws_file_open(&file, path, &ignored) && file.bytes.len == wanted.len &&
                memcmp(file.bytes.data, wanted.data, wanted.len) == 0;
    ws_file_close(&file);
    return same;
}

/* Writes the file unless it is there intact. Each appears whole, so runs may do this at once. */
static bool unpack_script(const char *dir, const ws_embedded_file *file, ws_error *err)
{
    char *path = ws_format("%s/%s", dir, file->path + strlen(SCRIPTS));
    bool ok = holds(path, contents_of(file));
    if (!ok) {
        for (char *slash = path + strlen(dir); slash; slash = strchr(slash + 1, '/')) {
            *slash = '\0';
            (void)mkdir(path, 0700); /* a failure shows in the write */
            *slash = '/';
        }
        ok = ws_file_write(path, contents_of(file), strstr(file->path, RUNNER) ? 0700 : 0600, err);
    }
    free(path);
    return ok;
}

/* The preload's path, in a directory named after the scripts' contents. */
static char *unpack_preload(ws_error *err)
{
    char *cache = ws_writable_cache_dir("js", err);
    if (!cache)
        return NULL;
    uint64_t hash = 0;
    for (const ws_embedded_file *file = ws_embedded_files; file->path; file++)
        if (is_script(file))
            hash = ws_hash(file->begin, contents_of(file).len, hash);
    char *dir = ws_format("%s/%016" PRIx64, cache, hash);
    bool ok = true;
    for (const ws_embedded_file *file = ws_embedded_files; ok && file->path; file++)
        ok = !is_script(file) || unpack_script(dir, file, err);
    char *path = ok ? ws_format("%s/" PRELOAD, dir) : NULL;
    char *preload = path ? realpath(path, NULL) : NULL;
    if (path && !preload)
        ws_fail(err, "%s: %s", path, strerror(errno));
    free(path);
    free(dir);
    free(cache);
    return preload;
}

static bool cache_is_full(DIR *dir)
{
    uint64_t files = 0, bytes = 0;
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        if (fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            bytes += (uint64_t)status.st_size;
        if (++files > CACHE_FILES || bytes > CACHE_BYTES)
            return true;
    }
    return false;
}

/* A small module takes milliseconds to rewrite again, so nothing finer is called for. */
static void trim_cache(const char *path)
{
    DIR *dir = opendir(path);
    if (!dir)
        return;
    if (cache_is_full(dir)) {
        rewinddir(dir);
        for (const struct dirent *entry; (entry = readdir(dir));)
            (void)unlinkat(dirfd(dir), entry->d_name, 0);
    }
    closedir(dir);
}

/* Changes whenever a regular file at `path` does. */
static uint64_t hash_file_identity(const char *path, uint64_t seed)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return seed;
    const int64_t identity[] = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                                status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    return ws_hash(identity, sizeof identity, seed);
}

static void put_setting(ws_json *json, const char *name, const char *value)
{
    ws_json_array(json, NULL);
    ws_json_text(json, NULL, name);
    ws_json_text(json, NULL, value);
    ws_json_array_end(json);
}

/* The options for `wasmscope rewrite`. Each file that they name is mixed into `*files`. */
static void put_settings(ws_json *json, const ws_run *run, uint64_t *files)
{
    ws_json_array(json, "settings");
    WS_EACH (argument, run->request->options->arguments) {
        const ws_option *option = ws_instrumenting_option(run->tool, argument->name);
        if (option)
            put_setting(json, argument->name, argument->value);
        if (option && option->reads_file)
            *files = hash_file_identity(argument->value, *files);
    }
    ws_json_array_end(json);
}

bool ws_node_fits_single_memory(const ws_run *run)
{
    const ws_pass *pass = run->tool->pass;
    return !pass ||
           (pass->fits_single_memory && pass->fits_single_memory(run->request->options->own));
}

/* The command may change its directory. */
static bool put_absolute(ws_json *json, const char *key, const char *path, ws_error *err)
{
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return ws_fail(err, "%s: %s", path, strerror(errno));
    ws_json_text(json, key, absolute);
    free(absolute);
    return true;
}

/* A variable that Bun or Deno reads in place of NODE_OPTIONS. */
typedef struct other_variable {
    const char *name, *ours, *separator; /* `ours` may be NULL */
} other_variable;

enum { OTHER_VARIABLES = 2 };

static void put_others(ws_json *json, const other_variable *others)
{
    ws_json_object(json, "others");
    for (const other_variable *other = others; other < others + OTHER_VARIABLES; other++) {
        if (!other->ours)
            continue;
        ws_json_array(json, other->name);
        ws_json_text(json, NULL, other->ours);
        ws_json_text(json, NULL, other->separator);
        ws_json_array_end(json);
    }
    ws_json_object_end(json);
}

/* Ours comes first, to see what the application's own preloads compile. */
static void prepend(ws_text_vec *env, other_variable variable)
{
    const char *theirs = getenv(variable.name);
    if (variable.ours)
        WS_PUSH(env, ws_format("%s=%s%s%s", variable.name, variable.ours,
                               theirs ? variable.separator : "", theirs ? theirs : ""));
}

static bool put_config(ws_buf *out, const ws_run *run, const ws_node_sampling *sampling,
                       const char *option, const other_variable *others, const char *runner,
                       ws_error *err)
{
    char *cache = ws_writable_cache_dir("node-modules", err);
    if (!cache)
        return false;
    trim_cache(cache);

    ws_json json = {.out = out};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "tool", run->tool->name);
    ws_json_text(&json, "option", option);
    put_others(&json, others);
    ws_json_double(&json, "epoch", ws_clock_epoch_ms());
    ws_json_text(&json, "runnerPath", runner);
    char *flag = ws_node_stack_flag(run);
    ws_json_text(&json, "stackFlag", flag);
    free(flag);
    ws_json_bool(&json, "fitsSingleMemory", ws_node_fits_single_memory(run));
    ws_json_u64(&json, "mapReader", sampling->map_reader);
    ws_json_u64(&json, "rate", WS_GIVEN_OR(run->options->rate, 0));
    ws_json_u64(&json, "v8Period", sampling->v8_period);
    uint64_t files = hash_file_identity(WS_OWN_PROGRAM, 0);
    put_settings(&json, run, &files);
    char key[17];
    (void)snprintf(key, sizeof key, "%016" PRIx64, files);
    ws_json_text(&json, "key", key);

    ws_json_array(&json, "globs");
    WS_EACH (glob, &run->options->modules)
        ws_json_text(&json, NULL, *glob);
    ws_json_array_end(&json);

    bool ok = put_absolute(&json, "recording", ws_writer_path(run->writer), err) &&
              put_absolute(&json, "program", WS_OWN_PROGRAM, err) &&
              put_absolute(&json, "cache", cache, err) && put_absolute(&json, "cwd", ".", err);
    ws_json_object_end(&json);
    free(cache);
    return ok;
}

/* `--require "PATH"`, quoted as NODE_OPTIONS needs. */
static void put_option(ws_buf *out, const char *preload)
{
    ws_buf_put_text(out, "--require \"");
    for (const char *c = preload; *c; c++) {
        if (*c == '"' || *c == '\\')
            ws_buf_put_u8(out, '\\');
        ws_buf_put_u8(out, (uint8_t)*c);
    }
    ws_buf_put_u8(out, '"');
}

/* BUN_OPTIONS takes no quotes. */
static void put_bun_option(ws_buf *out, const char *preload)
{
    ws_buf_put_text(out, "--preload=");
    for (const char *c = preload; *c; c++)
        ws_buf_printf(out, "%s%c", strchr(" \t\"'\\", *c) ? "\\" : "", *c);
}

bool ws_node_env(const ws_run *run, const ws_node_sampling *sampling, ws_text_vec *env,
                 ws_error *err)
{
    char *preload = unpack_preload(err);
    if (!preload)
        return false;
    ws_buf option = {0}, config = {0}, for_bun = {0};
    put_bun_option(&for_bun, preload);
    char *v8_flags = sampling->flags ? ws_strdup(sampling->flags) : NULL;
    for (char *space = v8_flags; space && (space = strchr(space, ' '));)
        *space = ',';
    const other_variable others[OTHER_VARIABLES] = {{"BUN_OPTIONS", ws_buf_text(&for_bun), " "},
                                                    {"DENO_V8_FLAGS", v8_flags, ","}};
    put_option(&option, preload);
    if (sampling->flags)
        ws_buf_printf(&option, " %s", sampling->flags);
    char *runner = ws_format("%.*sbin", (int)(ws_path_base(preload) - preload), preload);
    bool ok = put_config(&config, run, sampling, ws_buf_text(&option), others, runner, err);
    const char *path = getenv("PATH");
    if (ok && path && may_drop_preload(run->request->operands)) {
        WS_PUSH(env, ws_format("PATH=%s:%s", runner, path));
        WS_PUSH(env, ws_format("WASMSCOPE_OPTION=%s", ws_buf_text(&option)));
    }
    if (ok) {
        prepend(env, (other_variable){"NODE_OPTIONS", ws_buf_text(&option), " "});
        for (size_t i = 0; i < OTHER_VARIABLES; i++)
            prepend(env, others[i]);
        WS_PUSH(env, ws_format("WASMSCOPE_RUN=%s", ws_buf_text(&config)));
    }
    ws_buf_free(&option);
    ws_buf_free(&config);
    ws_buf_free(&for_bun);
    free(v8_flags);
    free(runner);
    free(preload);
    return ok;
}

void ws_node_env_free(ws_text_vec *env)
{
    WS_EACH (variable, env)
        free((void *)*variable);
    WS_FREE(env);
}
