/* Source files and disassembly, as the client is shown them. */
#include <inttypes.h>

#include "base/file.h"
#include "debug/session.h"

enum { MAX_INSTRUCTIONS = 1 << 16 };

/* A place among the instructions of all functions, in the order of the file. */
typedef struct reader {
    const ws_module *module;
    ws_body body;
    int64_t position; /* outside the body only before the first function and after the last */
} reader;

void ws_put_reference(ws_json *json, const char *key, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, number);
    ws_json_text(json, key, text);
}

void ws_put_place(ws_session *s, ws_json *json, const char *key, ws_source_line at)
{
    if (!at.file)
        return;
    const char *path = ws_source_files_locate(s->files, s->loaded->index, at.file);
    ws_json_object(json, key);
    ws_json_text(json, "name", ws_path_base(at.file));
    ws_json_text(json, "path", path ? path : at.file);
    if (!path && ws_symbols_source_text(s->loaded->symbols, at.file).data)
        ws_json_u64(json, "sourceReference", ws_intern(&s->sources, ws_str_of(at.file)) + 1);
    ws_json_object_end(json);
    ws_json_u64(json, "line", WS_MAX(at.line, 1) - 1 + s->first_line);
    ws_json_u64(json, "column", WS_MAX(at.column, 1) - 1 + s->first_column);
}

const char *ws_source_name(ws_session *s, const json_t *source)
{
    uint64_t index = (uint64_t)ws_number_in(source, "sourceReference") - 1;
    return index < s->sources.strings.len ? s->sources.strings.items[index].data
                                          : ws_text_in(source, "path");
}

bool ws_request_source(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    const json_t *source = json_object_get(args, "source");
    const char *name =
        ws_source_name(s, ws_number_in(args, "sourceReference") || !source ? args : source);
    const ws_source_file *file = ws_source_files_get(s->files, s->loaded->index, name);
    if (file)
        ws_json_str(body, "content", file->text);
    return file || ws_fail(err, "%s was not found", name) ||
           ws_advise(err, "give its directory to --source-dir");
}

static bool is_inside(const reader *r)
{
    return r->position >= 0 && r->position < (int64_t)r->body.insns.len;
}

static bool move(reader *r, int64_t count, ws_error *err)
{
    r->position += count;
    while (r->position < 0 && r->body.func > r->module->imported[WS_FUNC]) {
        if (!ws_body_read(&r->body, r->module, r->body.func - 1, err))
            return false;
        r->position += (int64_t)r->body.insns.len;
    }
    while (r->position >= (int64_t)r->body.insns.len && r->body.func + 1 < r->module->funcs.len) {
        r->position -= (int64_t)r->body.insns.len;
        if (!ws_body_read(&r->body, r->module, r->body.func + 1, err))
            return false;
    }
    return true;
}

static void put_instruction(ws_session *s, const reader *r, ws_json *json)
{
    ws_json_object(json, NULL);
    if (is_inside(r)) {
        const ws_insn *insn = &r->body.insns.items[r->position];
        ws_buf text = {0};
        ws_insn_print(&text, insn, r->body.branches.items);
        if (ws_insn_info(insn)->imm == WS_IMM_FUNC)
            ws_buf_printf(&text, " <%s>", ws_symbols_name(s->loaded->symbols, insn->index));
        ws_put_reference(json, "address", insn->offset + s->loaded->file_offset);
        ws_json_text(json, "instruction", ws_buf_text(&text));
        ws_json_text(json, "symbol", ws_symbols_name(s->loaded->symbols, r->body.func));
        ws_source_line at = ws_symbols_line(s->loaded->symbols, insn->offset);
        if (at.line)
            ws_put_place(s, json, "location", at);
        ws_buf_free(&text);
    } else {
        /* The protocol wants as many as were asked for. */
        ws_json_text(json, "address", "-1");
        ws_json_text(json, "instruction", "");
        ws_json_text(json, "presentationHint", "invalid");
    }
    ws_json_object_end(json);
}

bool ws_request_disassemble(ws_session *s, const json_t *args, ws_json *body, ws_error *err)
{
    reader r = {s->loaded->module};
    uint64_t offset = 0;
    ws_str_to_u64(ws_str_of(ws_text_in(args, "memoryReference")), &offset);
    offset += (uint64_t)ws_number_in(args, "offset") - s->loaded->file_offset;
    uint32_t func = ws_module_func_at(r.module, (uint32_t)WS_MIN(offset, UINT32_MAX));
    if (func == WS_NONE)
        return ws_fail(err, "there is no code at that offset");
    bool ok = ws_body_read(&r.body, r.module, func, err);
    uint32_t position = ok ? ws_body_find(&r.body, (uint32_t)offset) : 0;
    r.position = position == WS_NONE ? 0 : position;
    ok = ok && move(&r, (int32_t)ws_number_in(args, "instructionOffset"), err);
    ws_json_array(body, "instructions");
    for (int64_t i = 0; ok && i < WS_MIN(ws_number_in(args, "instructionCount"), MAX_INSTRUCTIONS);
         i++) {
        put_instruction(s, &r, body);
        ok = move(&r, 1, err);
    }
    ws_json_array_end(body);
    ws_body_free(&r.body);
    return ok;
}
