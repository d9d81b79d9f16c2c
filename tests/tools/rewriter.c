/* Drives the rewriter with no tool on top, for tests/cli/rewriter.test.mjs.
 *
 *   rewriter print MODULE...     each instruction on a line
 *   rewriter stress IN OUT       adds one of everything, and wraps each load in a block
 *   rewriter map IN OFFSET...    the original offset of each one in what `stress` writes */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/output.h"
#include "wasm/disasm.h"
#include "wasm/emit.h"
#include "wasm/offset_map.h"

static ws_error err;

static void require(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

static ws_module *load(const char *path, ws_file *file)
{
    require(ws_file_open(file, path, &err));
    ws_module *module = ws_module_decode(file->bytes, &err);
    require(module != NULL);
    return module;
}

static void print(const char *path)
{
    ws_file file;
    ws_module *module = load(path, &file);
    ws_body body = {0};
    ws_buf text = {0};
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        require(ws_body_read(&body, module, func, &err));
        for (size_t i = 0; i + 1 < body.insns.len; i++) {
            ws_insn_print(&text, &body.insns.items[i], body.branches.items);
            ws_buf_put_u8(&text, '\n');
        }
    }
    printf("%s;;\n", ws_buf_text(&text));
    ws_buf_free(&text);
    ws_body_free(&body);
    ws_module_free(module);
    ws_file_close(&file);
}

static bool wrap_loads(void *memory, ws_emitter *e, const ws_body *body, size_t worker,
                       ws_error *error)
{
    (void)worker;
    (void)error;
    ws_emit_body_block(e);
    WS_EACH (insn, &body->insns) {
        if (insn->op == WS_OP_I32_LOAD) {
            uint32_t address = ws_emit_scratch(e, WS_I32, 0);
            ws_emit_tee(e, address);
            ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
            ws_emit_i32(e, 0);
            ws_emit_get(e, address);
            ws_emit_mem(e, WS_OP_I32_STORE, *(uint32_t *)memory, 0);
            ws_emit(e, WS_OP_END);
        }
        ws_emit_original(e, insn);
    }
    return true;
}

static void stress(const char *path, ws_buf *out, ws_buf *map)
{
    ws_file file;
    ws_module *module = load(path, &file);
    ws_rewriter *rw = ws_rewriter_new(module);
    uint32_t type = ws_add_type(rw, WS_NO_TYPES, WS_NO_TYPES);
    uint32_t added = ws_add_func(rw, type, "added");
    ws_emitter *e = ws_begin_func(rw, added);
    ws_emit_call(e, ws_import_func(rw, "extra", "func", type));
    ws_end_func(e);
    ws_add_export(rw, "added", WS_FUNC, added);
    ws_import_global(rw, "extra", "global", WS_I32, false);
    ws_add_global(rw, WS_I64, 7);
    uint32_t memory = ws_import_memory(rw, "extra", "memory", (ws_limits){.min = 1});
    require(ws_rewriter_bodies(rw, wrap_loads, &memory, &err) &&
            ws_rewriter_encode(rw, out, map, &err));
    ws_rewriter_free(rw);
    ws_module_free(module);
    ws_file_close(&file);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    if (strcmp(argv[1], "print") == 0) {
        for (int i = 2; i < argc; i++)
            print(argv[i]);
        return 0;
    }
    ws_buf out = {0}, map = {0};
    stress(argv[2], &out, &map);
    if (strcmp(argv[1], "stress") == 0)
        require(argc == 4 && ws_file_write(argv[3], ws_buf_bytes(&out), 0666, &err));
    for (int i = 3; strcmp(argv[1], "map") == 0 && i < argc; i++)
        printf("%u\n",
               ws_offset_map_lookup(ws_buf_bytes(&map), (uint32_t)strtoul(argv[i], NULL, 0)));
    ws_buf_free(&out);
    ws_buf_free(&map);
    return 0;
}
