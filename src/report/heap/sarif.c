/* SARIF 2.1.0, which code scanning in CI reads. */
#include <ctype.h>
#include <string.h>

#include "analysis/heap/suppress.h"
#include "analysis/model/callers.h"
#include "base/file.h"
#include "report/export.h"

static void write_message(ws_json *json, const char *key, const char *text)
{
    ws_json_object(json, key);
    ws_json_text(json, "text", text);
    ws_json_object_end(json);
}

/* A path inside the working directory is relative, so that it names a file of the repository. */
static void write_uri(ws_json *json, const char *path)
{
    ws_buf uri = {0};
    path = ws_short_path(path);
    if (*path == '/')
        ws_buf_put_text(&uri, "file://");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        ws_buf_printf(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    ws_json_object(json, "artifactLocation");
    ws_json_text(json, "uri", ws_buf_text(&uri));
    ws_json_object_end(json);
    ws_buf_free(&uri);
}

/* GitHub drops a result that has no file or no start line. So code without a source file is placed
 * in its module, and code without a line on line 1. */
static void write_physical_location(ws_json *json, ws_analysis *analysis,
                                    const ws_stack_frame *frame)
{
    const ws_source_line *at = &frame->source.at;
    ws_json_object(json, "physicalLocation");
    write_uri(json, at->file ? at->file : ws_modules_name(analysis->modules, frame->module));
    ws_json_object(json, "region");
    ws_json_u64(json, "startLine", WS_MAX(at->line, 1));
    if (!at->file && frame->offset != WS_NONE)
        ws_json_u64(json, "byteOffset", frame->offset + frame->file_offset);
    ws_json_object_end(json);
    ws_json_object_end(json);
}

static void write_location(ws_json *json, const char *key, ws_analysis *analysis,
                           const ws_stack_frame *frame)
{
    ws_json_object(json, key);
    if (frame->source.at.file || frame->module != WS_NONE)
        write_physical_location(json, analysis, frame);
    ws_json_array(json, "logicalLocations");
    ws_json_object(json, NULL);
    ws_json_text(json, "fullyQualifiedName", frame->source.function);
    ws_json_text(json, "kind", "function");
    ws_json_object_end(json);
    ws_json_array_end(json);
    ws_json_object_end(json);
}

static void write_stack(ws_json *json, ws_analysis *analysis, const char *title, uint32_t stack)
{
    if (stack == WS_NONE)
        return;
    ws_stack_frames frames = {0};
    ws_profile_stack_frames(&analysis->profile, stack, &frames);
    ws_json_object(json, NULL);
    write_message(json, "message", title);
    ws_json_array(json, "frames");
    WS_EACH (frame, &frames) {
        ws_json_object(json, NULL);
        write_location(json, "location", analysis, frame);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_object_end(json);
    WS_FREE(&frames);
}

/* Made of names alone, and a number among equals, so that it survives edits and rebuilds. */
static void write_fingerprint(ws_json *json, ws_profile *profile, const ws_finding *finding,
                              ws_map *seen)
{
    ws_buf text = {0};
    ws_finding_signature(profile, finding, &text);
    uint64_t hash = ws_hash(text.data, text.len, 0);
    text.len = 0;
    ws_buf_printf(&text, "%016llx:%llu", (unsigned long long)hash,
                  (unsigned long long)++*ws_map_at(seen, hash, NULL));
    ws_json_object(json, "partialFingerprints");
    ws_json_text(json, "wasmscope/v1", ws_buf_text(&text));
    ws_json_object_end(json);
    ws_buf_free(&text);
}

static void write_result(ws_json *json, ws_analysis *analysis, const ws_finding *finding,
                         ws_map *seen)
{
    ws_buf text = {0};
    ws_stack_frames frames = {0};
    ws_finding_describe(finding, &text);
    ws_finding_frames(&analysis->profile, finding, &frames);
    size_t own = ws_shown_frame(&analysis->profile, &frames);
    ws_json_object(json, NULL);
    ws_json_text(json, "ruleId", ws_finding_name(finding->kind));
    ws_json_u64(json, "ruleIndex", finding->kind);
    ws_json_text(json, "level", "error");
    write_message(json, "message", ws_buf_text(&text));
    ws_json_u64(json, "occurrenceCount", finding->count);
    ws_json_array(json, "locations");
    ws_stack_frame place =
        own < frames.len ? frames.items[own]
                         : (ws_stack_frame){{"[called by the host]"}, WS_NONE, .offset = WS_NONE};
    /* Code from `eval` or `node -e` is in no file. */
    if (place.host && place.source.at.file && !strchr(place.source.at.file, '/'))
        place.source.at = (ws_source_line){0};
    if (place.module == WS_NONE)
        place.module = finding->module;
    write_location(json, NULL, analysis, &place);
    ws_json_array_end(json);
    ws_json_array(json, "stacks");
    write_stack(json, analysis, "happened at", finding->stack);
    write_stack(json, analysis, "freed at", finding->freed);
    write_stack(json, analysis, ws_origin_title(finding), finding->allocated);
    ws_json_array_end(json);
    write_fingerprint(json, &analysis->profile, finding, seen);
    if (finding->has_step) {
        ws_json_object(json, "properties");
        ws_json_u64(json, "step", finding->step);
        ws_json_u64(json, "instance", finding->instance);
        ws_json_object_end(json);
    }
    ws_json_object_end(json);
    ws_buf_free(&text);
    WS_FREE(&frames);
}

static void write_tool(ws_json *json)
{
    ws_json_object(json, "tool");
    ws_json_object(json, "driver");
    ws_json_text(json, "name", "wasmscope");
    ws_json_text(json, "version", WS_VERSION);
    ws_json_array(json, "rules");
    for (ws_finding_kind kind = 0; kind < WS_FINDING_KINDS; kind++) {
        ws_json_object(json, NULL);
        ws_json_text(json, "id", ws_finding_name(kind));
        write_message(json, "shortDescription", ws_finding_name(kind));
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_object_end(json);
    ws_json_object_end(json);
}

/* What was not checked must not read as a clean result. */
static void write_invocation(ws_json *json, ws_analysis *analysis)
{
    ws_json_array(json, "invocations");
    ws_json_object(json, NULL);
    ws_json_bool(json, "executionSuccessful",
                 analysis->recording->complete && !analysis->unchecked);
    ws_json_array(json, "toolExecutionNotifications");
    WS_EACH (warning, ws_analysis_warnings(analysis)) {
        ws_json_object(json, NULL);
        ws_json_text(json, "level", "warning");
        write_message(json, "message", *warning);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_object_end(json);
    ws_json_array_end(json);
}

static bool write_sarif(ws_analysis *analysis, ws_out *out, ws_error *err)
{
    if (!ws_analysis_build(analysis, err))
        return false;
    const ws_heap *heap = analysis->results;
    ws_json json = {&out->buf};
    ws_map seen = {0};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    ws_json_text(&json, "version", "2.1.0");
    ws_json_array(&json, "runs");
    ws_json_object(&json, NULL);
    write_tool(&json);
    ws_json_array(&json, "results");
    WS_EACH (finding, &heap->findings) {
        write_result(&json, analysis, finding, &seen);
        ws_out_drain(out);
    }
    ws_json_array_end(&json);
    write_invocation(&json, analysis);
    ws_json_object_end(&json);
    ws_json_array_end(&json);
    ws_json_object_end(&json);
    ws_json_newline(&json);
    ws_map_free(&seen);
    return true;
}

const ws_export_format ws_format_sarif = {
    .name = "sarif",
    .summary = "the findings of check, for code scanning in CI",
    .tool = "check",
    .write = write_sarif,
    .pattern = "^\\{\"\\$schema\":\"[^\"]*sarif",
    .shareable = true,
};
