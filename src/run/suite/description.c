#include "run/suite/description.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/map.h"
#include "base/output.h"

#define DESCRIPTION "%s/run.json"

static int64_t hash_of(const char *variable)
{
    return (int64_t)(ws_hash(variable, strlen(variable), 0) >> 1);
}

/* Test drivers change the directory, so a path must not be relative. */
static void put_argument(ws_json *json, const ws_tool *tool, const ws_argument *argument)
{
    const ws_option *option = ws_instrumenting_option(tool, argument->name);
    bool is_dir = strcmp(argument->name, "dir") == 0;
    const char *value = argument->value, *guest = is_dir ? strstr(value, "::") : NULL;
    char *given = ws_format("%.*s", (int)(guest ? (size_t)(guest - value) : strlen(value)), value);
    char *absolute = is_dir || (option && option->reads_file) ? realpath(given, NULL) : NULL;
    char *mount =
        is_dir && absolute ? ws_format("%s::%s", absolute, guest ? guest + 2 : value) : NULL;
    ws_json_array(json, NULL);
    ws_json_text(json, NULL, argument->name);
    ws_json_text(json, NULL, mount ? mount : absolute ? absolute : value);
    ws_json_array_end(json);
    free(mount);
    free(absolute);
    free(given);
}

bool ws_suite_describe(const char *folder, const ws_tool_options *options, const char *recording,
                       ws_error *err)
{
    char *absolute = realpath(recording, NULL);
    if (!absolute)
        return ws_fail_errno(err, "%s", recording);
    ws_buf text = {0};
    ws_json json = {.out = &text};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "tool", options->tool->name);
    ws_json_text(&json, "recording", absolute);
    ws_json_array(&json, "settings");
    WS_EACH (argument, options->arguments)
        put_argument(&json, options->tool, argument);
    ws_json_array_end(&json);
    ws_json_array(&json, "inherited");
    for (char **variable = environ; *variable; variable++)
        ws_json_i64(&json, NULL, hash_of(*variable));
    ws_json_array_end(&json);
    ws_json_object_end(&json);
    char *path = ws_format(DESCRIPTION, folder);
    bool ok = ws_file_write(path, ws_buf_bytes(&text), WS_FILE_PRIVATE, err);
    free(path);
    free(absolute);
    ws_buf_free(&text);
    return ok;
}

static bool starts_with_any(const char *variable, const char *const *prefixes)
{
    while (*prefixes && !ws_str_starts(ws_str_of(variable), *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* A guest sees what the test driver set for it, and what steers its language's run-time. It does
 * not see the rest of the user's environment, since `calls` and `trace` would record any secret
 * there. */
static bool is_for_guest(const char *variable, const json_t *inherited)
{
    static const char *const always[] = {
        "TMPDIR=", "RUST_", "GODEBUG=", "GOGC=", "GTEST_", "GOMEMLIMIT=", "GOTRACEBACK=", NULL};
    static const char *const ours[] = {"WASMSCOPE_", "NODE_OPTIONS=", "LD_PRELOAD=", "PWD=", NULL};
    if (starts_with_any(variable, ours) || variable[0] == '=' ||
        !ws_utf8_valid(ws_str_of(variable)))
        return false;
    bool is_new = true;
    for (size_t i = 0; i < json_array_size(inherited); i++)
        is_new &= json_integer_value(json_array_get(inherited, i)) != hash_of(variable);
    return is_new || starts_with_any(variable, always);
}

static void add(ws_suite_description *description, const char *name, const char *value)
{
    ws_arena *arena = &description->arena;
    WS_PUSH(&description->arguments, (ws_argument){ws_arena_str(arena, ws_str_of(name)),
                                                   ws_arena_str(arena, ws_str_of(value))});
}

static void add_surroundings(ws_suite_description *description, const json_t *inherited, bool is_go)
{
    for (char **variable = environ; *variable; variable++) {
        if (is_for_guest(*variable, inherited))
            add(description, "env", *variable);
    }
    char *here = realpath(".", NULL);
    if (here)
        add(description, "env", ws_arena_format(&description->arena, "PWD=%s", here));
    /* wasi-libc starts in "/", so "." and "/" would be one name. */
    const char *const dirs[] = {here, ws_temporary_dir(), "."};
    if (is_go)
        add(description, "dir", "/");
    for (size_t i = 0; !is_go && i < WS_COUNT_OF(dirs); i++) {
        if (dirs[i] && access(dirs[i], R_OK) == 0)
            add(description, "dir", dirs[i]);
    }
    free(here);
}

bool ws_suite_read(ws_suite_description *description, const char *folder, bool is_go, ws_error *err)
{
    *description = (ws_suite_description){0};
    ws_arena *arena = &description->arena;
    json_t *run = json_load_file(ws_arena_format(arena, DESCRIPTION, folder), 0, NULL);
    if (!run)
        return ws_fail(err, "the run that this test belongs to has ended");
    description->tool =
        ws_arena_str(arena, ws_str_of(json_string_value(json_object_get(run, "tool"))));
    description->recording =
        ws_arena_str(arena, ws_str_of(json_string_value(json_object_get(run, "recording"))));
    add_surroundings(description, json_object_get(run, "inherited"), is_go);
    const json_t *settings = json_object_get(run, "settings");
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *pair = json_array_get(settings, i);
        add(description, json_string_value(json_array_get(pair, 0)),
            json_string_value(json_array_get(pair, 1)));
    }
    json_decref(run);
    return true;
}

void ws_suite_description_free(ws_suite_description *description)
{
    WS_FREE(&description->arguments);
    ws_arena_free(&description->arena);
}

bool ws_suite_claim(const char *folder, uint64_t module)
{
    char *path = ws_format("%s/%016" PRIx64, folder, module);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, WS_FILE_PRIVATE);
    bool first = fd >= 0 || access(path, F_OK) != 0;
    if (fd >= 0)
        close(fd);
    free(path);
    return first;
}
