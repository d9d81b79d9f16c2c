/* DWARF names code by its offset in the code section. So the original bodies stay first there, byte
 * for byte, and only the numbers of the functions that they name are patched. */
#include "repeat/standalone.h"

#include "repeat/player.h"

enum { LEB_BITS = 7, LEB_MORE = 0x80 };

static size_t leb_size(uint64_t value)
{
    size_t size = 1;
    while (value >>= LEB_BITS)
        size++;
    return size;
}

static void put_padded(ws_buf *out, uint64_t value, size_t size)
{
    for (; size; size--, value >>= LEB_BITS)
        ws_buf_put_u8(out, (uint8_t)(value % LEB_MORE | (size > 1 ? LEB_MORE : 0)));
}

/* `*excess` is how far the output is ahead of the original. A linker pads its numbers, and the
 * first such padding takes that back. False if a number does not fit. */
static bool patch_body(const ws_module *module, const ws_body *body, ws_span span, ws_buf *out,
                       size_t *excess)
{
    uint32_t imports = module->imported[WS_FUNC], own = (uint32_t)module->funcs.len - imports;
    size_t copied = span.offset;
    WS_EACH (insn, &body->insns) {
        if (ws_insn_info(insn)->imm != WS_IMM_FUNC)
            continue;
        uint32_t func = insn->index < imports ? own + insn->index : insn->index - imports;
        size_t room = insn->size - 1;
        if (leb_size(func) > room)
            return false;
        size_t taken = WS_MIN(*excess, room - leb_size(func));
        *excess -= taken;
        ws_buf_put(out, module->bytes.data + copied, insn->offset + 1 - copied);
        put_padded(out, func, room - taken);
        copied = insn->offset + insn->size;
    }
    ws_buf_put(out, module->bytes.data + copied, span.offset + span.size - copied);
    return true;
}

static uint32_t end_of(ws_span span)
{
    return span.offset + span.size;
}

/* The code section of `made`, with the original's bodies where they were. */
static bool keep_offsets(const ws_module *module, const ws_module *made, ws_buf *code)
{
    ws_span section = ws_module_section(module, WS_SECTION_CODE)->payload;
    ws_cursor c = ws_module_cursor(module, section);
    size_t own = ws_cursor_uleb32(&c), size = WS_MAX(c.pos, leb_size(made->funcs.len));
    size_t excess = size - c.pos, previous = section.offset + c.pos;
    put_padded(code, made->funcs.len, size);
    ws_body body = {0};
    ws_buf patched = {0};
    ws_error ignored;
    bool ok = own > 0;
    for (uint32_t func = module->imported[WS_FUNC]; ok && func < module->funcs.len; func++) {
        ws_span span = module->funcs.items[func].body;
        patched.len = 0;
        ok = ws_body_read(&body, module, func, &ignored) &&
             patch_body(module, &body, span, &patched, &excess);
        put_padded(code, patched.len, span.offset - previous);
        ws_buf_put(code, patched.data, patched.len);
        previous = end_of(span);
    }
    for (size_t func = own; func < made->funcs.len; func++) {
        ws_bytes added = ws_module_span(made, made->funcs.items[func].body);
        ws_buf_put_sized(code, added.data, added.len);
    }
    ws_body_free(&body);
    ws_buf_free(&patched);
    return ok && !excess;
}

static void put_custom(ws_buf *out, const ws_module *module, const ws_section *section)
{
    char *name = ws_format("%.*s", WS_STR_ARGS(section->name));
    ws_append_custom(out, name, ws_module_span(module, section->payload));
    free(name);
}

static void assemble(const ws_module *module, const ws_module *made, ws_standalone *out)
{
    ws_buf code = {0};
    bool has_dwarf =
        ws_module_custom(module, ".debug_info") || ws_module_custom(module, ".debug_line");
    bool keeps = has_dwarf && ws_module_section(module, WS_SECTION_CODE) &&
                 keep_offsets(module, made, &code);
    out->lost_dwarf = has_dwarf && !keeps;
    ws_buf_put(&out->module, WS_STANDALONE_MAGIC, sizeof WS_STANDALONE_MAGIC - 1);
    WS_EACH (section, &made->sections) {
        ws_bytes payload = keeps && section->id == WS_SECTION_CODE
                               ? ws_buf_bytes(&code)
                               : ws_module_span(made, section->payload);
        if (section->id != WS_SECTION_CUSTOM) {
            ws_buf_put_u8(&out->module, (uint8_t)section->id);
            ws_buf_put_sized(&out->module, payload.data, payload.len);
        } else if (!ws_str_starts(section->name, "dylink") &&
                   !(keeps && ws_str_starts(section->name, "metadata.code."))) {
            put_custom(&out->module, made, section);
        }
    }
    WS_EACH (section, &module->sections) {
        if (keeps && ws_str_starts(section->name, ".debug_"))
            put_custom(&out->module, module, section);
    }
    ws_buf_free(&code);
}

bool ws_make_standalone(const ws_module *module, const ws_script *script, ws_standalone *out,
                        ws_error *err)
{
    *out = (ws_standalone){0};
    ws_player player = {ws_rewriter_new(module), module, script, .exit = WS_NONE};
    ws_buf bytes = {0};
    ws_player_begin(&player);
    bool ok = ws_rewriter_bodies(player.rw, NULL, NULL, err);
    if (ok)
        ws_player_finish(&player);
    ws_module *made = ok && ws_rewriter_encode(player.rw, &bytes, NULL, err)
                          ? ws_module_decode(ws_buf_bytes(&bytes), err)
                          : NULL;
    ok = made != NULL;
    if (ok)
        assemble(module, made, out);
    ws_module_free(made);
    ws_buf_free(&bytes);
    ws_rewriter_free(player.rw);
    return ok;
}
