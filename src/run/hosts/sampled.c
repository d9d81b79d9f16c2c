/* The host for `profile` on other processes: a command, or one that --pid names. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/modules/attach.h"
#include "analysis/samples/namer.h"
#include "base/file.h"
#include "os/clock.h"
#include "os/process.h"
#include "recording/recording.h"
#include "report/progress.h"
#include "run/hosts/node_env.h"
#include "sampler/native.h"

/* Naming early reads symbol tables beside the command, and not after it. */
enum { NAME_EVERY_NS = 100000000, SAVE_EVERY_NS = 500000000, POLL_EVERY_NS = 25000000 };

/* V8 then writes a perf map, in which interpreted functions have addresses of their own. */
#define V8_MAP_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

typedef struct session {
    ws_run *run;
    ws_process process;
    ws_sample_log log;
    ws_namer *namer;
    ws_native_sampler *sampler; /* NULL where V8 samples itself */
} session;

static bool open_sampler(session *s, ws_error *err)
{
    s->namer = ws_namer_new(&s->log);
    ws_native_options options = {s->process.id, !s->process.is_child,
                                 ws_sampling_period(s->run->options), &s->log,
                                 ws_namer_finder(s->namer)};
    return (s->sampler = ws_native_sampler_open(&options, err)) != NULL;
}

static void free_session(session *s)
{
    if (s->sampler)
        ws_native_sampler_close(s->sampler);
    if (s->namer)
        ws_namer_free(s->namer);
    ws_log_free(&s->log);
}

/* The preload records each module as it is, so --symbols is matched with them afterwards. */
static void attach_symbols(const ws_text_vec *symbols, ws_writer *writer)
{
    ws_error ignored;
    ws_recording *recording =
        symbols->len ? ws_recording_open(ws_writer_path(writer), &ignored) : NULL;
    if (!recording)
        return;
    ws_buf scratch = {0}, chunks = {0};
    WS_EACH (recorded, &recording->modules) {
        ws_bytes bytes;
        if (recorded->original == WS_NONE ||
            !ws_recording_read(recording, recorded->original, &scratch, &bytes))
            continue;
        ws_module *module = ws_module_decode(bytes, &ignored);
        if (!module)
            continue;
        ws_module_debug debug;
        if (ws_module_debug_open(&debug, module, recorded->path, symbols, &ignored))
            ws_module_debug_put(&debug, recorded->id, &chunks);
        ws_module_debug_close(&debug);
        ws_module_free(module);
    }
    ws_recording_close(recording);
    ws_writer_put_chunks(writer, ws_buf_bytes(&chunks));
    ws_buf_free(&chunks);
    ws_buf_free(&scratch);
}

static void record(session *s)
{
    ws_writer *writer = s->run->writer;
    uint64_t duration = s->run->options->duration.value;
    uint64_t started = ws_now(), named = started, saved = started;
    while (ws_process_wait(&s->process, POLL_EVERY_NS) &&
           !(duration && ws_now() - started >= duration)) {
        if (!s->sampler)
            continue;
        ws_namer_poll(s->namer);
        ws_native_sampler_poll(s->sampler);
        if (ws_now() - named < NAME_EVERY_NS)
            continue;
        ws_namer_update(s->namer);
        named = ws_now();
        if (named - saved >= SAVE_EVERY_NS) {
            ws_log_flush(&s->log, writer);
            saved = named;
        }
    }
    if (s->sampler) {
        ws_namer_poll(s->namer);
        ws_native_sampler_close(s->sampler);
        s->sampler = NULL;
        /* Lines can take long, so everything else is safe first. */
        ws_namer_update(s->namer);
        ws_log_flush(&s->log, writer);
    }
    ws_process_close(&s->process);
    if (s->namer) {
        ws_progress_begin("finding", "source lines");
        ws_namer_finish(s->namer);
        ws_progress_end();
        ws_log_flush(&s->log, writer);
    }
    attach_symbols(&s->run->options->symbols, writer);
    ws_run_ended_as(s->run, &s->process);
}

static bool start_command(session *s, bool use_v8, ws_error *err)
{
    const ws_run *run = s->run;
    const char *theirs = getenv("NODE_OPTIONS");
    bool wants_map = theirs && strstr(theirs, "--perf-basic-prof");
    ws_node_sampling sampling = {V8_MAP_FLAGS, wants_map ? 0 : (uint32_t)getpid()};
    if (use_v8)
        sampling = (ws_node_sampling){.v8_period = ws_sampling_period(run->options)};
    ws_text_vec env = {0};
    bool ok = ws_node_env(run, &sampling, &env, err);
    /* A native command can do without the preload, and so without a cache to keep it in. */
    if (!ok && !use_v8)
        ws_writer_warn(run->writer, "Node's functions will have no names: %s",
                       ws_explain(err).text);
    ok = (ok || !use_v8) && ws_run_offer_runner(s->run, &env, err) &&
         ws_process_fork(&s->process, run->request->operands, &env, err);
    ws_node_env_free(&env);
    if (ok && !use_v8 && !open_sampler(s, err)) {
        ws_process_cancel(&s->process);
        return false;
    }
    return ok && ws_process_release(&s->process, err);
}

static bool launch(session *s, ws_error *err)
{
    char *const *command = s->run->request->operands;
    ws_error refusal;
    bool use_v8 = !ws_native_sampler_is_allowed(&refusal);
    if (use_v8 && !ws_is_node_command(command[0]) && !ws_suite_is_any(&s->run->suite)) {
        *err = refusal;
        return false;
    }
    if (!ws_run_record(s->run, use_v8 ? "node" : "native", command, err) ||
        !start_command(s, use_v8, err))
        return false;
    if (use_v8 && ws_suite_is_any(&s->run->suite))
        ws_writer_warn(s->run->writer,
                       "only the tests' modules were sampled, and no native code, because %s",
                       ws_explain(&refusal).text);
    else if (use_v8)
        ws_writer_warn(s->run->writer,
                       "V8's own sampler was used, which measures wall time and sees no native "
                       "frames, because %s",
                       ws_explain(&refusal).text);
    return true;
}

static bool attach(session *s, ws_error *err)
{
    const ws_run_options *options = s->run->options;
    if (s->run->request->operands[0])
        return ws_fail_usage(err, "give --pid or something to run, not both");
    ws_process_attach(&s->process, (uint32_t)options->pid.value);
    char option[] = "--pid", id[16];
    snprintf(id, sizeof id, "%u", s->process.id);
    if (!open_sampler(s, err) ||
        !ws_run_record(s->run, "native", (char *[]){option, id, NULL}, err))
        return false;
    if (!options->duration.given && !options->quiet)
        ws_run_say(s->run, "sampling process %s until it ends; press Ctrl-C to stop sooner", id);
    return true;
}

static bool accepts(const ws_run_request *request)
{
    return !request->options->tool->pass &&
           (request->options->run.pid.given || ws_runs_command(request));
}

static bool execute(ws_run *run, ws_error *err)
{
    session s = {run};
    bool ok =
        ws_run_check_command(run, err) && (run->options->pid.given ? attach : launch)(&s, err);
    if (ok)
        record(&s);
    free_session(&s);
    return ok;
}

const ws_host_driver ws_host_sampled = {accepts, execute};
