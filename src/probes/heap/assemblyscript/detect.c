/* Recognises an AssemblyScript module, and the runtime's code in it. */
#include <string.h>

#include "probes/heap/assemblyscript/assemblyscript.h"
#include "wasm/names.h"

#define RUNTIME \
    "~lib/rt/tlsf/*|~lib/rt/itcms/*|~lib/rt/tcms/*|~lib/rt/stub/*|~lib/rt/common/BLOCK#*"

enum { MAX_VALIDATION_INSNS = 48, MAX_SETTER_INSNS = 12, LAST_LINK = 8 };

bool ws_as_has_shape(const ws_module *module, uint32_t func, size_t params, size_t results)
{
    static const ws_type words[] = {WS_I32, WS_I32, WS_I32, WS_I32};
    const ws_type_def *type = func == WS_NONE ? NULL : ws_func_type(module, func);
    return type && ws_types_equal(type->params, (ws_types){words, (uint32_t)params}) &&
           ws_types_equal(type->results, (ws_types){words, (uint32_t)results});
}

static uint32_t find_import(const ws_module *module, const char *name, size_t params,
                            size_t results)
{
    uint32_t func = ws_module_import(module, WS_FUNC, "rtrace", name);
    return ws_as_has_shape(module, func, params, results) ? func : WS_NONE;
}

uint32_t ws_as_func(const ws_survey *survey, const char *name, size_t params, size_t results)
{
    uint32_t func = ws_survey_find(survey, name);
    return ws_as_has_shape(survey->module, func, params, results) ? func : WS_NONE;
}

static bool is_rtrace(const ws_module *module, uint32_t func)
{
    uint32_t import = module->funcs.items[func].import;
    return import != WS_NONE && ws_str_is(module->imports.items[import].module, "rtrace");
}

/* The runtime's error messages name its files, in UTF-16, in every kind of build. */
static bool is_assemblyscript(const ws_survey *survey)
{
    static const char mark[] = "~\0l\0i\0b\0/\0r\0t\0/";
    const ws_module *module = survey->module;
    for (uint32_t func = 0; func < module->imported[WS_FUNC]; func++)
        if (is_rtrace(module, func))
            return true;
    /* A program that embeds the compiler has the mark too, but an allocator of another kind. */
    for (uint32_t func = 0; func < module->funcs.len; func++)
        if (ws_has_trait(survey, func, WS_TRAIT_SMALL_BINS) &&
            ws_has_trait(survey, func, WS_TRAIT_ROTATES))
            return false;
    WS_EACH (data, &module->datas)
        if (memmem(module->bytes.data + data->bytes.offset, data->bytes.size, mark,
                   sizeof mark - 1))
            return true;
    return ws_survey_find(survey, "~lib/rt/*") != WS_NONE;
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

bool ws_as_exempts(const ws_as_module *as, const ws_body *body, uint32_t traits, uint32_t position)
{
    const ws_insn *insn = &body->insns.items[position];
    if (!(traits & WS_TRAIT_RUNTIME))
        return false;
    if (traits & WS_TRAIT_TRANSPARENT)
        return true;
    return ws_insn_info(insn)->access == WS_ACCESS_READ ? may_read_header(insn)
                                                        : !program_stores(as, body, position);
}

static bool is_accessor(const ws_body *body)
{
    return body->insns.len == 3 && body->insns.items[0].op == WS_OP_LOCAL_GET;
}

/* checkUsedBlock: aborts unless the pointer is aligned, and the size word before it is in use. */
static bool validates_pointer(const ws_survey *survey, const ws_body *body)
{
    uint32_t count = (uint32_t)body->insns.len;
    return count <= MAX_VALIDATION_INSNS && ws_as_has_shape(body->module, body->func, 1, 1) &&
           survey->funcs[body->func].fatal_callees.len &&
           ws_constant_follows(body, 0, 4, 4, WS_OP_I32_SUB) &&
           ws_constant_follows(body, 0, count, 15, WS_OP_I32_AND) &&
           ws_constant_follows(body, 0, count, 1, WS_OP_I32_AND);
}

typedef struct job {
    const ws_as_module *as;
    ws_survey *survey;
    uint32_t onload;
    bool *is_getter; /* by function */
} job;

static bool mark_inlined(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    (void)worker, (void)err;
    const job *j = context;
    uint32_t *traits = &j->survey->funcs[body->func].traits;
    for (uint32_t at = 0; at < body->insns.len; at++) {
        const ws_insn *insn = &body->insns.items[at];
        if (insn->op == WS_OP_CALL && is_rtrace(body->module, insn->index) &&
            insn->index != j->onload &&
            (insn->index != j->as->onstore || announces(j->as, body, at, true)))
            *traits |= WS_TRAIT_RUNTIME;
    }
    j->is_getter[body->func] = is_accessor(body) && may_read_header(&body->insns.items[1]);
    if (validates_pointer(j->survey, body))
        *traits |= WS_TRAIT_RUNTIME | WS_TRAIT_CHECKS_POINTER;
    return true;
}

/* Without the optimiser, the runtime reads each field through a function of its own. */
static bool mark_unnamed(const ws_as_module *as, ws_survey *survey, ws_error *err)
{
    const ws_module *module = survey->module;
    job j = {as, survey, find_import(module, "onload", 4, 1),
             ws_alloc(module->funcs.len, sizeof(bool))};
    bool ok = ws_module_each_body(module, mark_inlined, &j, err);
    for (uint32_t func = 0; func < module->funcs.len; func++)
        WS_EACH (callee, &survey->funcs[func].callees)
            if (j.is_getter[*callee] && ws_has_trait(survey, func, WS_TRAIT_RUNTIME))
                survey->funcs[*callee].traits |= WS_TRAIT_RUNTIME;
    free(j.is_getter);
    return ok;
}

/* The compiler makes a getter and a setter for each field: one access, and perhaps a write barrier.
 * They have no source line, so a finding there belongs to the caller. */
bool ws_as_is_generated(const ws_body *body, uint32_t traits)
{
    const ws_insn *first = body->insns.items;
    return traits & WS_TRAIT_FIELD && body->insns.len <= MAX_SETTER_INSNS &&
           first->op == WS_OP_LOCAL_GET && first->index == 0;
}

static void mark_named(ws_survey *survey)
{
    ws_survey_tag(survey, RUNTIME "|~lib/rt/common/OBJECT#set:*", WS_TRAIT_RUNTIME);
    ws_survey_tag(survey, "*#get:*|*#set:*", WS_TRAIT_FIELD);
    for (uint32_t func = 0; func < survey->module->funcs.len; func++)
        if (ws_has_trait(survey, func, WS_TRAIT_RUNTIME))
            survey->funcs[func].traits =
                (survey->funcs[func].traits | WS_TRAIT_TRANSPARENT) & ~(uint32_t)WS_TRAIT_ACCESSES;
}

bool ws_as_detect(ws_as_module *as, ws_survey *survey, const ws_heap_options *options,
                  ws_error *err)
{
    const ws_module *module = survey->module;
    *as = (ws_as_module){.onstore = find_import(module, "onstore", 4, 1)};
    if (survey->wide || options->allocators.len || !is_assemblyscript(survey))
        return true;
    /* The optimiser, which inlines, also folds constant globals away. */
    as->whole = find_global(module, "~lib/memory/__heap_base") != WS_NONE;
    as->stub = ws_as_func(survey, "~lib/rt/stub/__alloc", 1, 1) != WS_NONE;
    bool tlsf = ws_as_func(survey, "~lib/rt/tlsf/allocateBlock", 2, 1) != WS_NONE;
    as->route = find_import(module, "onalloc", 1, 0) != WS_NONE ? WS_AS_RTRACE
                : as->whole && (tlsf || as->stub)               ? WS_AS_NAMES
                                                                : WS_AS_WALK;
    /* Address 0 is the program's to use, and the compiler checks its own shadow stack. */
    survey->null_end = survey->static_end = survey->stack_low = survey->stack_top = 0;
    survey->stack_pointer = find_global(module, "~lib/memory/__stack_pointer");
    mark_named(survey);
    if (as->route != WS_AS_RTRACE || as->whole)
        return true;
    return mark_unnamed(as, survey, err);
}
