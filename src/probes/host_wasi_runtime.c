/* What the run-time of `--host wasi` needs around it: its texts, its way to the probe memory, and a
 * window of the guest's memory to run in. */
#include <assert.h>

#include "probes/host_wasi.h"
#include "probes/wasi_layer.h"

enum { WORDS_PER_FRAME = 64, FRAME_BYTES = WORDS_PER_FRAME * 8 };

const char *ws_host_wasi_path(const ws_probe *probe)
{
    const char *path = probe->request->record_to;
    return path ? path : "wasmscope.wscope";
}

static void make_text(const ws_probe *probe, ws_record_text which, ws_buf *out)
{
    const char *path = ws_host_wasi_path(probe);
    if (which == WS_TEXT_PRELUDE) {
        probe->request->write_prelude(probe->request->context, probe, out);
    } else if (which == WS_TEXT_OLD_PATH) {
        ws_buf_printf(out, "%s.old", path);
    } else if (which == WS_TEXT_EXIT || which == WS_TEXT_HALT) {
        ws_buf_printf(out, "{\"reason\":\"%s\",\"status\":   }",
                      which == WS_TEXT_EXIT ? "exit" : "halt");
    } else {
        bool create = which == WS_TEXT_NO_DIRECTORY;
        ws_buf_printf(out, "wasmscope: cannot %s ", create ? "create" : "write to");
        ws_buf_put_printable(out, ws_str_of(path));
        ws_buf_put_text(out, create ? ", so this run is not recorded; give the module a directory "
                                      "that it may write to, as with `wasmtime run --dir .` or "
                                      "`wasmer run --volume $PWD`\n"
                                    : ", so the recording ends here\n");
    }
}

/* text(which, to, offset, most). Returns the size of the prelude. */
static uint32_t write_text(const ws_host_wasi *host, ws_emitter *e)
{
    enum { WHICH, TO, OFFSET, MOST };
    uint32_t size = ws_emit_local(e, WS_I32), prelude_size = 0;
    for (uint32_t which = 0; which < WS_TEXT_COUNT; which++) {
        ws_buf text = {0};
        make_text(host->probe, which, &text);
        ws_emit_get(e, WHICH);
        ws_emit_op_i32(e, WS_OP_I32_EQ, which);
        ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
        ws_emit_get(e, TO);
        ws_emit_get(e, OFFSET);
        ws_emit_i32(e, (uint32_t)text.len);
        ws_emit_get(e, OFFSET);
        ws_emit(e, WS_OP_I32_SUB);
        ws_emit_set(e, size);
        ws_emit_pick(e, size, MOST, WS_OP_I32_LT_U);
        ws_emit_tee(e, size);
        ws_emit_index2(e, WS_OP_MEMORY_INIT,
                       ws_add_data(host->probe->rw, WS_NONE, 0, ws_buf_bytes(&text)), host->memory);
        ws_emit(e, WS_OP_END);
        prelude_size += which == WS_TEXT_PRELUDE ? (uint32_t)text.len : 0;
        ws_buf_free(&text);
    }
    ws_emit_get(e, size);
    return prelude_size;
}

static void write_identity(const ws_host_wasi *host, ws_emitter *e)
{
    uint32_t global = ws_add_global(host->probe->rw, WS_I32, 0);
    ws_emit_index(e, WS_OP_GLOBAL_GET, global);
    ws_emit_get(e, 0);
    ws_emit(e, WS_OP_I32_ADD);
    ws_emit_index(e, WS_OP_GLOBAL_SET, global);
    ws_emit_index(e, WS_OP_GLOBAL_GET, global);
}

/* (to, from, size) */
static void write_copy(const ws_host_wasi *host, ws_emitter *e, uint32_t to, uint32_t from)
{
    if (host->probe->memory == WS_NONE)
        return;
    ws_emit_first_locals(e, 3);
    ws_emit_index2(e, WS_OP_MEMORY_COPY, to, from);
}

static void emit_call_runtime(const ws_host_wasi *host, ws_emitter *e)
{
    uint32_t state = ws_add_global(host->probe->rw, WS_I32, 0);
    ws_emit_index(e, WS_OP_GLOBAL_GET, state);
    ws_emit_get(e, 0);
    ws_emit_get(e, 1);
    ws_emit_call(e, ws_linked_func(&host->runtime, "record"));
    ws_emit_index(e, WS_OP_GLOBAL_SET, state);
}

static void emit_copy_window(ws_emitter *e, uint32_t end, uint32_t to, uint32_t from)
{
    ws_emit_i32(e, WS_PROBE_HOST_RUNTIME);
    ws_emit_i32(e, WS_PROBE_HOST_RUNTIME);
    ws_emit_i32(e, end - WS_PROBE_HOST_RUNTIME);
    ws_emit_index2(e, WS_OP_MEMORY_COPY, to, from);
}

/* With no second memory, the window is kept in locals: keep(action, argument, address) holds a few
 * words of it, and calls itself for the rest. */
static uint32_t add_keeper(const ws_host_wasi *host, uint32_t end)
{
    enum { ADDRESS = 2 };
    ws_rewriter *rw = host->probe->rw;
    uint32_t keep = ws_add_func(rw, ws_add_type(rw, WS_TYPES(WS_I32, WS_I32, WS_I32), WS_NO_TYPES),
                                WS_HOST_MODULE ".keep");
    ws_emitter *e = ws_begin_func(rw, keep);
    uint32_t words[WORDS_PER_FRAME];
    for (size_t i = 0; i < WORDS_PER_FRAME; i++) {
        words[i] = ws_emit_local(e, WS_I64);
        ws_emit_get(e, ADDRESS);
        ws_emit_mem(e, WS_OP_I64_LOAD, host->memory, i * 8);
        ws_emit_set(e, words[i]);
    }
    ws_emit_get(e, ADDRESS);
    ws_emit_op_i32(e, WS_OP_I32_LT_U, end - FRAME_BYTES);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    for (uint32_t param = 0; param <= ADDRESS; param++)
        ws_emit_get(e, param);
    ws_emit_op_i32(e, WS_OP_I32_ADD, FRAME_BYTES);
    ws_emit_call(e, keep);
    ws_emit(e, WS_OP_ELSE);
    emit_call_runtime(host, e);
    ws_emit(e, WS_OP_END);
    for (size_t i = 0; i < WORDS_PER_FRAME; i++) {
        ws_emit_get(e, ADDRESS);
        ws_emit_get(e, words[i]);
        ws_emit_mem(e, WS_OP_I64_STORE, host->memory, i * 8);
    }
    ws_end_func(e);
    return keep;
}

static void write_borrow(const ws_host_wasi *host, ws_emitter *e)
{
    uint32_t end = ws_linked_address(&host->runtime, "__heap_base");
    assert(end <= WS_RECORD_HASHES);
    if (host->probe->memory == WS_NONE) {
        ws_emit_get(e, 0);
        ws_emit_get(e, 1);
        ws_emit_i32(e, WS_PROBE_HOST_RUNTIME);
        ws_emit_call(e, add_keeper(host, end));
        return;
    }
    emit_copy_window(e, end, host->probe->memory, host->memory);
    emit_call_runtime(host, e);
    emit_copy_window(e, end, host->memory, host->probe->memory);
}

void ws_host_wasi_serve_runtime(const ws_host_wasi *host)
{
    const ws_probe *probe = host->probe;
    ws_emitter *bodies[WS_HOST_RECORD + 1];
    for (size_t i = 0; i < WS_COUNT_OF(bodies); i++)
        bodies[i] = ws_begin_func(probe->rw, host->funcs[i]);
    ws_emit_i32(bodies[WS_HOST_PRELUDE_SIZE], write_text(host, bodies[WS_HOST_TEXT]));
    ws_emit_i32(bodies[WS_HOST_APPENDS], probe->request->appends);
    write_identity(host, bodies[WS_HOST_IDENTITY]);
    ws_emit_i64(bodies[WS_HOST_MODULE_ID], probe->layout.module);
    ws_emit_i32(bodies[WS_HOST_DIRECTORY], ws_place_directory(host->probe));
    if (probe->dump != WS_NONE)
        ws_emit_call(bodies[WS_HOST_DUMP], probe->dump);
    write_copy(host, bodies[WS_HOST_PROBE_READ], host->memory, probe->memory);
    write_copy(host, bodies[WS_HOST_PROBE_WRITE], probe->memory, host->memory);
    write_borrow(host, bodies[WS_HOST_RECORD]);
    for (size_t i = 0; i < WS_COUNT_OF(bodies); i++)
        ws_end_func(bodies[i]);
}
