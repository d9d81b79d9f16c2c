/* Tries what each tool depends on, and says how to mend what fails. */
#include <stdio.h>
#include <unistd.h>

#include "base/cache.h"
#include "cli/command.h"
#include "engine/library.h"
#include "os/process.h"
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
                       ws_explain(found).text);
    ws_fail(found, "perf_event_open is allowed: profile works on any command");
    return true;
}

static bool try_node(ws_error *found)
{
    ws_buf version = {0};
    ws_command_output((char *[]){"node", "--version", NULL}, &version);
    long major = *ws_buf_text(&version) == 'v' ? strtol(ws_buf_text(&version) + 1, NULL, 10) : 0;
    ws_buf_free(&version);
    if (!major)
        return ws_fail(
            found,
            "there is no node on the PATH; to use `TOOL -- node app.js`, install Node %d or later",
            FIRST_NODE_WITH_MULTI_MEMORY);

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
                      label, "%s", ws_explain(&found).text);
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
