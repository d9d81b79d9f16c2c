#include "cli/profile_process.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/modules/attach.h"
#include "analysis/samples/namer.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/progress.h"
#include "cli/run.h"
#include "engine/node.h"
#include "recording/recording.h"
#include "sampler/native.h"
#include "sampler/target.h"

/* Naming early reads symbol tables beside the command, and not after it. */
enum { NAME_EVERY_NS = 100000000, SAVE_EVERY_NS = 500000000 };

/* V8 then writes a perf map, in which interpreted functions have addresses of their own. */
#define V8_MAP_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"

typedef struct session {
    ws_target target;
    ws_writer *writer;
    ws_sample_log log;
    ws_namer *namer;
    ws_native_sampler *sampler; /* NULL where V8 samples itself */
} session;

static bool open_sampler(session *s, uint64_t period, ws_error *err)
{
    s->namer = ws_namer_new(&s->log);
    ws_native_options options = {s->target.process, !s->target.is_child, period, &s->log,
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

static int give_up(const ws_command *command, session *s, const ws_error *err)
{
    free_session(s);
    if (s->writer)
        ws_writer_discard(s->writer);
    return ws_command_failed(command, err);
}

/* The preload records each module as it is, so --symbols is matched with them afterwards. */
static void attach_symbols(const ws_settings *settings, ws_writer *writer)
{
    ws_error ignored;
    ws_recording *recording = ws_settings_has(settings, "symbols")
                                  ? ws_recording_open(ws_writer_path(writer), &ignored)
                                  : NULL;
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
        if (ws_module_debug_open(&debug, module, recorded->path, settings, &ignored))
            ws_module_debug_put(&debug, recorded->id, &chunks);
        ws_module_debug_close(&debug);
        ws_module_free(module);
    }
    ws_recording_close(recording);
    ws_writer_put_chunks(writer, ws_buf_bytes(&chunks));
    ws_buf_free(&chunks);
    ws_buf_free(&scratch);
}

static int record(const ws_args *args, session *s, uint64_t duration)
{
    uint64_t started = ws_now(), named = started, saved = started;
    while (ws_target_wait(&s->target) && !(duration && ws_now() - started >= duration)) {
        if (!s->sampler)
            continue;
        ws_namer_poll(s->namer);
        ws_native_sampler_poll(s->sampler);
        if (ws_now() - named < NAME_EVERY_NS)
            continue;
        ws_namer_update(s->namer);
        named = ws_now();
        if (named - saved >= SAVE_EVERY_NS) {
            ws_log_flush(&s->log, s->writer);
            saved = named;
        }
    }
    if (s->sampler) {
        ws_namer_poll(s->namer);
        ws_native_sampler_close(s->sampler);
        s->sampler = NULL;
        /* Lines can take long, so everything else is safe first. */
        ws_namer_update(s->namer);
        ws_log_flush(&s->log, s->writer);
    }
    ws_target_close(&s->target);
    if (s->namer) {
        ws_progress_begin("finding", "source lines");
        ws_namer_finish(s->namer);
        ws_progress_end();
        ws_log_flush(&s->log, s->writer);
    }
    free_session(s);
    attach_symbols(&args->settings, s->writer);
    bool killed = s->target.is_child && s->target.signal;
    return ws_run_end(args, s->writer, s->target.status, killed ? "signal" : "exit");
}

/* By its name, or by the first line of a script such as npm. */
static bool is_node_command(const char *program)
{
    if (ws_str_starts(ws_str_of(ws_path_base(program)), "node"))
        return true;
    ws_str dirs = ws_str_of(strchr(program, '/') ? "." : getenv("PATH")), dir;
    FILE *script = NULL;
    while (!script && ws_str_split(&dirs, ':', &dir)) {
        char *path = ws_format("%.*s/%s", WS_STR_ARGS(dir), program);
        script = fopen(program[0] == '/' ? program : path, "re");
        free(path);
    }
    char line[256];
    bool found = script && fgets(line, sizeof line, script) &&
                 ws_str_glob(ws_str_of("#!*node*"), ws_str_of(line));
    if (script)
        fclose(script);
    return found;
}

/* js/node/sampler.cjs reads the settings. */
static bool node_env(const ws_args *args, const session *s, uint64_t v8_period, ws_text_vec *env,
                     ws_error *err)
{
    ws_settings settings = {0};
    const char *theirs = getenv("NODE_OPTIONS");
    char *number = ws_format("%lu", v8_period ? (unsigned long)v8_period : (unsigned long)getpid());
    if (v8_period || !theirs || !strstr(theirs, "--perf-basic-prof"))
        ws_settings_add(&settings, v8_period ? "v8-period" : "map-reader", number);
    ws_node_run run = {.tool = "profile",
                       .recording = ws_writer_path(s->writer),
                       .settings = &settings,
                       .run_settings = &args->settings,
                       .flags = v8_period ? NULL : V8_MAP_FLAGS};
    bool ok = ws_node_env(&run, env, err);
    free(number);
    WS_FREE(&settings);
    return ok;
}

static bool start_command(const ws_args *args, session *s, bool use_v8, uint64_t period,
                          ws_error *err)
{
    ws_text_vec env = {0};
    bool ok = node_env(args, s, use_v8 ? period : 0, &env, err);
    /* A native command can do without the preload, and so without a cache to keep it in. */
    if (!ok && !use_v8)
        ws_writer_warn(s->writer, "Node's functions will have no names: %s", err->message);
    ok = (ok || !use_v8) && ws_target_fork(&s->target, args->operands, &env, err);
    WS_EACH (entry, &env)
        free((void *)*entry);
    WS_FREE(&env);
    if (ok && !use_v8 && !open_sampler(s, period, err)) {
        ws_target_cancel(&s->target);
        return false;
    }
    return ok && ws_target_release(&s->target, err);
}

int ws_profile_command(const ws_command *command, const ws_args *args, uint64_t period)
{
    session s = {0};
    ws_error err, refusal;
    bool use_v8 = !ws_native_sampler_is_allowed(&refusal);
    if (use_v8 && !is_node_command(args->operands[0]))
        return ws_command_failed(command, &refusal);
    if (!(s.writer = ws_run_begin(command, args, use_v8 ? "node" : "native", &err)) ||
        !start_command(args, &s, use_v8, period, &err))
        return give_up(command, &s, &err);
    if (use_v8)
        ws_writer_warn(s.writer,
                       "V8's own sampler was used, which measures wall time and sees no native "
                       "frames, because %s",
                       refusal.message);
    int status = record(args, &s, 0);
    ws_node_reraise(&(ws_node_outcome){.status = s.target.status, .signal = s.target.signal});
    return status;
}

int ws_profile_attached(const ws_command *command, const ws_args *args, uint64_t period,
                        uint32_t process, uint64_t duration)
{
    session s = {0};
    ws_error err;
    char option[] = "--pid", id[16];
    snprintf(id, sizeof id, "%u", process);
    ws_args shown = {args->settings, (char *[]){option, id, NULL}, 2};
    ws_target_attach(&s.target, process);
    if (!open_sampler(&s, period, &err) ||
        !(s.writer = ws_run_begin(command, &shown, "native", &err)))
        return give_up(command, &s, &err);
    if (!duration && !ws_settings_has(&args->settings, "quiet"))
        ws_say("sampling process %u until it ends; press Ctrl-C to stop sooner", process);
    return record(args, &s, duration);
}
