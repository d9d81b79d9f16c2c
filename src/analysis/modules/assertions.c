#include "analysis/modules/assertions.h"

#include <string.h>

#include "analysis/modules/hints_data.h"
#include "base/map.h"

/* __assert_fail(expression, file, line, function) */
enum { ARGUMENTS = 4, EXPRESSION = 0, FILE_NAME = 1, LINE = 2, FUNCTION = 3 };
enum { SAMPLED_FUNCS = 64, LONGEST = 1024 };

typedef struct reader {
    const ws_module *module;
    ws_static_data data;
    ws_body body;
    ws_u32_vec constants; /* for each local: what it was last set to, or 0 if that is no constant */
    ws_interner names;
    ws_u32_vec owners; /* for each name: the one function that may have it, or WS_NONE */
} reader;

/* An optimiser keeps the frame's address with a `local.tee`, and clang -O0 never writes one. */
static bool read_unoptimised(reader *r, size_t func)
{
    ws_error ignored;
    if (!ws_body_read(&r->body, r->module, (uint32_t)func, &ignored))
        return false;
    bool has_frame = false;
    WS_EACH (insn, &r->body.insns) {
        if (insn->op == WS_OP_LOCAL_TEE)
            return false;
        has_frame |= insn->op == WS_OP_GLOBAL_SET;
    }
    return has_frame;
}

static bool has_unoptimised(reader *r)
{
    const ws_module *module = r->module;
    for (size_t func = module->imported[WS_FUNC]; func < module->funcs.len;
         func += module->funcs.len / SAMPLED_FUNCS + 1) {
        if (read_unoptimised(r, func))
            return true;
    }
    return false;
}

static uint32_t constant_of(const reader *r, const ws_insn *insn)
{
    return insn->op == WS_OP_I32_CONST   ? (uint32_t)insn->value
           : insn->op == WS_OP_LOCAL_GET ? r->constants.items[insn->index]
                                         : 0;
}

/* Empty unless a C string lies there. */
static ws_str string_of(const reader *r, const ws_insn *insn)
{
    uint64_t address = constant_of(r, insn);
    if (!r->data.bytes || address < r->data.begin || address >= r->data.end)
        return (ws_str){0};
    const char *text = (const char *)r->data.bytes + (address - r->data.begin);
    size_t length = strnlen(text, WS_MIN(r->data.end - address, (uint64_t)LONGEST));
    return (ws_str){text, length < LONGEST ? length : 0};
}

static ws_str name_passed(const reader *r, const ws_insn *call)
{
    static const char *const endings[] = {".c", ".h", ".cc", ".cpp", ".cxx", ".hpp"};
    const ws_insn *arguments = call - ARGUMENTS;
    ws_str file = string_of(r, &arguments[FILE_NAME]);
    bool is_source = false;
    for (size_t i = 0; i < WS_COUNT_OF(endings); i++)
        is_source |= ws_str_ends(file, endings[i]);
    return is_source && string_of(r, &arguments[EXPRESSION]).len && constant_of(r, &arguments[LINE])
               ? string_of(r, &arguments[FUNCTION])
               : (ws_str){0};
}

static void read_assertions(reader *r)
{
    const ws_body *body = &r->body;
    uint32_t last = WS_NONE;
    r->constants.len = 0;
    WS_RESIZE(&r->constants, body->locals.len);
    for (size_t i = 1; i + 1 < body->insns.len; i++) {
        const ws_insn *insn = &body->insns.items[i];
        if (insn->op == WS_OP_LOCAL_SET)
            r->constants.items[insn->index] = constant_of(r, insn - 1);
        if (insn->op != WS_OP_CALL || insn->pops != ARGUMENTS || i < ARGUMENTS ||
            insn[1].op != WS_OP_UNREACHABLE)
            continue;
        ws_str name = name_passed(r, insn);
        if (!name.len)
            continue;
        uint32_t number = ws_intern(&r->names, name);
        if (number == r->owners.len)
            WS_PUSH(&r->owners, body->func);
        /* Either shows a function that is always inlined. */
        if (r->owners.items[number] != body->func)
            r->owners.items[number] = WS_NONE;
        if (last != WS_NONE && last != number)
            r->owners.items[number] = r->owners.items[last] = WS_NONE;
        last = number;
    }
}

void ws_name_by_assertions(ws_symbols *symbols, const ws_module *module)
{
    reader r = {module};
    if (!ws_module_custom(module, "name") && has_unoptimised(&r)) {
        ws_static_data_load(&r.data, module, false);
        for (size_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
            if (read_unoptimised(&r, func))
                read_assertions(&r);
        }
    }
    for (size_t i = 0; i < r.owners.len; i++) {
        if (r.owners.items[i] != WS_NONE)
            ws_symbols_infer_name(symbols, r.owners.items[i], r.names.strings.items[i]);
    }
    ws_static_data_free(&r.data);
    ws_body_free(&r.body);
    WS_FREE(&r.constants);
    ws_interner_free(&r.names);
    WS_FREE(&r.owners);
}
