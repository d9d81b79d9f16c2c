/* The host for a command: our preload (js/node) runs in every Node process that the command starts.
 * Those processes append to the recording themselves. */
#include <sys/stat.h>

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

static bool supervise(ws_run *run, ws_process *process, ws_error *err)
{
    ws_text_vec env = {0};
    bool ok = ws_node_env(run, &(ws_node_sampling){0}, &env, err) &&
              ws_process_fork(process, run->request->operands, &env, err) &&
              ws_process_release(process, err);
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
    /* The preload has said which Node the tool needs. */
    if (process.status == WS_EXIT_FAILED && !ws_node_fits_single_memory(run))
        return ws_fail_as(err, WS_ERROR_UNSUPPORTED, "nothing was recorded");
    ws_writer_warn(run->writer, "the command ran no WebAssembly module %s",
                   run->options->modules.len ? "that matches --module" : "under Node");
    return true;
}

const ws_host_driver ws_host_node = {accepts, execute};
