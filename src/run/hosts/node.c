/* The host for a command: our preload (js/node) runs in every Node process that the command starts.
 * Those processes append to the recording themselves. */
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "os/process.h"
#include "run/hosts/node_env.h"

static bool accepts(const ws_run_request *request)
{
    return ws_runs_command(request);
}

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* A Node that gets no stack flag from here has to start again with it: see js/node/restart.cjs. */
static bool fork_command(const ws_run *run, ws_process *process, const ws_text_vec *env,
                         ws_error *err)
{
    char *const *command = run->request->operands;
    const char *name = ws_path_base(command[0]);
    char *flag = ws_node_stack_flag(run);
    WS_VEC(char *) words = {0};
    WS_PUSH(&words, command[0]);
    if (*flag && (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0))
        WS_PUSH(&words, flag);
    do
        WS_PUSH(&words, *++command);
    while (*command);
    bool ok = ws_process_fork(process, words.items, env, err) && ws_process_release(process, err);
    WS_FREE(&words);
    free(flag);
    return ok;
}

static bool supervise(ws_run *run, ws_process *process, ws_error *err)
{
    ws_text_vec env = {0};
    bool ok = ws_node_env(run, &(ws_node_sampling){0}, &env, err) &&
              ws_run_offer_runner(run, &env, err) && fork_command(run, process, &env, err);
    ws_node_env_free(&env);
    if (!ok)
        return false;
    while (ws_process_wait(process, INT64_MAX))
        continue;
    ws_process_close(process);
    return true;
}

static bool execute(ws_run *run, ws_error *err)
{
    if (!ws_run_check_command(run, err) || !ws_run_record(run, "node", run->request->operands, err))
        return false;
    const char *path = ws_writer_path(run->writer);
    if (run->observer && !run->observer->follow(run->observer, path, err))
        return false;
    off_t size = size_of(path);
    ws_process process;
    if (!supervise(run, &process, err))
        return false;
    ws_run_ended_as(run, &process);
    if (size_of(path) != size)
        return true;
    /* The preload has said which Node the tool needs, or which permissions. */
    if (process.status == WS_EXIT_FAILED && !ws_suite_is_any(&run->suite))
        return ws_fail_as(err, WS_ERROR_UNSUPPORTED, "nothing was recorded");
    ws_writer_warn(run->writer, "the command ran no WebAssembly module %s",
                   run->options->modules.len ? "that matches --module"
                   : ws_suite_is_any(&run->suite)
                       ? "under Node or through our test runner; a runner that the project sets "
                         "itself is not watched, unless it starts Node"
                       : "under Node, Bun or Deno, or in a Chromium that Node started");
    return true;
}

const ws_host_driver ws_host_node = {accepts, execute};
