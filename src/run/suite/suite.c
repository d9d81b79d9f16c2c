#include "run/suite/suite.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/file.h"
#include "base/output.h"
#include "format/suite.h"
#include "os/process.h"
#include "run/suite/description.h"

#define EXEC_SHIM "exec-shim.so"
#define RUN_MODULE(flags) \
    "#!/bin/sh\nexec \"${0%/*}/program\" runner " flags " -- \"${0%/*}\" \"$@\"\n"

/* `go test` and `go run` look for the last two on the PATH. */
static const struct {
    const char *name, *text;
} scripts[] = {
    {WS_SUITE_RUNNER, RUN_MODULE("")},
    {"go_wasip1_wasm_exec", RUN_MODULE("--go")},
    /* Go's own script starts Node, which the preload watches. It was in misc before Go 1.24. */
    {"go_js_wasm_exec", "#!/bin/sh\n"
                        "root=$(go env GOROOT)\n"
                        "[ -d \"$root/lib/wasm\" ] && dir=lib || dir=misc\n"
                        "exec \"$root/$dir/wasm/go_js_wasm_exec\" \"$@\"\n"},
};

static const struct {
    const char *target, *runner;
} cargo_runners[] = {
    {"wasm32-wasi", WS_SUITE_RUNNER},      {"wasm32-wasip1", WS_SUITE_RUNNER},
    {"wasm32-wasip2", WS_SUITE_RUNNER},    {"wasm32-unknown-unknown", "wasm-bindgen-test-runner"},
    {"wasm32-unknown-emscripten", "node"},
};

/* Whether a word of the command is that program, or a word within a shell's script is. */
static bool mentions(char *const *command, const char *program)
{
    for (; *command; command++) {
        for (const char *at = *command; (at = strstr(at, program)); at++) {
            if ((at == *command || strchr("/ ;&|(\t\n", at[-1])) &&
                strchr(" -\t", at[strlen(program)]))
                return true;
        }
    }
    return false;
}

bool ws_is_node_command(const char *program)
{
    if (ws_str_starts(ws_str_of(ws_path_base(program)), "node"))
        return true;
    char *path = ws_find_program(program);
    FILE *script = path ? fopen(path, "re") : NULL;
    free(path);
    char line[256];
    bool found = script && fgets(line, sizeof line, script) &&
                 ws_str_glob(ws_str_of("#!*node*"), ws_str_of(line));
    if (script)
        fclose(script);
    return found;
}

ws_suite ws_suite_detect(char *const *command)
{
    /* A Node application would see the variables, and it needs no runner. */
    if (ws_is_node_command(command[0]))
        return (ws_suite){0};
    return (ws_suite){
        .cargo = mentions(command, "cargo") || access("Cargo.toml", F_OK) == 0,
        .go = mentions(command, "go") || access("go.mod", F_OK) == 0,
        .ctest = mentions(command, "ctest") || access("CTestTestfile.cmake", F_OK) == 0,
    };
}

/* `config` has a line such as `target.wasm32-wasip1.runner = "wasmtime"` for each setting. */
static bool configures_runner(const char *config, const char *target)
{
    char *own = ws_format("target.%s.runner *", target);
    bool found = false;
    for (ws_str rest = ws_str_of(config), line; ws_str_split(&rest, '\n', &line);)
        found |= ws_str_glob(ws_str_of(own), line) ||
                 ws_str_glob(ws_str_of("target.?cfg(*\"was*)?.runner *"), line);
    free(own);
    return found;
}

/* A variable would override the user's configuration, so Cargo is asked what that holds. */
static void offer_to_cargo(ws_text_vec *env)
{
    ws_buf config = {0};
    ws_command_output((char *[]){"env", "RUSTC_BOOTSTRAP=1", "cargo", "-Zunstable-options",
                                 "config", "get", "target", NULL},
                      &config);
    for (size_t i = 0; i < WS_COUNT_OF(cargo_runners); i++) {
        char *name = ws_format("CARGO_TARGET_%s_RUNNER", cargo_runners[i].target);
        for (char *at = name; *at; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
        if (!getenv(name) && !configures_runner(ws_buf_text(&config), cargo_runners[i].target))
            WS_PUSH(env, ws_format("%s=%s", name, cargo_runners[i].runner));
        free(name);
    }
    ws_buf_free(&config);
}

/* Go would answer from its cache of test results, and run nothing. */
static void offer_to_go(ws_text_vec *env)
{
    ws_buf answer = {0};
    ws_command_output((char *[]){"go", "env", "GOFLAGS", NULL}, &answer);
    ws_str flags = ws_str_trim(ws_str_of(ws_buf_text(&answer)));
    if (!ws_str_glob(ws_str_of("*-count=*"), flags))
        WS_PUSH(env, ws_format("GOFLAGS=%.*s%s-count=1", WS_STR_ARGS(flags), flags.len ? " " : ""));
    ws_buf_free(&answer);
}

/* The loader splits LD_PRELOAD at spaces, so the library is named through the folder. */
static bool offer_to_ctest(const char *folder, ws_text_vec *env, ws_error *err)
{
    char *shim = ws_installed_library(EXEC_SHIM), *link = ws_format("%s/" EXEC_SHIM, folder);
    bool ok =
        shim ? symlink(shim, link) == 0 || ws_fail_errno(err, "cannot make %s", link)
             : ws_fail(err, "running CTest needs lib/wasmscope/" EXEC_SHIM ", which is missing") ||
                   ws_advise(err, "install wasmscope again");
    const char *theirs = getenv("LD_PRELOAD");
    if (ok)
        WS_PUSH(env, ws_format("LD_PRELOAD=%s%s%s", theirs ? theirs : "", theirs ? ":" : "", link));
    free(link);
    free(shim);
    return ok;
}

static bool fill_folder(const char *folder, ws_error *err)
{
    char *program = realpath(WS_OWN_PROGRAM, NULL), *link = ws_format("%s/program", folder);
    bool ok =
        (program && symlink(program, link) == 0) || ws_fail_errno(err, "cannot make %s", link);
    free(link);
    free(program);
    for (size_t i = 0; ok && i < WS_COUNT_OF(scripts); i++) {
        char *path = ws_format("%s/%s", folder, scripts[i].name);
        ws_bytes text = {(const uint8_t *)scripts[i].text, strlen(scripts[i].text)};
        ok = ws_file_write(path, text, 0700, err);
        free(path);
    }
    return ok;
}

bool ws_suite_offer(ws_suite *suite, const ws_tool_options *options, const char *recording,
                    ws_text_vec *env, ws_error *err)
{
    if (!ws_suite_is_any(suite))
        return true;
    if (!(suite->folder = ws_make_run_folder(err)) || !fill_folder(suite->folder, err) ||
        !ws_suite_describe(suite->folder, options, recording, err))
        return false;
    const char *path = getenv("PATH");
    WS_PUSH(env, ws_format("PATH=%s:%s", path ? path : "/usr/bin:/bin", suite->folder));
    if (suite->cargo)
        offer_to_cargo(env);
    if (suite->go)
        offer_to_go(env);
    return !suite->ctest || offer_to_ctest(suite->folder, env, err);
}

void ws_suite_withdraw(ws_suite *suite)
{
    if (suite->folder)
        ws_remove_tree(suite->folder);
    free(suite->folder);
    suite->folder = NULL;
}
