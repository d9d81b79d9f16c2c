#include "run/instrument.h"

#include <string.h>
#include <sys/stat.h>

#include "analysis/modules/attach.h"
#include "base/map.h"
#include "engine/scratch.h"
#include "format/pieces.h"
#include "os/cache.h"
#include "os/memory.h"
#include "recording/writer.h"

#define SHELF "rewritten"

/* Smaller modules are rewritten in a few milliseconds. */
enum { SMALLEST_CACHED = 256 << 10 };

typedef struct rewriting {
    const ws_instrument_job *job;
    ws_module_debug debug;

    uint64_t id;
    ws_glue glue;
} rewriting;

static void mix_file(ws_cache_key *key, const char *path)
{
    struct stat info;
    ws_file file;
    ws_error ignored;
    if (stat(path, &info) != 0)
        return;
    if (S_ISREG(info.st_mode) && ws_file_open(&file, path, &ignored)) {
        ws_cache_mix(key, file.bytes);
        ws_file_close(&file);
    } else if (S_ISFIFO(info.st_mode)) {
        /* A pipe can be read only once, and no two are alike. */
        ws_cache_mix(key, (ws_bytes){(const uint8_t *)&info, sizeof info});
    }
}

static void mix_part(ws_cache_key *key, const ws_part *part)
{
    ws_buf bytes = {0};
    ws_buf_put_u8(&bytes,
                  (uint8_t)((int)part->glue * 4 + (part->instances > 1) * 2 + part->shares_memory));
    for (size_t func = 0; func < part->module->funcs.len; func++) {
        const ws_crossing *crossing = &part->crossings[func];
        ws_buf_put_u8(&bytes, (uint8_t)(crossing->kind * 4 + crossing->encoding));
        if (crossing->kind)
            ws_wit_write(&bytes, crossing->func);
    }
    ws_cache_mix(key, ws_buf_bytes(&bytes));
    ws_buf_free(&bytes);
}

static ws_cache_key key_of(const rewriting *r)
{
    const ws_instrument_job *job = r->job;
    const uint8_t target[] = {(uint8_t)job->host, job->single_memory, job->shared_memory};
    ws_cache_key key = {0};
    ws_cache_mix_build(&key);
    ws_cache_mix_text(&key, job->options->tool->name);
    ws_cache_mix_text(&key, job->record_to ? job->record_to : "");
    ws_cache_mix(&key, (ws_bytes){target, sizeof target});
    ws_cache_mix(&key, job->module->bytes);
    if (job->part)
        mix_part(&key, job->part);
    WS_EACH (argument, job->options->arguments) {
        const ws_option *option = ws_instrumenting_option(job->options->tool, argument->name);
        if (!option)
            continue;
        ws_cache_mix_text(&key, argument->name);
        ws_cache_mix_text(&key, argument->value);
        if (option->reads_file)
            mix_file(&key, argument->value);
    }
    WS_EACH (file, &r->debug.files.found)
        ws_cache_mix(&key, file->bytes);
    return key;
}

/* The chunks that depend on where the module was found, and so are never cached. */
static void put_surroundings(const rewriting *r, ws_buf *chunks)
{
    char *absolute = r->job->path ? realpath(r->job->path, NULL) : NULL;
    char *name = ws_format("%s%s", r->job->name, r->glue ? ":" WS_ADAPTER_NAME : "");
    ws_put_part_info(chunks, r->id, name, absolute ? absolute : r->job->path,
                     r->job->part ? r->job->part->offset : 0);
    free(name);
    free(absolute);
    ws_module_debug_put(&r->debug, r->id, chunks);
}

/* A plugin is instantiated many times by one host, and a command once by each run. */
static bool appends(const ws_instrument_job *job)
{
    return job->host == WS_HOST_WASI &&
           (job->append || ws_module_export(job->module, WS_FUNC, "_start") == WS_NONE);
}

static uint64_t hash_of(const char *text)
{
    return ws_hash(text, strlen(text), 0);
}

static void put_run(const rewriting *r, const ws_probe *probe, ws_buf *out)
{
    ws_buf text = {0};
    ws_json json = {.out = &text};
    ws_json_object(&json, NULL);
    ws_json_text(&json, "tool", r->job->options->tool->name);
    ws_json_text(&json, "engine", r->job->host == WS_HOST_WASI ? "wasi" : "exports");
    ws_json_text(&json, "version", WS_VERSION);
    ws_json_arguments(&json, r->job->options->arguments);
    ws_json_object_end(&json);
    ws_chunk_head head = {.type = WS_CHUNK_RUN};
    /* By these an instance knows a recording that it may add to: see guest/host_wasi/join.c. */
    if (appends(r->job)) {
        head.origin.instance = (uint32_t)hash_of(r->job->options->tool->name);
        head.region = (uint32_t)hash_of(r->job->name);
        head.position = ws_hash(probe->plan.data, probe->plan.len, r->id);
    }
    ws_put_chunk(out, &head, ws_buf_bytes(&text), false);
    ws_buf_free(&text);
}

static void write_prelude(void *context, const ws_probe *probe, ws_buf *out)
{
    const rewriting *r = context;
    ws_put_file_header(out);
    put_run(r, probe, out);
    ws_put_module_chunk(out, WS_CHUNK_MODULE, r->id, probe->module->bytes);
    ws_put_module_chunk(out, WS_CHUNK_PLAN, r->id, ws_buf_bytes(&probe->plan));
    put_surroundings(r, out);
    WS_EACH (warning, &probe->layout.warnings)
        ws_put_chunk(out, &(ws_chunk_head){.type = WS_CHUNK_WARNING},
                     (ws_bytes){(const uint8_t *)*warning, strlen(*warning)}, false);
    if (r->job->host == WS_HOST_EXPORTS)
        ws_cache_put(WS_DESCRIPTION_SHELF, (ws_cache_key){ws_hash(out->data, out->len, 0)},
                     ws_buf_bytes(out));
}

/* Each instance's first piece has the path, so a long one is cut to the file's name. */
static char *path_for_pieces(const char *output)
{
    enum { LONGEST = 128 };
    char *folder = ws_format("%.*s.", (int)(ws_path_base(output) - output), output);
    char *absolute = realpath(folder, NULL);
    bool fits = absolute && strlen(absolute) + strlen(ws_path_base(output)) < LONGEST;
    char *path =
        ws_format("%s%s%.*s", fits ? absolute : "", fits ? "/" : "", LONGEST, ws_path_base(output));
    if (!ws_utf8_valid(ws_str_of(path)))
        *path = 0;
    free(folder);
    free(absolute);
    return path;
}

static bool rewrite(rewriting *r, ws_instrument_result *out, ws_error *err)
{
    const ws_instrument_job *job = r->job;
    char *kept_at = job->host == WS_HOST_EXPORTS ? path_for_pieces(job->output) : NULL;
    ws_probe_request request = {
        .pass = job->options->tool->pass,
        .options = job->options->own,
        .symbols = job->script ? job->symbols : r->debug.symbols,
        .script = job->script,
        .scratch = &ws_wasmtime_scratch,
        .deterministic = job->options->run.deterministic,
        .record_to = job->record_to,
        .appends = appends(job),
        .kept_at = kept_at,
        .host = job->host,
        .part = job->part,
        .single_memory = job->single_memory,
        .shared_memory = job->shared_memory || job->host == WS_HOST_EMBEDDED,
        .context = r,
        .write_prelude = write_prelude,
    };
    ws_instrumented made;
    bool ok = ws_instrument(job->module, &request, &made, err);
    if (ok) {
        ws_put_module_chunk(&out->chunks, WS_CHUNK_MODULE, r->id, job->module->bytes);
        ws_put_module_chunk(&out->chunks, WS_CHUNK_PLAN, r->id, ws_buf_bytes(&made.plan));
        ws_put_module_chunk(&out->chunks, WS_CHUNK_OFFSET_MAP, r->id,
                            ws_buf_bytes(&made.offset_map));
        out->module = made.module;
        made.module = (ws_buf){0};
    }
    ws_instrumented_free(&made);
    free(kept_at);
    return ok;
}

/* An entry is the module and then the chunks, each behind its length. */
static bool rewrite_or_recall(rewriting *r, ws_instrument_result *out, ws_error *err)
{
    bool quick =
        r->job->module->bytes.len < SMALLEST_CACHED && !r->job->options->tool->pass->tries_code;
    if (quick || r->job->once)
        return rewrite(r, out, err);
    ws_cache_key key = key_of(r);
    ws_cache_entry entry;
    if (ws_cache_get(SHELF, key, &entry)) {
        ws_cursor c = ws_cursor_of(entry.bytes, 0);
        ws_bytes module = ws_cursor_sized(&c), chunks = ws_cursor_sized(&c);
        ws_buf_put(&out->module, module.data, module.len);
        ws_buf_put(&out->chunks, chunks.data, chunks.len);
        ws_cache_close(&entry);
        return true;
    }
    if (!rewrite(r, out, err))
        return false;
    ws_buf both = {0};
    ws_buf_put_sized(&both, out->module.data, out->module.len);
    ws_buf_put_sized(&both, out->chunks.data, out->chunks.len);
    ws_cache_put(SHELF, key, ws_buf_bytes(&both));
    ws_buf_free(&both);
    return true;
}

bool ws_instrument_cached(const ws_instrument_job *job, ws_instrument_result *out, ws_error *err)
{
    *out = (ws_instrument_result){0};
    rewriting r = {.job = job, .id = ws_module_id(job->module->bytes)};
    const ws_pass *pass = job->options->tool->pass;
    if (job->script)
        return rewrite(&r, out, err);
    if (job->one_of_many)
        r.glue = job->part ? job->part->glue : ws_glue_of(job->module, (ws_str){0});
    bool left_alone = r.glue && !(r.glue == WS_GLUE_ADAPTER && pass && pass->sees_adapters);
    if (left_alone && pass && !job->part) {
        ws_buf_put(&out->module, job->module->bytes.data, job->module->bytes.len);
        return true;
    }
    bool ok =
        ws_module_debug_open(&r.debug, job->module, job->path, &job->options->run.symbols, err) ||
        job->one_of_many;
    out->lacks_debug_file = r.debug.files.warnings.len;
    if (job->seeks_on)
        r.debug.files.warnings.len = 0;
    if (ok && pass && !left_alone)
        ok = rewrite_or_recall(&r, out, err);
    else if (ok)
        ws_put_module_chunk(&out->chunks, WS_CHUNK_MODULE, r.id, job->module->bytes);
    if (ok)
        put_surroundings(&r, &out->chunks);
    ws_module_debug_close(&r.debug);
    return ok;
}

void ws_instrument_result_free(ws_instrument_result *result)
{
    ws_buf_free(&result->module);
    ws_buf_free(&result->chunks);
}

bool ws_instrument_whole(const ws_instrument_job *job, ws_buf *out, ws_error *err)
{
    ws_keep_freed_memory();
    ws_instrument_result result;
    bool ok = ws_instrument_cached(job, &result, err);
    *out = result.module;
    if (ok && job->host == WS_HOST_JS && result.chunks.len)
        ws_append_custom(out, WS_SECTION_CHUNKS, ws_buf_bytes(&result.chunks));
    ws_buf_free(&result.chunks);
    return ok;
}

static bool decode_module(ws_input *input, const char *path, ws_error *err)
{
    input->module = ws_module_decode(input->file.bytes, err);
    if (input->module && !ws_module_custom(input->module, "linking"))
        return true;
    /* A linked module may keep that section too, but it defines its memory. */
    if (input->module) {
        if (ws_module_import(input->module, WS_MEMORY, "env", "__linear_memory") == WS_NONE)
            return true;
        ws_fail(err, "this is an object file, not a program");
        ws_advise(err, "link it first, by leaving out -c");
    }
    if (ws_str_starts((ws_str){(const char *)input->file.bytes.data, input->file.bytes.len},
                      WS_FILE_MAGIC)) {
        ws_fail(err, "this is a recording, not a module");
        ws_advise(err, "read it with `wasmscope report`");
    } else if (!input->module && ws_str_ends(ws_str_of(path), ".br"))
        ws_advise(err, "if it is compressed with Brotli, unpack it first, with: brotli -d");
    return ws_fail_in(err, "%s", path);
}

bool ws_input_open(ws_input *input, const char *path, ws_error *err)
{
    *input = (ws_input){0};
    return ws_file_open(&input->file, path, err) && decode_module(input, path, err);
}

bool ws_input_open_any(ws_input *input, const char *path, ws_error *err)
{
    *input = (ws_input){0};
    if (!ws_file_open(&input->file, path, err))
        return false;
    if (!ws_is_component(input->file.bytes))
        return decode_module(input, path, err);
    input->component = ws_component_decode(input->file.bytes, err);
    return input->component || ws_fail_in(err, "%s", path);
}

void ws_input_close(ws_input *input)
{
    ws_component_free(input->component);
    ws_module_free(input->module);
    ws_file_close(&input->file);
}

bool ws_input_check_output(const ws_input *input, const char *path, const ws_text_vec *symbols,
                           const char *output, ws_error *err)
{
    bool is_input = ws_is_same_file(path, output);
    WS_EACH (given, symbols)
        is_input |= ws_is_same_file(*given, output);
    ws_debug_files files = {0};
    ws_debug_files_find(&files, input->module, path);
    WS_EACH (file, &files.found)
        is_input |= ws_is_same_file(file->path, output);
    ws_debug_files_free(&files);
    if (is_input)
        return ws_fail_usage(err, "-o %s would replace the original or its debug info", output) ||
               ws_advise(err, "name another file");
    return ws_output_check(output, &ws_module_kind, 1, err);
}
