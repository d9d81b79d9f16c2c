/* Tries what each tool depends on, and says how to mend what fails. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cache.h"
#include "cli/read_options.h"
#include "engine/library.h"
#include "sampler/native.h"

enum { FIRST_NODE = 20, FIRST_NODE_WITH_MULTI_MEMORY = 22 };

/* Each puts what it found, good or bad, in `found`. */

static bool try_engine(ws_error *found)
{
    if (!ws_wasmtime_load(found))
        return false;
    ws_fail(found, "Wasmtime " WASMTIME_VERSION " loads: every tool runs WASI modules");
    return true;
}

static bool try_cache(ws_error *found)
{
    char *dir = ws_cache_dir("", found);
    bool writable = dir && access(dir, W_OK) == 0;
    if (dir)
        ws_fail(found,
                writable ? "%s is yours alone"
                         : "%s is read-only; set WASMSCOPE_CACHE to another directory",
                dir);
    free(dir);
    return writable;
}

static bool try_sampling(ws_error *found)
{
    if (!ws_native_sampler_is_allowed(found))
        return ws_fail(found, "%s. Until then, profile works on modules and Node commands only",
                       found->message);
    ws_fail(found, "perf_event_open is allowed: profile works on any command");
    return true;
}

/* What `node --version` prints, or "". */
static void ask_node(char *version, size_t size)
{
    int ends[2];
    ssize_t got = 0;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        pid_t child = 0;
        bool started = posix_spawnp(&child, "node", &actions, NULL,
                                    (char *[]){"node", "--version", NULL}, environ) == 0;
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        got = read(ends[0], version, size - 1);
        close(ends[0]);
        if (started)
            waitpid(child, NULL, 0);
    }
    version[WS_MAX(got, 0)] = 0;
}

static bool try_node(ws_error *found)
{
    char text[64];
    ask_node(text, sizeof text);
    if (text[0] != 'v')
        return ws_fail(
            found,
            "there is no node on the PATH; to use `TOOL -- node app.js`, install Node %d or later",
            FIRST_NODE_WITH_MULTI_MEMORY);
    long major = strtol(text + 1, NULL, 10);
    if (major < FIRST_NODE_WITH_MULTI_MEMORY)
        return ws_fail(
            found, "Node %ld lacks multi-memory, so %s; install Node %d or later for every tool",
            major,
            major < FIRST_NODE ? "no tool is tested on it"
                               : "only profile and count (without --stacks) work under it",
            FIRST_NODE_WITH_MULTI_MEMORY);
    ws_fail(found, "Node %ld runs every tool", major);
    return true;
}

static int run(const ws_command *command, const ws_args *args)
{
    static const struct {
        const char *name;
        bool (*attempt)(ws_error *found);
        bool essential;
    } checks[] = {{"engine", try_engine, true},
                  {"cache", try_cache, false},
                  {"node", try_node, false},
                  {"sampling", try_sampling, false}};
    if (args->operand_count)
        return ws_usage_error(command, "doctor takes no arguments");
    ws_out out = ws_out_to(STDOUT_FILENO);
    bool usable = true;
    for (size_t i = 0; i < WS_COUNT_OF(checks); i++) {
        ws_error found;
        bool ok = checks[i].attempt(&found);
        char label[32];
        snprintf(label, sizeof label, "%-8s%-10s",
                 ok                    ? "ok"
                 : checks[i].essential ? "broken"
                                       : "limited",
                 checks[i].name);
        ws_print_note(&out,
                      ok                    ? WS_GREEN
                      : checks[i].essential ? WS_RED
                                            : WS_YELLOW,
                      label, "%s", found.message);
        usable &= ok || !checks[i].essential;
    }
    return ws_out_finish(&out) && usable ? WS_EXIT_OK : WS_EXIT_BAD_INPUT;
}

const ws_command ws_cmd_doctor = {
    .name = "doctor",
    .summary = "say what works on this machine, and how to mend the rest",
    .usage = "\n",
    .examples = "wasmscope doctor",
    .run = run,
};
