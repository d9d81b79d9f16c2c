#include "recognize/libc.h"

#include "recognize/toolchain.h"

enum { SCAN_WINDOW = 24, MEMCPY_MOST = 1500, BULK_COPY_MOST = 16, MOST_MAIN_CANDIDATES = 8 };

static bool op_near(const ws_body *body, uint32_t at, uint32_t window, ws_op op)
{
    for (size_t i = at; i < (size_t)at + window && i < body->insns.len; i++)
        if (body->insns.items[i].op == op)
            return true;
    return false;
}

bool ws_shifts_words(const ws_recognition *r, const ws_body *body)
{
    const ws_func_facts *f = &r->facts.funcs[body->func];
    const ws_type_def *type = ws_func_type(body->module, body->func);
    return type->params.len == 3 && type->results.len <= 1 && f->callees.len <= 1 &&
           (!f->callees.len || !r->facts.funcs[f->callees.items[0]].uses_pointers) &&
           f->insns < MEMCPY_MOST && op_near(body, 0, f->insns, WS_OP_I32_SHR_U) &&
           op_near(body, 0, f->insns, WS_OP_I32_SHL) &&
           ws_constant_follows(body, 0, f->insns, -4, WS_OP_I32_AND) &&
           ws_constant_follows(body, 0, f->insns, 24, WS_OP_I32_AND);
}

/* libc finds the end of a string a word at a time, with the constant 0x80808080, or 16 bytes at a
 * time, from an address that it has rounded down. */
bool ws_scans_string(const ws_recognition *r, const ws_body *body, uint32_t at)
{
    const ws_insn *insn = &body->insns.items[at];
    if (ws_is(r, body->func, WS_PART_SCANS))
        return ws_insn_info(insn)->bytes >= 4;
    if (insn->op == WS_OP_I32_LOAD)
        return ws_constant_follows(body, at, SCAN_WINDOW, (int32_t)0x80808080, WS_OP_COUNT);
    if (insn->op == WS_OP_I64_LOAD && r->facts.wide) {
        for (size_t i = at; i < (size_t)at + SCAN_WINDOW && i < body->insns.len; i++)
            if (body->insns.items[i].op == WS_OP_I64_CONST &&
                body->insns.items[i].value == UINT64_C(0x8080808080808080))
                return true;
    }
    return insn->op == WS_OP_V128_LOAD && body->insns.len < 400 &&
           op_near(body, at, 2 * SCAN_WINDOW, WS_OP_I8X16_BITMASK) &&
           ws_constant_follows(body, 0, at, 15, WS_OP_I32_AND);
}

/* One block is 260 bytes: a link, 32 functions, and from offset 132 their arguments. */
bool ws_allocates_exit_handlers(const ws_body *body, const ws_insn *call)
{
    enum { BYTES = 260, ARGUMENTS = 132, WINDOW = 100 };
    uint32_t at = (uint32_t)(call - body->insns.items);
    if (at < 2 || call->pushes != 1 || ws_insn_outputs(body, call).items[0] != WS_I32 ||
        !ws_constant_follows(body, at - 2, 2, BYTES, WS_OP_COUNT))
        return false;
    for (size_t i = at; i < (size_t)at + WINDOW && i < body->insns.len; i++)
        if (body->insns.items[i].value == ARGUMENTS)
            return true;
    return false;
}

/* The subtraction shows this even in a leaf, which never stores the result. */
bool ws_lowers_stack(const ws_operands *v)
{
    const ws_insn *insn = &v->body->insns.items[v->position];
    bool subtracts = insn->op == WS_OP_I32_SUB || insn->op == WS_OP_I64_SUB;
    if (!subtracts && insn->op != WS_OP_I32_ADD)
        return false;
    ws_operand from = ws_operands_at(v, 0), by = ws_operands_at(v, 1);
    if (from.kind != WS_OPERAND_STACK || (int64_t)from.addend > 0)
        return false;
    /* Emscripten's stackAlloc rounds the difference, not the size. */
    if (by.kind == WS_OPERAND_OTHER)
        return subtracts && ws_constant_follows(v->body, v->position + 1, 1, -16, WS_OP_I32_AND);
    if (by.kind == WS_OPERAND_ROUNDED)
        return subtracts;
    int64_t lowered = subtracts ? (int64_t)by.addend : -(int64_t)by.addend;
    return by.kind == WS_OPERAND_CONSTANT && lowered > 0 && lowered % 16 == 0;
}

/* wasi-libc's __secs_to_zone is four stores, one through the null pointer that localtime gives it.
 * The fault is real, but harmless, and not the program's to mend. */
static bool is_zone_stub(const ws_facts *facts, uint32_t func)
{
    const ws_type_def *type = ws_func_type(facts->module, func);
    return facts->funcs[func].insns == 4 * 3 + 1 && !type->results.len &&
           ws_types_equal(type->params, WS_TYPES(WS_I64, WS_I32, WS_I32, WS_I32, WS_I32, WS_I32));
}

static void mark_string_functions(ws_recognition *r)
{
    const ws_facts *facts = &r->facts;
    ws_mark_named(facts,
                  "strlen|strchrnul|__strchrnul|memchr|memccpy|stpcpy|__stpcpy|stpncpy|__stpncpy|"
                  "strlcpy|memrchr|__memrchr|strspn|strcspn|compiler_builtins::mem::*",
                  r->parts, WS_PART_SCANS);
    ws_mark_named(facts, "memcpy|__memcpy", r->parts, WS_PART_COPIES | WS_PART_MEMCPY);
    ws_mark_named(facts, "memmove", r->parts, WS_PART_COPIES);
    ws_mark_named(facts, "memset|__memset", r->parts, WS_PART_FILLS);
    ws_mark_named(facts, "strcpy", r->parts, WS_PART_STRCPY);
    uint32_t memmove = ws_find_named(facts, "memmove");
    for (uint32_t func = 0; func < facts->module->funcs.len; func++) {
        ws_types params = ws_func_type(facts->module, func)->params;
        uint32_t *parts = &r->parts[func];
        if (params.len != 3 || params.items[0] != facts->address ||
            params.items[2] != facts->address ||
            (*parts & WS_PART_COPIES && params.items[1] != facts->address))
            *parts &= ~(uint32_t)(WS_PART_COPIES | WS_PART_FILLS | WS_PART_MEMCPY);
        /* A memcpy that is only a memory.copy may have been merged with memmove. */
        if (func == memmove || (memmove == WS_NONE && facts->funcs[func].copies &&
                                facts->funcs[func].insns <= BULK_COPY_MOST &&
                                !ws_module_custom(facts->module, ".debug_info")))
            *parts &= ~(uint32_t)WS_PART_MEMCPY;
        if (*parts & WS_PART_STRCPY && !ws_has_shape(facts, func, 2, 1))
            *parts &= ~(uint32_t)WS_PART_STRCPY;
        if (is_zone_stub(facts, func))
            *parts |= WS_PART_INTERNAL;
    }
}

/* Under a minified name, main shows itself only when it is called, by its arguments. */
static void find_mains(ws_recognition *r)
{
    static const char *const names[] = {"_start", "main", "__main_argc_argv", "__wasm_call_ctors"};
    const ws_module *module = r->facts.module;
    for (size_t i = 0; i < WS_COUNT_OF(names) && r->mains.len < WS_MAX_MAINS; i++) {
        uint32_t func = ws_module_export(module, WS_FUNC, names[i]);
        if (func != WS_NONE && (r->mains.len || i < WS_COUNT_OF(names) - 1))
            WS_PUSH(&r->mains, func);
    }
    if (r->facts.wide || !ws_is_minified(module))
        return;
    WS_EACH (export, &module->exports)
        if (export->kind == WS_FUNC && ws_has_shape(&r->facts, export->index, 2, 1) &&
            !ws_is(r, export->index, WS_PART_INTERNAL))
            WS_PUSH(&r->possible_mains, export->index);
    ws_set_tidy(&r->possible_mains);
    if (r->possible_mains.len > MOST_MAIN_CANDIDATES)
        r->possible_mains.len = 0;
}

void ws_recognize_libc(ws_recognition *r)
{
    mark_string_functions(r);
    find_mains(r);
}
