/* The host for a trace: each instance runs again in the embedded engine, under another tool, and
 * its script (src/repeat) stands in for the host that it had. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analysis/trace/instances.h"
#include "analysis/trace/tool.h"
#include "plans/deep.h"
#include "report/progress.h"
#include "run/host.h"
#include "run/hosts/embedded_load.h"
#include "run/hosts/embedded_sampler.h"

/* The recorded engine's limit is not known, and the script's own frames need room too. */
enum { STACK = 64 << 20, SIGNALLED = 128 };

typedef struct repetition {
    ws_run *run;
    ws_analysis *trace;
    ws_map described; /* the ids of the modules that the new recording has */
    size_t repeated;

    /* Of the present instance. */
    ws_script script;
    ws_buf standalone;
    ws_load load;
    ws_engine_options options;
    ws_engine *engine;
} repetition;

static bool accepts(const ws_run_request *request)
{
    const char *path = request->operands[0];
    if (!path || ws_runs_command(request) || ws_is_stream(path))
        return false;
    char head[sizeof WS_FILE_MAGIC - 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found =
        read(fd, head, sizeof head) == sizeof head && !memcmp(head, WS_FILE_MAGIC, sizeof head);
    close(fd);
    return found;
}

static bool check_request(const ws_run *run, const ws_recording *recording, ws_error *err)
{
    const ws_run_options *options = run->options;
    const char *path = recording->path;
    if (!recording->has_trace)
        return ws_fail(err,
                       "%s is a recording, not a module, and of recordings only a trace can be run "
                       "again",
                       path) ||
               ws_advise(err, "read it with `wasmscope report`");
    if (!run->tool->takes_traces && run->tool->variant)
        return ws_fail_usage(err, "%s is a trace, and %s cannot run on one", path,
                             run->tool->name) ||
               ws_advise(err, "add --deep, or run %s on the program itself", run->tool->name);
    if (!run->tool->takes_traces)
        return ws_fail_usage(err, "%s is a trace, and %s cannot run on one", path,
                             run->tool->name) ||
               ws_advise(err, "run %s on the program itself", run->tool->name);
    if (run->request->operands[1] || options->invoke || options->dirs.len || options->env.len ||
        options->deterministic || options->network)
        return ws_fail_usage(
            err, "%s is a trace, which fixes the program's arguments and its world", path);
    if (ws_is_same_file(path, options->output ? options->output : WS_DEFAULT_RECORDING))
        return ws_fail_usage(err, "the new recording would replace the trace %s", path) ||
               ws_advise(err, "name another file with -o");
    return true;
}

static bool open_trace(repetition *r, ws_error *err)
{
    static const ws_tool reader = {.name = "trace", .analyzer = &ws_trace_analyzer};
    static const ws_read_options options;
    ws_recording *recording = ws_recording_open(r->run->request->operands[0], err);
    if (!recording)
        return false;
    r->trace = ws_analysis_of(recording, &reader, &options);
    if (!check_request(r->run, recording, err))
        return false;
    WS_EACH (path, &r->run->options->symbols) {
        if (!ws_modules_use_symbols(r->trace->modules, *path, err))
            return false;
    }
    return true;
}

static bool is_wanted(const repetition *r, const ws_recorded_module *module)
{
    bool wanted = !r->run->options->modules.len;
    WS_EACH (glob, &r->run->options->modules)
        wanted |= ws_recorded_module_matches(module, *glob);
    return wanted;
}

/* A tool with probes gets the original and its script. One that samples gets the exported module.
 */
static bool compile(repetition *r, uint32_t instance, ws_error *err)
{
    const ws_recorded_instance *recorded = &r->trace->recording->instances.items[instance];
    if (!ws_instance_script(r->trace, instance, &r->script, err))
        return false;
    const ws_loaded_module *loaded = ws_modules_get(r->trace->modules, recorded->module);
    static char *const no_args[] = {"repeat", NULL};
    r->options =
        (ws_engine_options){.args = no_args, .stack_size = STACK, .origin = &recorded->origin};
    ws_instrument_job job = {.options = r->run->request->options,
                             .host = WS_HOST_EMBEDDED,
                             .module = loaded->module,
                             .name = loaded->name};
    if (r->run->tool->pass) {
        job.script = &r->script;
        job.symbols = loaded->symbols;
        if (r->run->observer)
            r->options.hooks =
                (ws_engine_hooks){r->run->observer, .stream = r->run->observer->stream};
    } else {
        if (!ws_instance_standalone(r->trace, instance, &r->script, &r->standalone, err))
            return false;
        job.module = r->load.input.module = ws_module_decode(ws_buf_bytes(&r->standalone), err);
        r->options.hooks = ws_sampling_hooks(&r->options, ws_sampling_period(r->run->options));
    }
    ws_progress_begin("compiling", loaded->name);
    if (job.module && ws_load_job(&r->load, job, &r->options, err))
        r->engine = ws_engine_new(&r->options, err);
    ws_progress_end();
    return r->engine || ws_fail_in(err, "%s: %s", r->trace->recording->path, loaded->name);
}

static bool has_type(const ws_chunk *chunk, uint32_t one, uint32_t other)
{
    return chunk->head.type == one || chunk->head.type == other;
}

/* Adds what the trace knows of the module and of the threads. */
static void describe(repetition *r)
{
    uint64_t id = r->options.modules->id;
    bool added;
    ws_map_at(&r->described, id, &added);
    if (!added)
        return;
    WS_EACH (chunk, &r->trace->recording->chunks) {
        if (has_type(chunk, WS_CHUNK_MODULE_INFO, WS_CHUNK_ATTACHMENT) ||
                    chunk->head.type == WS_CHUNK_NAMES
                ? chunk->head.origin.module == id
                : !r->repeated && has_type(chunk, WS_CHUNK_THREAD_NAME, WS_CHUNK_PROCESS_NAME)) {
            ws_chunk timeless = *chunk;
            timeless.head.time = 0;
            ws_put_stored_chunk(&r->load.chunks, &timeless);
        }
    }
    ws_writer_put_chunks(r->run->writer, ws_buf_bytes(&r->load.chunks));
    if (r->run->observer)
        r->run->observer->described(r->run->observer, ws_buf_bytes(&r->load.chunks));
}

static bool record(repetition *r, const char *engine, ws_error *err)
{
    ws_text_vec command = {0};
    WS_EACH (word, &r->trace->recording->command)
        WS_PUSH(&command, *word);
    WS_PUSH(&command, NULL);
    bool ok = ws_run_record(r->run, engine, (char *const *)command.items, err);
    WS_FREE(&command);
    return ok;
}

static bool repeat(repetition *r, uint32_t instance, ws_error *err)
{
    ws_run *run = r->run;
    if (!compile(r, instance, err) || (!run->writer && !record(r, "wasmtime", err)))
        return false;
    describe(r);
    r->repeated++;
    run->incomplete |= !r->script.whole;
    const ws_outcome *outcome = ws_engine_run(r->engine, run->writer, err);
    if (!outcome)
        return false;
    if (outcome->end == WS_END_SIGNAL) {
        run->reason = "signal";
        *run->result = (ws_run_result){SIGNALLED + outcome->status, outcome->status};
        return true;
    }
    if ((outcome->end == WS_END_TRAP) != (r->script.ending == WS_SCRIPT_TRAPS))
        return ws_fail(err,
                       "%s: the run went another way when it was repeated, so its figures would "
                       "be wrong",
                       r->trace->recording->path) ||
               ws_advise(err, "run %s on the program itself", run->tool->name);
    if (outcome->end == WS_END_TRAP && r->script.whole) {
        run->reason = "trap";
        run->result->status = WS_EXIT_TRAPPED;
    }
    return true;
}

/* False if the guest's thread lives on. */
static bool release_instance(repetition *r)
{
    if (!ws_engine_free(r->engine))
        return false;
    ws_load_free(&r->load);
    ws_buf_free(&r->standalone);
    ws_script_free(&r->script);
    *r = (repetition){r->run, r->trace, r->described, r->repeated};
    return true;
}

static bool repeat_all(repetition *r, ws_error *err)
{
    ws_run *run = r->run;
    ws_recording *recording = r->trace->recording;
    run->reason = recording->ended ? recording->reason : "exit";
    run->original_status = recording->ended ? recording->status : 0;
    run->incomplete = !recording->complete;
    for (uint32_t i = 0; i < recording->instances.len && !run->result->abandoned; i++) {
        if (!is_wanted(r, &recording->modules.items[recording->instances.items[i].module]))
            continue;
        bool ok = repeat(r, i, err);
        run->result->abandoned = !release_instance(r);
        if (!ok)
            return false;
    }
    if (!r->repeated)
        return ws_fail(err, "%s has no instance%s", recording->path,
                       run->options->modules.len ? " that --module matches" : "");
    WS_EACH (warning, &recording->warnings)
        ws_writer_warn(run->writer, "%s", *warning);
    if (!run->tool->pass)
        ws_writer_warn(run->writer, "this is a profile of the run as repeated from a trace, in "
                                    "Wasmtime: the host's time is not in it");
    return true;
}

static bool is_copied(const repetition *r, const ws_chunk *chunk)
{
    const ws_recording *recording = r->trace->recording;
    uint32_t module = ws_recording_module(recording, chunk->head.origin.module);
    bool is_instance = has_type(chunk, WS_CHUNK_INSTANCE, WS_CHUNK_INSTANCE_END) ||
                       chunk->head.type == WS_CHUNK_DATA;
    if (is_instance && module != WS_NONE && !is_wanted(r, &recording->modules.items[module]))
        return false;
    return !has_type(chunk, WS_CHUNK_RUN, WS_CHUNK_END) &&
           !(chunk->head.type == WS_CHUNK_DATA && chunk->head.region >= WS_DEEP_REGION_EVENTS);
}

/* A tool that examines a trace needs only its own copy of it, without any earlier results. */
static bool copy_trace(repetition *r, ws_error *err)
{
    const ws_recording *recording = r->trace->recording;
    if (!record(r, recording->engine, err))
        return false;
    ws_buf bytes = {0};
    WS_EACH (chunk, &recording->chunks) {
        if (!is_copied(r, chunk))
            continue;
        bytes.len = 0;
        ws_put_stored_chunk(&bytes, chunk);
        ws_writer_put_chunks(r->run->writer, ws_buf_bytes(&bytes));
    }
    ws_buf_free(&bytes);
    if (recording->damaged)
        WS_EACH (warning, &recording->warnings)
            ws_writer_warn(r->run->writer, "%s", *warning);
    r->run->reason = recording->ended ? recording->reason : "exit";
    r->run->result->status = recording->ended ? recording->status : 0;
    return true;
}

static bool execute(ws_run *run, ws_error *err)
{
    /* It is static because an abandoned guest goes on using it. */
    static repetition r;
    r = (repetition){run};
    const ws_tool_options *options = run->request->options;
    if (run->tool->forget_time)
        run->tool->forget_time(options->own);
    bool ok = open_trace(&r, err) && ws_tool_options_load(options, err) &&
              (run->tool->examine ? copy_trace : repeat_all)(&r, err);
    if (!run->result->abandoned) {
        ws_analysis_close(r.trace);
        ws_map_free(&r.described);
    }
    return ok;
}

const ws_host_driver ws_host_repeated = {accepts, execute};
