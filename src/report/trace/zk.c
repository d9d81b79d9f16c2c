/* `export --format zk`: memory records as JSON Lines. */
#include "report/trace/zk.h"

enum { DEFAULT_SHARD_SIZE = 1 << 20 };

uint64_t ws_zk_shard_size(const ws_read_options *options)
{
    return WS_GIVEN_OR(options->shard_size, DEFAULT_SHARD_SIZE);
}

static ws_json open_line(ws_out *out, const char *type)
{
    ws_json json = {.out = &out->buf};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "type", type);
    return json;
}

static bool close_line(ws_out *out, ws_json *json)
{
    ws_json_object_end(json);
    ws_json_newline(json);
    return ws_out_drain(out);
}

static void put_access(ws_json *json, ws_zk_access access)
{
    ws_json_exact(json, "value", (int64_t)access.value);
    ws_json_u64(json, "shard", access.shard);
    ws_json_u64(json, "timestamp", access.timestamp);
}

static void put_named_access(ws_json *json, const char *key, ws_zk_access access)
{
    ws_json_object(json, key);
    put_access(json, access);
    ws_json_object_end(json);
}

static bool write_init(void *out, uint64_t address, uint64_t value)
{
    ws_json json = open_line(out, "init");
    ws_json_exact(&json, "address", (int64_t)address);
    ws_json_exact(&json, "value", (int64_t)value);
    return close_line(out, &json);
}

static bool write_step(void *out, const ws_zk_step *step)
{
    ws_json json = open_line(out, "step");
    ws_json_u64(&json, "step", step->step);
    ws_json_u64(&json, "shard", step->shard);
    ws_json_u64(&json, "offset", step->row->insn->offset);
    ws_json_text(&json, "opcode", ws_insn_info(step->row->insn)->text);
    ws_json_array(&json, "records");
    WS_EACH (record, &step->records) {
        ws_json_object(&json, NULL);
        ws_json_text(&json, "kind", record->writes ? "write" : "read");
        ws_json_exact(&json, "address", (int64_t)record->address);
        put_access(&json, record->now);
        ws_json_exact(&json, "prev_value", (int64_t)record->previous.value);
        ws_json_u64(&json, "prev_shard", record->previous.shard);
        ws_json_u64(&json, "prev_timestamp", record->previous.timestamp);
        ws_json_object_end(&json);
        ws_out_drain(out);
    }
    ws_json_array_end(&json);
    return close_line(out, &json);
}

static bool write_shard(void *out, const ws_zk_shard *shard)
{
    ws_json json = open_line(out, "shard");
    ws_json_u64(&json, "shard", shard->shard);
    ws_json_u64(&json, "first_step", shard->first_step);
    ws_json_u64(&json, "steps", shard->steps);
    ws_json_array(&json, "addresses");
    WS_EACH (span, &shard->spans) {
        ws_json_object(&json, NULL);
        ws_json_exact(&json, "address", (int64_t)span->address);
        put_named_access(&json, "initial", span->initial);
        put_named_access(&json, "first", span->first);
        put_named_access(&json, "last", span->last);
        ws_json_object_end(&json);
        ws_out_drain(out);
    }
    ws_json_array_end(&json);
    return close_line(out, &json);
}

static bool write_end(void *out, uint64_t steps, uint64_t shards)
{
    ws_json json = open_line(out, "end");
    ws_json_u64(&json, "steps", steps);
    ws_json_u64(&json, "shards", shards);
    return close_line(out, &json);
}

static bool write_zk(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    uint64_t shard_size = ws_zk_shard_size(analysis->options);
    ws_trace *trace = ws_open_chosen_trace(analysis, err);
    if (!trace)
        return false;
    ws_json json = open_line(out, "header");
    ws_json_u64(&json, "format", WS_ZK_FORMAT);
    ws_json_text(&json, "module", ws_trace_module(trace)->name);
    ws_json_u64(&json, "shard_size", shard_size);
    close_line(out, &json);
    ws_zk_sink sink = {out, write_init, write_step, write_shard, write_end};
    bool ok = ws_zk_generate(trace, shard_size, &sink, err);
    if (!ok)
        out->buf.len = 0;
    return ws_close_trace(trace, ok ? WS_VERDICT_OK : WS_VERDICT_ERROR, err) == WS_VERDICT_OK;
}

const ws_export_format ws_format_zk = {
    "zk",
    "sharded memory records, for provers",
    "trace",
    .write = write_zk,
    .pattern = "^\\{\"type\":\"header\",\"format\":",
};
