/* A tool whose whole result is its profile is summed. The others' results come from events in
 * order, so their chunks are copied. Either way, each module is written once. */
#include "analysis/merge/merge.h"

#include <string.h>
#include <unistd.h>

#include "analysis/model/sums.h"
#include "base/json.h"
#include "recording/writer.h"

enum { FLUSH_BYTES = 1 << 20 };

typedef struct merger {
    const ws_merge_job *job;
    const ws_tool *tool;
    const char *first; /* the path of the first input */
    bool is_deep;      /* its runs are of `check --deep` */
    ws_buf out;

    ws_map written;   /* the hash of a module's chunk type and id, to the hash of its contents */
    ws_map processes; /* every process id that the output has */
    uint32_t spare_process;

    ws_sums sums;
    ws_interner warnings;
    bool incomplete, damaged;
    int status; /* of the first run that failed, which gave `reason` too */
    char *reason;
} merger;

static bool flush(merger *m, ws_error *err)
{
    bool ok = ws_write_all(m->job->fd, m->out.data, m->out.len) ||
              ws_fail_errno(err, "cannot write the merged recording");
    m->out.len = 0;
    return ok;
}

static void put_text_chunk(merger *m, uint32_t type, ws_str text)
{
    ws_put_chunk(&m->out, &(ws_chunk_head){.type = type},
                 (ws_bytes){(const uint8_t *)text.data, text.len}, true);
}

static void put_json_chunk(merger *m, uint32_t type, ws_json *json)
{
    ws_json_object_end(json);
    put_text_chunk(m, type, ws_str_of(ws_buf_text(json->out)));
    ws_buf_free(json->out);
}

static bool is_deep(const ws_analysis *run)
{
    return run->recording->has_trace && strcmp(run->tool->name, "trace") != 0;
}

static void begin(merger *m, const ws_analysis *first, const char *path)
{
    m->tool = first->tool;
    m->first = path;
    m->is_deep = is_deep(first);
    ws_put_file_header(&m->out);
    ws_json json = {.out = &(ws_buf){0}};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "tool", m->tool->name);
    ws_json_text(&json, "engine", first->recording->engine);
    ws_json_text(&json, "version", WS_VERSION);
    ws_json_u64(&json, "started", first->recording->started_ms);
    char *label = ws_format("(%zu recording%s)", m->job->inputs->paths.len,
                            m->job->inputs->paths.len == 1 ? "" : "s");
    ws_json_array(&json, "command");
    ws_json_text(&json, NULL, label);
    ws_json_array_end(&json);
    free(label);
    ws_argument deep = {"deep", ""};
    if (m->is_deep)
        ws_json_arguments(&json, &(ws_arguments){&deep, 1});
    put_json_chunk(m, WS_CHUNK_RUN, &json);
}

static bool describes_module(uint32_t type)
{
    return type == WS_CHUNK_MODULE || type == WS_CHUNK_MODULE_INFO || type == WS_CHUNK_PLAN ||
           type == WS_CHUNK_OFFSET_MAP || type == WS_CHUNK_ATTACHMENT || type == WS_CHUNK_NAMES;
}

/* Sets `*is_new` for the first chunk of its kind for a module. Fails on a plan that differs, unless
 * each run is analysed with its own. */
static bool note_module_chunk(merger *m, ws_recording *from, uint32_t index, bool *is_new,
                              ws_error *err)
{
    const ws_chunk_head *head = &from->chunks.items[index].head;
    uint64_t kind = ws_pair(head->type, head->region);
    uint64_t *known =
        ws_map_at(&m->written, ws_hash(&kind, sizeof kind, head->origin.module), is_new);
    if (head->type != WS_CHUNK_PLAN || m->tool->analyzer->is_summed)
        return true;
    ws_bytes plan = ws_recording_payload(from, index);
    uint64_t hash = ws_hash(plan.data, plan.len, 0);
    if (*is_new)
        *known = hash;
    return *known == hash ||
           ws_fail(err, "it has a module that an earlier run recorded with other options") ||
           ws_advise(err, "record every run with the same options, host and release");
}

/* Runs in containers often have the same process ids. */
static uint32_t renumber(merger *m, ws_map *own, uint32_t process)
{
    bool added;
    uint64_t *id = ws_map_at(own, process, &added);
    if (added) {
        for (*id = process; ws_map_find(&m->processes, *id);)
            *id = UINT32_MAX - m->spare_process++;
        ws_map_at(&m->processes, *id, NULL);
    }
    return (uint32_t)*id;
}

static bool copy_chunks(merger *m, ws_recording *from, ws_error *err)
{
    ws_map own = {0};
    bool ok = true;
    uint32_t traps = 0;
    for (uint32_t i = 0; ok && i < from->chunks.len; i++) {
        ws_chunk chunk = from->chunks.items[i];
        uint32_t type = chunk.head.type;
        bool wanted = !m->tool->analyzer->is_summed && type != WS_CHUNK_RUN &&
                      type != WS_CHUNK_END && type != WS_CHUNK_WARNING;
        if (type == WS_CHUNK_TRAP && traps < from->traps.len)
            wanted |= from->traps.items[traps++].fatal;
        if (describes_module(type))
            ok = note_module_chunk(m, from, i, &wanted, err);
        else if (wanted)
            chunk.head.origin.process = renumber(m, &own, chunk.head.origin.process);
        if (wanted)
            ws_put_stored_chunk(&m->out, &chunk);
        ok = ok && (m->out.len < FLUSH_BYTES || flush(m, err));
    }
    ws_map_free(&own);
    return ok;
}

static bool add_run(merger *m, ws_analysis *run, ws_error *err)
{
    const ws_recording *recording = run->recording;
    if (run->tool != m->tool)
        return ws_fail(err, "%s was recorded by `%s` and %s by `%s`", m->first, m->tool->name,
                       recording->path, run->tool->name) ||
               ws_advise(err, "keep each tool's recordings apart");
    if (is_deep(run) != m->is_deep)
        return ws_fail(err, "only one of %s and %s was recorded with --deep", m->first,
                       recording->path) ||
               ws_advise(err, "keep the two kinds apart");
    if (m->tool->analyzer->is_summed && !ws_analysis_build(run, err))
        return false;
    if ((m->tool->analyzer->is_summed && !ws_sums_add(&m->sums, &run->profile, recording, err)) ||
        !copy_chunks(m, run->recording, err))
        return ws_fail_in(err, "%s", recording->path);
    WS_EACH (warning, &recording->warnings)
        ws_intern(&m->warnings, ws_str_of(*warning));
    m->incomplete |= !recording->complete;
    m->damaged |= recording->damaged;
    if (recording->status && !m->status) {
        m->status = recording->status;
        m->reason = ws_strdup(recording->reason);
    }
    return true;
}

static bool end(merger *m, ws_error *err)
{
    if (m->sums.total.metric_count) {
        ws_buf sums = {0};
        ws_sums_write(&m->sums, &sums);
        ws_put_chunk(&m->out, &(ws_chunk_head){.type = WS_CHUNK_SUMS}, ws_buf_bytes(&sums), true);
        ws_buf_free(&sums);
    }
    WS_EACH (warning, &m->warnings.strings)
        put_text_chunk(m, WS_CHUNK_WARNING, *warning);
    ws_json json = {.out = &(ws_buf){0}};
    ws_json_object(&json, NULL);
    ws_json_i64(&json, "status", m->status);
    ws_json_text(&json, "reason", m->reason ? m->reason : "exit");
    ws_json_bool(&json, "complete", !m->incomplete);
    ws_json_bool(&json, "damaged", m->damaged);
    put_json_chunk(m, WS_CHUNK_END, &json);
    return flush(m, err);
}

bool ws_merge(const ws_merge_job *job, ws_error *err)
{
    merger m = {job};
    const ws_text_vec *paths = &job->inputs->paths;
    bool ok = true;
    for (size_t i = 0; ok && i < paths->len; i++) {
        if (job->progress)
            job->progress("merging", (double)i / (double)paths->len);
        ws_analysis *run = ws_analysis_open(paths->items[i], job->tools, NULL, err);
        if (run && i == 0)
            begin(&m, run, paths->items[i]);
        ok = run && add_run(&m, run, err);
        ws_analysis_close(run);
    }
    ok = ok && end(&m, err);
    ws_buf_free(&m.out);
    ws_map_free(&m.written);
    ws_map_free(&m.processes);
    ws_sums_free(&m.sums);
    ws_interner_free(&m.warnings);
    free(m.reason);
    return ok;
}

static ws_recording *merge_to_temporary(const ws_inputs *inputs, const ws_tool *const *tools,
                                        ws_error *err)
{
    char *path;
    int fd = ws_temporary_file(&path, err);
    if (fd < 0)
        return NULL;
    bool ok = ws_merge(&(ws_merge_job){inputs, tools, fd}, err);
    ws_recording *recording = ok ? ws_recording_open(path, err) : NULL;
    close(fd);
    unlink(path);
    free(path);
    return recording;
}

ws_analysis *ws_open_runs(const char *path, const ws_tool *const *tools,
                          const ws_read_options *options, ws_error *err)
{
    if (!ws_is_directory(path))
        return ws_analysis_open(path, tools, options, err);
    ws_inputs inputs = {0};
    ws_recording *recording = NULL;
    if (ws_inputs_add(&inputs, path, err))
        recording = inputs.paths.len == 1 ? ws_recording_open(inputs.paths.items[0], err)
                                          : merge_to_temporary(&inputs, tools, err);
    ws_inputs_free(&inputs);
    if (!recording)
        return NULL;
    recording->path = ws_arena_str(&recording->arena, ws_str_of(path));
    return ws_analysis_read(recording, tools, options, err);
}
