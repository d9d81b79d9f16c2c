#include "probed.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "engine/probe_host.h"
#include "engine/trap.h"
#include "run/instrument.h"
#include "run/run.h"

struct probed {
    const spec_pass *pass;
    size_t index;
    ws_instrument_result result;
    ws_module *decoded; /* the instrumented one */
    ws_layout layout;
    ws_writer *writer;
    ws_probe_host *host;
    wasmtime_context_t *store;
    ws_ending ending;
};

void spec_die(const ws_error *err)
{
    fprintf(stderr, "%s\n", err->message);
    exit(1);
}

static bool instrument(probed *module, const char *path, ws_error *err)
{
    const spec_pass *pass = module->pass;
    ws_file file;
    if (!ws_file_open(&file, path, err))
        spec_die(err);
    ws_module *original = ws_module_decode(file.bytes, err);
    ws_instrument_job job = {
        .options = &pass->options,
        .host = pass->host,
        .single_memory = pass->single_memory,
        .module = original,
        .name = ws_path_base(path),
    };
    bool ok = original && ws_instrument_cached(&job, &module->result, err);
    ws_module_free(original);
    ws_file_close(&file);
    return ok;
}

/* As `wasmscope instrument` would write it. */
static void save(const probed *module)
{
    ws_buf section = {0}, whole = {0};
    ws_buf_put_sized(&section, WS_SECTION_CHUNKS, strlen(WS_SECTION_CHUNKS));
    ws_buf_put(&section, module->result.chunks.data, module->result.chunks.len);
    ws_buf_put(&whole, module->result.module.data, module->result.module.len);
    ws_buf_put_u8(&whole, WS_SECTION_CUSTOM);
    ws_buf_put_sized(&whole, section.data, section.len);

    char *path = ws_format("%s/%zu.wasm", module->pass->out, module->index);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(whole.data, 1, whole.len, file) != whole.len || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
    free(path);
    ws_buf_free(&section);
    ws_buf_free(&whole);
}

probed *probed_create(const spec_pass *pass, const char *path, size_t index, ws_error *refusal)
{
    probed *module = ws_alloc(1, sizeof *module);
    *module = (probed){.pass = pass, .index = index};
    if (!instrument(module, path, refusal)) {
        probed_finish(module);
        return NULL;
    }
    save(module);
    return module;
}

ws_bytes probed_bytes(const probed *module)
{
    return ws_buf_bytes(&module->result.module);
}

static bool read_layout(probed *module, ws_error *err)
{
    module->decoded = ws_module_decode(probed_bytes(module), err);
    if (!module->decoded)
        return false;
    const ws_section *section = ws_module_custom(module->decoded, WS_SECTION_LAYOUT);
    if (!section)
        return ws_fail(err, "the instrumented module has no layout");
    return ws_layout_read(&module->layout, ws_module_span(module->decoded, section->payload), err);
}

static bool start_recording(probed *module, ws_error *err)
{
    char *path = ws_format("%s/%zu.wscope", module->pass->out, module->index);
    module->writer = ws_writer_create(path, NULL, err);
    free(path);
    if (!module->writer)
        return false;
    ws_writer_run(module->writer, module->pass->options.tool->name, "wasmtime",
                  (char *[]){"spec", NULL}, &module->pass->arguments);
    ws_writer_put_chunks(module->writer, ws_buf_bytes(&module->result.chunks));
    return true;
}

static ws_origin origin_of(const probed *module)
{
    return (ws_origin){.process = 1, .instance = 1, .module = module->layout.module};
}

wasmtime_error_t *probed_link(probed *module, wasm_engine_t *engine, wasmtime_context_t *store,
                              wasmtime_linker_t *linker)
{
    ws_error err;
    if (!read_layout(module, &err) || !start_recording(module, &err))
        return wasmtime_error_new(err.message);
    ws_probe_host_options options = {
        .engine = engine,
        .store = store,
        .layout = &module->layout,
        .writer = module->writer,
        .origin = origin_of(module),
    };
    module->store = store;
    module->host = ws_probe_host_new(&options, &err);
    if (!module->host)
        return wasmtime_error_new(err.message);

    wasmtime_error_t *error = NULL;
    WS_EACH (import, &module->decoded->imports) {
        wasmtime_extern_t item;
        if (!error && ws_str_is(import->module, WS_HOST_MODULE) &&
            ws_probe_host_resolve(module->host, import->name, &item))
            error = wasmtime_linker_define(linker, store, import->module.data, import->module.len,
                                           import->name.data, import->name.len, &item);
    }
    return error;
}

wasmtime_error_t *probed_start(probed *module, const wasmtime_instance_t *instance,
                               wasm_trap_t **trap)
{
    wasmtime_func_t start;
    if (!ws_probe_host_attach(module->host, instance, &start))
        return NULL;
    wasmtime_error_t *error = wasmtime_func_call(module->store, &start, NULL, 0, NULL, 0, trap);
    probed_called(module, *trap);
    return error;
}

void probed_called(probed *module, wasm_trap_t *trap)
{
    module->ending = trap ? WS_ENDING_TRAP : WS_ENDING_RETURN;
    if (!trap)
        return;
    ws_u32_vec stack = {0};
    ws_unwound_stack(&(ws_unwound){.trap = trap}, &stack);
    ws_writer_trap(module->writer, origin_of(module), "trap", stack.items, stack.len, false);
    WS_FREE(&stack);
}

void probed_finish(probed *module)
{
    if (!module)
        return;
    if (module->host) {
        ws_probe_host_finish(module->host, module->ending);
        ws_probe_host_free(module->host);
    }
    if (module->writer) {
        ws_error err;
        bool trapped = module->ending == WS_ENDING_TRAP;
        ws_writer_end(module->writer, trapped ? WS_EXIT_TRAPPED : 0, trapped ? "trap" : "exit",
                      true);
        if (!ws_writer_close(module->writer, &err))
            spec_die(&err);
    }
    ws_layout_free(&module->layout);
    ws_module_free(module->decoded);
    ws_instrument_result_free(&module->result);
    free(module);
}
