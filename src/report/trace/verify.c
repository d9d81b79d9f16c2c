/* `query verify`: checks the memory records of a trace, or those in an exported file. */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "report/trace/zk.h"

typedef struct reader {
    ws_zk_verifier *verifier;
    ws_zk_sink sink;
    const char *missing; /* the first key of this line that had no good value */
    ws_zk_step step;
    ws_zk_shard shard;
} reader;

/* A number, or a string of its digits. */
static uint64_t number(reader *r, const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    if (json_is_integer(member))
        return (uint64_t)json_integer_value(member);
    const char *text = json_is_string(member) ? json_string_value(member) : "";
    uint64_t value = 0;
    if (!ws_str_to_u64(ws_str_of(text + (*text == '-')), &value) && !r->missing)
        r->missing = key;
    return *text == '-' ? 0 - value : value;
}

static const json_t *list(reader *r, const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    if (!json_is_array(member) && !r->missing)
        r->missing = key;
    return member;
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *found = json_string_value(json_object_get(object, key));
    return found && strcmp(found, text) == 0;
}

static ws_zk_access read_access(reader *r, const json_t *object)
{
    return (ws_zk_access){number(r, object, "value"), number(r, object, "shard"),
                          number(r, object, "timestamp")};
}

static bool read_step(reader *r, const json_t *line)
{
    const json_t *records = list(r, line, "records");
    r->step.step = number(r, line, "step");
    r->step.shard = number(r, line, "shard");
    r->step.records.len = 0;
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *item = json_array_get(records, i);
        ws_zk_record record = {has_text(item, "kind", "write"),
                               number(r, item, "address"),
                               read_access(r, item),
                               {number(r, item, "prev_value"), number(r, item, "prev_shard"),
                                number(r, item, "prev_timestamp")}};
        if (!record.writes && !has_text(item, "kind", "read"))
            r->missing = "kind";
        WS_PUSH(&r->step.records, record);
    }
    return !r->missing && r->sink.step(r->sink.context, &r->step);
}

static bool read_shard(reader *r, const json_t *line)
{
    const json_t *spans = list(r, line, "addresses");
    r->shard.shard = number(r, line, "shard");
    r->shard.first_step = number(r, line, "first_step");
    r->shard.steps = number(r, line, "steps");
    r->shard.spans.len = 0;
    for (size_t i = 0; i < json_array_size(spans); i++) {
        const json_t *item = json_array_get(spans, i);
        WS_PUSH(&r->shard.spans, (ws_zk_span){number(r, item, "address"),
                                              read_access(r, json_object_get(item, "initial")),
                                              read_access(r, json_object_get(item, "first")),
                                              read_access(r, json_object_get(item, "last"))});
    }
    return !r->missing && r->sink.shard(r->sink.context, &r->shard);
}

static bool read_line(reader *r, const json_t *line)
{
    if (has_text(line, "type", "step"))
        return read_step(r, line);
    if (has_text(line, "type", "shard"))
        return read_shard(r, line);
    bool ends = has_text(line, "type", "end");
    if (!ends && !has_text(line, "type", "init"))
        r->missing = "type";
    uint64_t first = number(r, line, ends ? "steps" : "address");
    uint64_t second = number(r, line, ends ? "shards" : "value");
    return !r->missing && (ends ? r->sink.end : r->sink.init)(r->sink.context, first, second);
}

/* False if the file is no export of memory records. */
static bool read_records(FILE *file, ws_zk_verifier *verifier)
{
    reader r = {verifier, ws_zk_verifier_sink(verifier)};
    char *text = NULL;
    size_t capacity = 0, lines = 0;
    bool is_export = false, going = true;
    for (ssize_t len; going && (len = getline(&text, &capacity, file)) > 0;) {
        if (ws_str_trim((ws_str){text, (size_t)len}).len == 0)
            continue;
        json_t *line = json_loadb(text, (size_t)len, JSON_REJECT_DUPLICATES, NULL);
        if (lines++ == 0)
            going = is_export =
                has_text(line, "type", "header") && number(&r, line, "format") == WS_ZK_FORMAT;
        else if (verifier->ended)
            going = ws_zk_reject(verifier, verifier->steps, "line %zu follows the end", lines);
        else
            going = read_line(&r, line);
        json_decref(line);
    }
    if (r.missing)
        ws_zk_reject(verifier, verifier->steps, "line %zu has no valid \"%s\"", lines, r.missing);
    else if (!verifier->rejected && !verifier->ended)
        ws_zk_reject(verifier, verifier->steps, "the records are cut short before this step");
    free(text);
    WS_FREE(&r.step.records);
    WS_FREE(&r.shard.spans);
    return is_export;
}

/* Frees the verifier. */
static ws_verdict conclude(ws_zk_verifier *verifier, const ws_read_options *options, ws_out *out)
{
    if (options->json) {
        ws_json json = {.out = &out->buf};
        ws_json_object(&json, NULL);
        ws_json_bool(&json, "ok", !verifier->rejected);
        ws_json_u64(&json, "steps", verifier->steps);
        ws_json_u64(&json, "records", verifier->records);
        ws_json_u64(&json, "shards", verifier->shards);
        if (verifier->rejected) {
            ws_json_u64(&json, "step", verifier->bad_step);
            ws_json_text(&json, "error", verifier->fault.message);
        }
        ws_json_object_end(&json);
        ws_json_newline(&json);
    } else if (verifier->rejected) {
        ws_print(out, WS_RED, "rejected at step %" PRIu64 ": %s\n", verifier->bad_step,
                 verifier->fault.message);
    } else {
        ws_print(out, WS_GREEN, "verified: %s, %s, %s\n",
                 ws_quantity(verifier->steps, "steps").text,
                 ws_quantity(verifier->records, "records").text,
                 ws_quantity(verifier->shards, "shards").text);
    }
    ws_zk_verifier_free(verifier);
    return verifier->rejected ? WS_VERDICT_FOUND : WS_VERDICT_OK;
}

static ws_verdict answer_file(const char *path, const ws_read_options *options, ws_out *out,
                              ws_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        ws_fail(err, "cannot read %s: %s", path, strerror(errno));
        return WS_VERDICT_ERROR;
    }
    ws_zk_verifier verifier = {0};
    bool is_export = read_records(file, &verifier);
    fclose(file);
    if (is_export)
        return conclude(&verifier, options, out);
    ws_zk_verifier_free(&verifier);
    ws_fail(err, "%s is neither a recording nor what `wasmscope export --format zk` writes", path);
    return WS_VERDICT_ERROR;
}

static ws_verdict answer(ws_analysis *analysis, char *const *operands, ws_out *out, ws_error *err)
{
    uint64_t shard_size = ws_zk_shard_size(analysis->options);
    if (operands[0])
        return answer_file(operands[0], analysis->options, out, err);
    ws_trace *trace = ws_open_chosen_trace(analysis, err);
    if (!trace)
        return WS_VERDICT_ERROR;
    ws_zk_verifier verifier = {0};
    ws_zk_sink sink = ws_zk_verifier_sink(&verifier);
    bool generated = ws_zk_generate(trace, shard_size, &sink, err);
    if (ws_trace_failed(trace, err))
        ws_zk_reject(&verifier, ws_trace_position(trace), "%s", err->message);
    return ws_close_trace(trace,
                          generated || verifier.rejected
                              ? conclude(&verifier, analysis->options, out)
                              : WS_VERDICT_ERROR,
                          err);
}

const ws_question ws_question_verify = {
    "verify", "[RECORDS]", "check the memory records for provers, or an export of them",
    "trace",  answer,      answer_file};
