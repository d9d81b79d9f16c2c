#include "analysis/heap/class_names.h"

#include <string.h>

#include "format/heap.h"
#include "wasm/body.h"

typedef struct reader {
    ws_class_names *names;
    ws_analysis *analysis;
    const ws_loaded_module *loaded;
    ws_body body;
} reader;

/* Drops the path before each identifier, and undoes the compiler's escapes. */
static const char *shorten(ws_arena *arena, ws_str name)
{
    ws_buf out = {0};
    size_t word = 0;
    for (size_t i = 0; i < name.len; i++) {
        uint64_t code = (uint8_t)name.data[i];
        if (code == '%' && i + 2 < name.len &&
            ws_str_to_u64((ws_str){(char[]){'0', 'x', name.data[i + 1], name.data[i + 2]}, 4},
                          &code))
            i += 2;
        ws_buf_put_u8(&out, (uint8_t)code);
        if (code == '/')
            out.len = word;
        else if (strchr("<>,()|", (int)code))
            word = out.len;
    }
    const char *text = ws_arena_str(arena, ws_str_of(ws_buf_text(&out)));
    ws_buf_free(&out);
    return text;
}

static void add(ws_class_names *names, uint32_t module, uint32_t id, const char *name)
{
    if (ws_map_number(&names->ids, ws_pair(module, id), names->names.len) == names->names.len)
        WS_PUSH(&names->names, name);
}

static ws_str name_of(const reader *r, uint32_t func)
{
    return ws_str_of(ws_symbols_raw_name(r->loaded->symbols, func));
}

/* Names a class after one of its functions, if that has the suffix. */
static void add_from(reader *r, uint32_t id, uint32_t func, const char *suffix)
{
    ws_str name = name_of(r, func);
    if (ws_str_ends(name, suffix))
        add(r->names, r->loaded->index, id,
            shorten(&r->analysis->arena, (ws_str){name.data, name.len - strlen(suffix)}));
}

/* It switches on the id, and passes its two parameters to CLASS~visit. The optimiser removes the
 * second, and after that a callee may be that of a base class or of a twin. */
static void read_visitor(reader *r)
{
    const ws_insn *insns = r->body.insns.items;
    if (ws_func_type(r->body.module, r->body.func)->params.len != 2)
        return;
    WS_EACH (insn, &r->body.insns)
        for (uint32_t id = 0; insn->op == WS_OP_BR_TABLE && id + 1 < insn->index; id++) {
            uint32_t opener = r->body.branches.items[insn->list + id].target;
            size_t call = opener == WS_NONE ? SIZE_MAX : (size_t)insns[opener].target + 3;
            if (call < r->body.insns.len && insns[call].op == WS_OP_CALL)
                add_from(r, id, insns[call].index, "~visit");
        }
}

/* It begins by allocating its own class, unless a subclass has done so. */
static void read_constructor(reader *r)
{
    for (size_t at = 1; at < r->body.insns.len; at++) {
        const ws_insn *insn = &r->body.insns.items[at];
        if (insn->op != WS_OP_CALL || !ws_str_ends(name_of(r, insn->index), "/__new"))
            continue;
        if (insn[-1].op == WS_OP_I32_CONST)
            add_from(r, (uint32_t)insn[-1].value, r->body.func, "#constructor");
        return;
    }
}

static void read_each(reader *r, const char *suffix, void (*read)(reader *r))
{
    const ws_module *module = r->loaded->module;
    ws_error ignored;
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++)
        if (ws_str_ends(name_of(r, func), suffix) && ws_body_read(&r->body, module, func, &ignored))
            read(r);
}

static void read_module(ws_class_names *names, ws_analysis *analysis, uint32_t module)
{
    static const char *const fixed[] = {"Object", "ArrayBuffer", "String"};
    for (uint32_t id = 0; id < WS_COUNT_OF(fixed); id++)
        add(names, module, id, fixed[id]);
    add(names, module, WS_UNMANAGED, "unmanaged");
    reader r = {names, analysis, ws_modules_get(analysis->modules, module)};
    if (!r.loaded)
        return;
    read_each(&r, "~lib/rt/__visit_members", read_visitor);
    read_each(&r, "#constructor", read_constructor);
    ws_body_free(&r.body);
}

const char *ws_class_name(ws_class_names *names, ws_analysis *analysis, uint32_t module,
                          uint32_t id)
{
    bool added;
    ws_map_at(&names->modules, module, &added);
    if (added)
        read_module(names, analysis, module);
    if (!ws_map_find(&names->ids, ws_pair(module, id)))
        add(names, module, id, ws_arena_format(&analysis->arena, "class %u", id));
    return names->names.items[*ws_map_find(&names->ids, ws_pair(module, id))];
}

void ws_class_names_free(ws_class_names *names)
{
    ws_map_free(&names->modules);
    ws_map_free(&names->ids);
    WS_FREE(&names->names);
}
