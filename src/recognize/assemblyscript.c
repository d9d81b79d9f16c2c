#include "recognize/assemblyscript.h"

#include "recognize/dlmalloc.h"
#include "recognize/toolchain.h"
#include "wasm/names.h"

#define RUNTIME \
    "~lib/rt/tlsf/*|~lib/rt/itcms/*|~lib/rt/tcms/*|~lib/rt/stub/*|~lib/rt/common/BLOCK#*"

enum { MAX_VALIDATION_INSNS = 48, MAX_SETTER_INSNS = 12, LAST_LINK = 8 };

static uint32_t if_shaped(const ws_facts *facts, uint32_t func, size_t params, size_t results)
{
    return func != WS_NONE && ws_has_shape(facts, func, params, results) ? func : WS_NONE;
}

static uint32_t find_import(const ws_facts *facts, const char *name, size_t params, size_t results)
{
    return if_shaped(facts, ws_module_import(facts->module, WS_FUNC, "rtrace", name), params,
                     results);
}

uint32_t ws_as_func(const ws_facts *facts, const char *name, size_t params, size_t results)
{
    return if_shaped(facts, ws_find_named(facts, name), params, results);
}

static bool is_rtrace(const ws_module *module, uint32_t func)
{
    uint32_t import = module->funcs.items[func].import;
    return import != WS_NONE && ws_str_is(module->imports.items[import].module, "rtrace");
}

/* The runtime's error messages name its files, in UTF-16, in every kind of build. */
static bool is_assemblyscript(const ws_facts *facts)
{
    static const char mark[] = "~\0l\0i\0b\0/\0r\0t\0/";
    const ws_module *module = facts->module;
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++)
        if (is_rtrace(module, func))
            return true;
    /* A program that embeds the compiler has the mark too, but an allocator of another kind. */
    return (ws_data_holds(module, mark, sizeof mark - 1) ||
            ws_find_named(facts, "~lib/rt/*") != WS_NONE) &&
           ws_dlmalloc_by_shape(facts) == WS_NONE;
}

static uint32_t find_global(const ws_module *module, const char *name)
{
    uint32_t found = WS_NONE;
    ws_str *names = ws_names_read(module, WS_NAMES_GLOBAL, module->globals.len, NULL);
    for (uint32_t i = 0; i < module->globals.len; i++)
        if (ws_str_is(names[i], name) && module->globals.items[i].type == WS_I32)
            found = i;
    free(names);
    return found;
}

static bool calls(const ws_insn *insn, uint32_t func)
{
    return insn->op == WS_OP_CALL && insn->index == func;
}

/* The last argument of `onstore` says whether the store is the runtime's. */
static bool announces(const ws_as_module *as, const ws_body *body, uint32_t at, bool runtime)
{
    const ws_insn *insn = &body->insns.items[at];
    return at && calls(insn, as->onstore) && insn[-1].op == WS_OP_I32_CONST &&
           (insn[-1].value != 0) == runtime;
}

static bool program_stores(const ws_as_module *as, const ws_body *body, uint32_t position)
{
    enum { MAX_DISTANCE = 64 };
    const ws_insn *store = &body->insns.items[position];
    if (!ws_insn_info(store)->access || store->pops != 2)
        return false;
    /* Its address is what the last instruction to reach that deep left there. */
    for (uint32_t back = 1; back <= WS_MIN(position, MAX_DISTANCE); back++) {
        const ws_insn *insn = store - back;
        if (insn->height - insn->pops <= store->height - 2)
            return announces(as, body, position - back, false);
    }
    return false;
}

/* All that the runtime reads outside live payloads is a size word or one of two links. */
static bool may_read_header(const ws_insn *insn)
{
    return insn->op == WS_OP_I32_LOAD && insn->value <= LAST_LINK;
}

bool ws_as_exempts(const ws_recognition *r, const ws_body *body, uint32_t position)
{
    const ws_insn *insn = &body->insns.items[position];
    if (!ws_is(r, body->func, WS_PART_RUNTIME))
        return false;
    if (ws_is(r, body->func, WS_PART_TRANSPARENT))
        return true;
    return ws_insn_info(insn)->access == WS_ACCESS_READ ? may_read_header(insn)
                                                        : !program_stores(&r->as, body, position);
}

static bool is_accessor(const ws_body *body)
{
    return body->insns.len == 3 && body->insns.items[0].op == WS_OP_LOCAL_GET;
}

/* checkUsedBlock: aborts unless the pointer is aligned, and the size word before it is in use. */
static bool validates_pointer(const ws_facts *facts, const ws_body *body)
{
    uint32_t count = (uint32_t)body->insns.len;
    return count <= MAX_VALIDATION_INSNS && ws_has_shape(facts, body->func, 1, 1) &&
           facts->funcs[body->func].returning.len < facts->funcs[body->func].callees.len &&
           ws_constant_follows(body, 0, 4, 4, WS_OP_I32_SUB) &&
           ws_constant_follows(body, 0, count, 15, WS_OP_I32_AND) &&
           ws_constant_follows(body, 0, count, 1, WS_OP_I32_AND);
}

typedef struct job {
    ws_recognition *r;
    uint32_t onload;
    bool *is_getter; /* by function */
} job;

static bool mark_inlined(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    (void)worker, (void)err;
    const job *j = context;
    uint32_t *parts = &j->r->parts[body->func];
    for (uint32_t at = 0; at < body->insns.len; at++) {
        const ws_insn *insn = &body->insns.items[at];
        if (insn->op == WS_OP_CALL && is_rtrace(body->module, insn->index) &&
            insn->index != j->onload &&
            (insn->index != j->r->as.onstore || announces(&j->r->as, body, at, true)))
            *parts |= WS_PART_RUNTIME;
    }
    j->is_getter[body->func] = is_accessor(body) && may_read_header(&body->insns.items[1]);
    if (validates_pointer(&j->r->facts, body))
        *parts |= WS_PART_RUNTIME | WS_PART_CHECKS_POINTER;
    return true;
}

/* Without the optimiser, the runtime reads each field through a function of its own. */
static bool mark_unnamed(ws_recognition *r, ws_error *err)
{
    const ws_module *module = r->facts.module;
    job j = {r, find_import(&r->facts, "onload", 4, 1), ws_alloc(module->funcs.len, sizeof(bool))};
    bool ok = ws_module_each_body(module, mark_inlined, &j, err);
    for (uint32_t func = 0; func < module->funcs.len; func++)
        WS_EACH (callee, &r->facts.funcs[func].callees)
            if (j.is_getter[*callee] && ws_is(r, func, WS_PART_RUNTIME))
                r->parts[*callee] |= WS_PART_RUNTIME;
    free(j.is_getter);
    return ok;
}

/* The compiler makes a getter and a setter for each field: one access, and perhaps a write barrier.
 * They have no source line, so a finding there belongs to the caller. */
bool ws_as_is_generated(const ws_recognition *r, const ws_body *body)
{
    const ws_insn *first = body->insns.items;
    return ws_is(r, body->func, WS_PART_FIELD) && body->insns.len <= MAX_SETTER_INSNS &&
           first->op == WS_OP_LOCAL_GET && first->index == 0;
}

bool ws_recognize_assemblyscript(ws_recognition *r, ws_error *err)
{
    ws_facts *facts = &r->facts;
    ws_as_module *as = &r->as;
    if (facts->wide || !is_assemblyscript(facts))
        return true;
    as->onstore = find_import(facts, "onstore", 4, 1);
    /* The optimiser, which inlines, also folds constant globals away. */
    as->whole = find_global(facts->module, "~lib/memory/__heap_base") != WS_NONE;
    as->stub = ws_as_func(facts, "~lib/rt/stub/__alloc", 1, 1) != WS_NONE;
    bool tlsf = ws_as_func(facts, "~lib/rt/tlsf/allocateBlock", 2, 1) != WS_NONE;
    as->route = find_import(facts, "onalloc", 1, 0) != WS_NONE ? WS_AS_RTRACE
                : as->whole && (tlsf || as->stub)              ? WS_AS_NAMES
                                                               : WS_AS_WALK;
    /* Address 0 is the program's to use, and the compiler checks its own shadow stack. */
    r->map = (ws_memory_map){0};
    facts->stack_pointer = find_global(facts->module, "~lib/memory/__stack_pointer");
    ws_mark_named(facts, RUNTIME "|~lib/rt/common/OBJECT#set:*", r->parts,
                  WS_PART_RUNTIME | WS_PART_TRANSPARENT);
    ws_mark_named(facts, "*#get:*|*#set:*", r->parts, WS_PART_FIELD);
    return as->route != WS_AS_RTRACE || as->whole || mark_unnamed(r, err);
}
