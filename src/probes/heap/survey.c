#include "probes/heap/survey.h"

#include <string.h>

#include "os/parallel.h"
#include "wasm/names.h"

enum { USUAL_DATA_START = 1024, NULL_PAGE = 4096, WASI_ENOMEM = 48 };
enum { CHUNK_OF_BLOCK = -8, MOST_SLACK = 39, ADDER_MOST_BYTES = 12 };

typedef struct worker_state {
    ws_operands values;
    uint32_t static_end, passive_start;
    bool lowers_stack, statics_above;
} worker_state;

typedef struct job {
    ws_survey *survey;
    uint32_t first_stack_pointer;
    worker_state workers[WS_MAX_WORKERS];
} job;

static bool is_constant(const ws_insn *insn, int32_t constant)
{
    return insn->op == WS_OP_I32_CONST && (uint32_t)insn->value == (uint32_t)constant;
}

bool ws_constant_follows(const ws_body *body, uint32_t at, uint32_t window, int32_t constant,
                         ws_op op)
{
    for (size_t i = at; i < (size_t)at + window && i + 1 < body->insns.len; i++)
        if (is_constant(&body->insns.items[i], constant) &&
            (op == WS_OP_COUNT || body->insns.items[i + 1].op == op))
            return true;
    return false;
}

/* `local < bound`, in any of the ways that compilers write it. */
static bool compares_below(const ws_body *body, uint32_t at, int32_t bound)
{
    const ws_insn *insn = &body->insns.items[at];
    if (insn->op != WS_OP_LOCAL_GET || (size_t)at + 2 >= body->insns.len)
        return false;
    unsigned op = insn[2].op;
    return (is_constant(insn + 1, bound) && (op == WS_OP_I32_LT_U || op == WS_OP_I32_GE_U)) ||
           (is_constant(insn + 1, bound - 1) && (op == WS_OP_I32_LE_U || op == WS_OP_I32_GT_U));
}

/* `local + 4`, then `align_up(16, 8)`: older Rust leaves even that call in its dlmalloc. */
static bool pads_by_call(const ws_body *body, uint32_t at)
{
    const ws_insn *insn = &body->insns.items[at];
    return insn->op == WS_OP_LOCAL_GET && (size_t)at + 5 < body->insns.len &&
           is_constant(insn + 1, 4) && insn[2].op == WS_OP_I32_ADD && is_constant(insn + 3, 16) &&
           is_constant(insn + 4, 8) && insn[5].op == WS_OP_CALL;
}

bool ws_rounds_request(const ws_body *body, uint32_t at)
{
    return compares_below(body, at, 11) || pads_by_call(body, at);
}

uint32_t ws_fixed_address(const ws_operands *v)
{
    const ws_insn *insn = &v->body->insns.items[v->position];
    ws_operand base = ws_operands_at(v, 0);
    bool fixed = base.kind == WS_OPERAND_CONSTANT || base.kind == WS_OPERAND_RELOCATED;
    return fixed && base.addend + insn->value < INT32_MAX ? (uint32_t)(base.addend + insn->value)
                                                          : WS_NONE;
}

bool ws_accesses_header(const ws_operands *v)
{
    return ws_operands_at(v, 0).addend + v->body->insns.items[v->position].value == (uint64_t)-4;
}

static void note_access(job *j, worker_state *w, ws_func_survey *f, const ws_insn *insn)
{
    const ws_operands *v = &w->values;
    ws_operand base = ws_operands_at(v, 0);
    if (ws_accesses_header(v) && insn->op == WS_OP_I32_LOAD) {
        if (base.id == 1 && !(f->traits & WS_TRAIT_ACCESSES))
            f->traits |= WS_TRAIT_HEADER_FIRST;
        if (ws_constant_follows(v->body, v->position, 14, -8, WS_OP_I32_AND) &&
            ws_constant_follows(v->body, v->position, 14, 3, WS_OP_I32_AND))
            f->traits |= WS_TRAIT_VALIDATES |
                         (ws_constant_follows(v->body, v->position, 64, MOST_SLACK, WS_OP_I32_ADD)
                              ? WS_TRAIT_CHECKS_SIZE
                              : 0u);
    }
    if (insn->op == WS_OP_I32_STORE && is_constant(insn - 1, WASI_ENOMEM))
        f->traits |= WS_TRAIT_SETS_ENOMEM;
    uint32_t address = ws_fixed_address(v);
    if (address == WS_NONE) {
        f->traits |= WS_TRAIT_ACCESSES;
        return;
    }
    if (address < NULL_PAGE)
        f->traits |= WS_TRAIT_NEEDS_STACK;
    if (base.kind == WS_OPERAND_CONSTANT && address < j->first_stack_pointer)
        w->static_end = WS_MAX(w->static_end, address + ws_insn_info(insn)->bytes);
    else if (base.kind == WS_OPERAND_CONSTANT)
        w->statics_above = true;
    if (insn->op == WS_OP_I32_STORE && ws_operands_at(v, 1).kind != WS_OPERAND_CONSTANT)
        WS_PUSH(&f->stores, address);
}

static void note_local(ws_func_survey *f, ws_operands *v)
{
    const ws_body *body = v->body;
    uint32_t at = v->position, local = body->insns.items[at].index;
    if ((size_t)at + 1 >= body->insns.len || body->insns.items[at + 1].op != WS_OP_I32_CONST)
        return;
    size_t params = ws_func_type(body->module, body->func)->params.len;
    ws_operand value = ws_operands_read(v, local);
    if (value.id - 1 < params && !value.addend)
        local = value.id - 1; /* a copy of that parameter */
    if (local >= params)
        return;
    if (f->size_param == WS_NONE && ws_rounds_request(body, at))
        f->size_param = local;
    if (f->align_param == WS_NONE && compares_below(body, at, 9))
        f->align_param = local;
    /* For blocks aligned to 8 and to 16. */
    if (compares_below(body, at, 245) || compares_below(body, at, 237))
        f->traits |= WS_TRAIT_SMALL_BINS;
}

static void note_insn(job *j, worker_state *w, ws_func_survey *f, const ws_insn *insn)
{
    ws_operands *v = &w->values;
    switch (insn->op) {
    case WS_OP_RETURN_CALL:
        WS_PUSH(&f->tail_callees, insn->index);
        WS_PUSH(&f->callees, insn->index);
        break;
    case WS_OP_CALL:
        if (insn[1].op == WS_OP_UNREACHABLE)
            WS_PUSH(&f->fatal_callees, insn->index);
        if (v->adders[insn->index] == CHUNK_OF_BLOCK && ws_operands_at(v, 0).id == 1 &&
            !ws_operands_at(v, 0).addend)
            f->traits |= WS_TRAIT_HEADER_FIRST;
        WS_PUSH(&f->callees, insn->index);
        break;
    case WS_OP_LOCAL_GET:
        note_local(f, v);
        break;
    case WS_OP_GLOBAL_GET:
        if (insn->index == v->stack_pointer)
            f->traits |= WS_TRAIT_HAS_FRAME;
        break;
    case WS_OP_I32_SUB:
    case WS_OP_I64_SUB:
        w->lowers_stack |= ws_operands_at(v, 0).kind == WS_OPERAND_STACK &&
                           ws_operands_at(v, 1).kind == WS_OPERAND_CONSTANT &&
                           ws_operands_at(v, 1).addend % 16 == 0;
        break;
    case WS_OP_I32_ROTL:
        f->traits |= WS_TRAIT_ROTATES;
        break;
    case WS_OP_MEMORY_GROW:
        f->traits |= WS_TRAIT_GROWS;
        break;
    case WS_OP_MEMORY_INIT:
        if (ws_operands_at(v, 0).kind == WS_OPERAND_CONSTANT)
            w->passive_start = WS_MIN(w->passive_start, (uint32_t)ws_operands_at(v, 0).addend);
        f->traits |= WS_TRAIT_ACCESSES;
        break;
    case WS_OP_MEMORY_COPY:
    case WS_OP_MEMORY_FILL:
        f->traits |= WS_TRAIT_ACCESSES;
        break;
    default:
        if (ws_insn_info(insn)->access)
            note_access(j, w, f, insn);
        else if (ws_op_has(insn->op, WS_FLAG_CALLS))
            f->traits |= WS_TRAIT_CALLS_INDIRECT;
    }
}

static int compare_u32(const void *a, const void *b)
{
    return WS_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool survey_body(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    (void)err;
    job *j = context;
    worker_state *w = &j->workers[worker];
    ws_func_survey *f = &j->survey->funcs[body->func];
    *f = (ws_func_survey){
        .insns = (uint32_t)body->insns.len, .size_param = WS_NONE, .align_param = WS_NONE};
    ws_operands_start(&w->values, body, j->survey->stack_pointer, j->survey->adders);
    WS_EACH (insn, &body->insns) {
        if (!insn->dead)
            note_insn(j, w, f, insn);
        ws_operands_step(&w->values);
    }
    WS_SORT(&f->stores, compare_u32);
    WS_SORT(&f->fatal_callees, compare_u32);
    WS_SORT(&f->callees, compare_u32);
    size_t kept = 0;
    WS_EACH (callee, &f->callees)
        if (!kept || f->callees.items[kept - 1] != *callee)
            f->callees.items[kept++] = *callee;
    f->callees.len = kept;
    return true;
}

/* Built for size, dlmalloc has a function to get from a block to its chunk, and one to get back. */
static void find_adders(ws_survey *survey)
{
    const ws_module *module = survey->module;
    ws_body body = {0};
    ws_error ignored; /* the walk of all bodies meets it again */
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        if (module->funcs.items[func].body.size > ADDER_MOST_BYTES ||
            !ws_types_equal(ws_func_type(module, func)->params, WS_TYPES(WS_I32)) ||
            !ws_body_read(&body, module, func, &ignored) || body.insns.len != 4)
            continue;
        const ws_insn *insn = body.insns.items;
        bool adds = insn[2].op == WS_OP_I32_ADD;
        if (insn->op == WS_OP_LOCAL_GET && insn->index == 0 &&
            (adds || insn[2].op == WS_OP_I32_SUB) &&
            (is_constant(insn + 1, 8) || is_constant(insn + 1, -8)))
            survey->adders[func] = adds == is_constant(insn + 1, 8) ? 8 : -8;
    }
    ws_body_free(&body);
}

/* Sets `*certain` if it goes by that name. Otherwise the linker's habit is only a candidate. */
static uint32_t find_stack_pointer(const ws_survey *survey, bool *certain)
{
    const ws_module *module = survey->module;
    uint32_t found = ws_module_import(module, WS_GLOBAL, "env", "__stack_pointer");
    ws_str *names = ws_names_read(module, WS_NAMES_GLOBAL, module->globals.len, NULL);
    for (uint32_t i = 0; i < module->globals.len && found == WS_NONE; i++)
        if (ws_str_is(names[i], "__stack_pointer"))
            found = i;
    free(names);
    *certain = found != WS_NONE;
    if (found == WS_NONE && module->imported[WS_GLOBAL] < module->globals.len)
        found = module->imported[WS_GLOBAL];
    return found != WS_NONE && module->globals.items[found].is_mutable &&
                   module->globals.items[found].type == survey->address
               ? found
               : WS_NONE;
}

static uint32_t constant_of(const ws_module *module, ws_span init)
{
    uint64_t value;
    uint32_t global;
    bool known = init.size && ws_module_eval(module, init, &value, &global) && global == WS_NONE;
    return known && value < UINT32_MAX ? (uint32_t)value : WS_NONE;
}

/* The stack lies below the data, from 0, or above the statics. Nothing records where those that
 * start as zero end, so the stack's end is taken to be the last one that the code names. */
static void map_memory(ws_survey *survey, uint32_t top, uint32_t data_start, uint32_t static_end,
                       bool statics_above)
{
    uint32_t data_end = 0;
    bool data_above = false;
    WS_EACH (data, &survey->module->datas) {
        uint32_t at = data->mode == WS_ACTIVE && data->memory == 0
                          ? constant_of(survey->module, data->offset)
                          : WS_NONE;
        data_start = WS_MIN(data_start, at);
        if (at < top)
            data_end = WS_MAX(data_end, (uint32_t)WS_MIN((uint64_t)at + data->bytes.size, top));
        else
            data_above |= at != WS_NONE;
    }
    /* Data on both sides is a snapshot of a run, as Wizer makes, which includes the stack. */
    if (!data_above)
        static_end = WS_MAX(static_end, data_end);
    /* With no data at all, only the linker's usual sum for the stack's top tells the layout. */
    bool stack_first = data_start == WS_NONE ? top % NULL_PAGE == 0
                                             : data_start >= top || (data_above && statics_above);
    survey->stack_top = top;
    if (stack_first) {
        survey->null_end = WS_MIN(top / 4, NULL_PAGE);
        return;
    }
    survey->null_end = WS_MIN(data_start, USUAL_DATA_START);
    survey->stack_low = WS_MIN(WS_MAX(static_end, survey->null_end), top);
    uint32_t spare = (top - survey->stack_low) % WS_PAGE;
    if (spare < NULL_PAGE && top - survey->stack_low >= WS_PAGE)
        survey->stack_low += spare;
    survey->static_end = survey->stack_low;
}

static void gather_names(ws_survey *survey, const ws_probe_request *request)
{
    const ws_module *module = survey->module;
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        if (ws_symbols_name_origin(request->symbols, func) == WS_NAME_INDEX)
            continue;
        ws_str text = ws_str_of(ws_symbols_name(request->symbols, func));
        WS_PUSH(&survey->names, (ws_func_name){ws_arena_str(&survey->arena, text), func});
    }
    WS_EACH (export, &module->exports)
        if (export->kind == WS_FUNC && export->index >= module->imported[WS_FUNC])
            WS_PUSH(&survey->names,
                    (ws_func_name){ws_arena_str(&survey->arena, export->name), export->index});
}

bool ws_survey_module(ws_survey *survey, const ws_probe *probe, ws_error *err)
{
    const ws_module *module = probe->module;
    *survey = (ws_survey){.module = module,
                          .symbols = probe->request->symbols,
                          .wide = module->memories.items[0].is64,
                          .address = ws_address_type(module->memories.items),
                          .funcs = ws_alloc(module->funcs.len + 1, sizeof *survey->funcs),
                          .adders = ws_alloc(module->funcs.len + 1, sizeof *survey->adders)};
    find_adders(survey);
    bool certain;
    uint32_t global = survey->stack_pointer = find_stack_pointer(survey, &certain);
    uint32_t top =
        global == WS_NONE ? WS_NONE : constant_of(module, module->globals.items[global].init);
    job j = {survey, top == WS_NONE ? 0 : top};
    for (size_t i = 0; i < WS_MAX_WORKERS; i++)
        j.workers[i].passive_start = WS_NONE;
    bool ok = ws_module_each_body(module, survey_body, &j, err);

    uint32_t static_end = 0, data_start = WS_NONE;
    bool statics_above = false;
    bool usual = top != WS_NONE && top % 16 == 0 && top >= 2 * USUAL_DATA_START;
    for (worker_state *w = j.workers; w < j.workers + WS_MAX_WORKERS; w++) {
        static_end = WS_MAX(static_end, w->static_end);
        data_start = WS_MIN(data_start, w->passive_start);
        statics_above |= w->statics_above;
        certain |= usual && w->lowers_stack;
        ws_operands_free(&w->values);
    }
    if (!certain)
        survey->stack_pointer = WS_NONE;
    else if (usual)
        map_memory(survey, top, data_start, static_end, statics_above);
    for (uint32_t func = 0; func < module->funcs.len; func++) {
        WS_EACH (callee, &survey->funcs[func].callees)
            WS_PUSH(&survey->funcs[*callee].callers, func);
        WS_EACH (callee, &survey->funcs[func].tail_callees)
            survey->funcs[*callee].traits |= WS_TRAIT_TAIL_CALLED;
    }
    gather_names(survey, probe->request);
    return ok;
}

void ws_survey_free(ws_survey *survey)
{
    for (size_t i = 0; survey->funcs && i < survey->module->funcs.len; i++) {
        WS_FREE(&survey->funcs[i].callees);
        WS_FREE(&survey->funcs[i].callers);
        WS_FREE(&survey->funcs[i].tail_callees);
        WS_FREE(&survey->funcs[i].fatal_callees);
        WS_FREE(&survey->funcs[i].stores);
    }
    free(survey->funcs);
    free(survey->adders);
    WS_FREE(&survey->names);
    ws_arena_free(&survey->arena);
}

uint32_t ws_survey_find(const ws_survey *survey, const char *pattern)
{
    WS_EACH (named, &survey->names)
        if (ws_str_glob(ws_str_of(pattern), ws_str_of(named->name)))
            return named->func;
    return WS_NONE;
}

void ws_survey_tag(ws_survey *survey, const char *patterns, ws_trait trait)
{
    ws_str rest = ws_str_of(patterns), pattern;
    while (ws_str_split(&rest, '|', &pattern))
        WS_EACH (named, &survey->names)
            if ((named->name[0] == pattern.data[0] || pattern.data[0] == '*') &&
                ws_str_glob(pattern, ws_str_of(named->name)))
                survey->funcs[named->func].traits |= trait;
}

static bool is_fatal(const ws_func_survey *caller, uint32_t callee)
{
    const ws_u32_vec *fatal = &caller->fatal_callees;
    return fatal->len && bsearch(&callee, fatal->items, fatal->len, sizeof callee, compare_u32);
}

static void spread(ws_survey *survey, ws_trait trait, bool through_fatal)
{
    ws_u32_vec pending = {0};
    for (uint32_t func = 0; func < survey->module->funcs.len; func++)
        if (ws_has_trait(survey, func, trait))
            WS_PUSH(&pending, func);
    while (pending.len) {
        uint32_t callee = WS_POP(&pending);
        WS_EACH (caller, &survey->funcs[callee].callers)
            if (!ws_has_trait(survey, *caller, trait) &&
                (through_fatal || !is_fatal(&survey->funcs[*caller], callee))) {
                survey->funcs[*caller].traits |= trait;
                WS_PUSH(&pending, *caller);
            }
    }
    WS_FREE(&pending);
}

void ws_survey_spread(ws_survey *survey, ws_trait trait)
{
    spread(survey, trait, true);
}

void ws_survey_spread_returning(ws_survey *survey, ws_trait trait)
{
    spread(survey, trait, false);
}
