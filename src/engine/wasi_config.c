#include "engine/wasi_config.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

static bool set_args(wasi_config_t *config, char *const *args, ws_error *err)
{
    size_t count = 0;
    while (args[count])
        count++;
    return ws_wt.wasi_config_set_argv(config, count, (const char **)args) ||
           ws_fail(err, "an argument is not UTF-8, which WASI requires");
}

static bool set_env(wasi_config_t *config, const ws_text_vec *env, ws_arena *arena, ws_error *err)
{
    const char **names = WS_NEW(arena, const char *, env->len + 1);
    const char **values = WS_NEW(arena, const char *, env->len + 1);
    size_t count = 0;
    WS_EACH (setting, env) {
        size_t length = strcspn(*setting, "="), at = 0;
        const char *name = ws_arena_str(arena, (ws_str){*setting, length});
        const char *value = (*setting)[length] ? *setting + length + 1 : getenv(name);
        if (!value)
            continue;
        while (at < count && strcmp(names[at], name) != 0)
            at++;
        count += at == count;
        names[at] = name;
        values[at] = value;
    }
    return ws_wt.wasi_config_set_env(config, count, names, values) ||
           ws_fail(err, "an --env is not UTF-8, which WASI requires");
}

static bool add_dir(wasi_config_t *config, const char *dir, ws_arena *arena, ws_error *err)
{
    const char *split = strstr(dir, "::");
    const char *host = split ? ws_arena_str(arena, (ws_str){dir, (size_t)(split - dir)}) : dir;
    if (ws_wt.wasi_config_preopen_dir(config, host, split ? split + 2 : dir, true))
        return true;
    /* Wasmtime gives no reason. */
    DIR *opened = opendir(host);
    ws_fail(err, "--dir %s: %s", host, opened ? "the name is not UTF-8" : strerror(errno));
    if (opened)
        closedir(opened);
    return false;
}

/* How a wasi_config_t begins, in the one major version that ws_wasmtime_load accepts. */
typedef struct config_head {
    size_t capacity; /* these three are the list of directories */
    const void *dirs;
    size_t count;
    uint8_t allow_blocking_current_thread;
} config_head;

/* Rust fixes no layout, so this watches the list take a directory. */
static bool has_known_layout(void)
{
    wasi_config_t *trial = ws_wt.wasi_config_new();
    config_head before, after;
    memcpy(&before, trial, sizeof before);
    bool added = ws_wt.wasi_config_preopen_dir(trial, "/proc/self", "/", false);
    memcpy(&after, trial, sizeof after);
    ws_wt.wasi_config_delete(trial);
    return added && !before.capacity && !before.count && !before.allow_blocking_current_thread &&
           after.capacity && after.dirs != before.dirs && after.count == 1 &&
           !after.allow_blocking_current_thread;
}

/* Otherwise Wasmtime hands each operation on a file to another thread, and waits for it. Its own
 * command sets this flag, for which the C API has no call. A directory copies it when added. */
static void block_in_place(wasi_config_t *config)
{
    if (has_known_layout())
        ((uint8_t *)config)[offsetof(config_head, allow_blocking_current_thread)] = true;
}

bool ws_wasi_configure(wasmtime_context_t *store, const ws_engine_options *options, ws_error *err)
{
    wasi_config_t *config = ws_wt.wasi_config_new();
    block_in_place(config);
    ws_wt.wasi_config_inherit_stdin(config);
    ws_wt.wasi_config_inherit_stdout(config);
    ws_wt.wasi_config_inherit_stderr(config);
    ws_arena arena = {0};
    bool ok = set_args(config, options->args, err) && set_env(config, &options->env, &arena, err);
    WS_EACH (dir, &options->dirs)
        ok = ok && add_dir(config, *dir, &arena, err);
    ws_arena_free(&arena);
    if (!ok) {
        ws_wt.wasi_config_delete(config);
        return false;
    }
    wasmtime_error_t *error = ws_wt.wasmtime_context_set_wasi(store, config);
    return !error || ws_wasmtime_fail(error, err);
}
