#include "recognize/facts.h"

#include "os/parallel.h"
#include "wasm/names.h"

enum { USUAL_DATA_START = 1024, LOW_MEMORY = 4096, LARGEST_HEADER = 16 };
enum { ADDER_MOST_BYTES = 12, MOST_SLOTS = 1 << 22 };

typedef struct worker_state {
    ws_operands values;
    ws_map selves;       /* by callee: what the calls pass first */
    ws_map inits;        /* by data segment: where memory.init puts it */
    ws_u64_vec forwards; /* caller and callee, where the one passes its first parameter on */
    ws_u32_vec tail_callees;
    uint32_t first_set_in; /* the region in which local 0 was last set, or WS_NONE */
    bool lowers_stack;
} worker_state;

typedef struct job {
    ws_facts *facts;
    worker_state workers[WS_MAX_WORKERS];
} job;

static int compare_u32(const void *a, const void *b)
{
    return WS_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

void ws_set_tidy(ws_u32_vec *set)
{
    WS_SORT(set, compare_u32);
    size_t kept = 0;
    WS_EACH (item, set)
        if (!kept || set->items[kept - 1] != *item)
            set->items[kept++] = *item;
    set->len = kept;
}

bool ws_set_has(const ws_u32_vec *set, uint32_t item)
{
    return set->len && bsearch(&item, set->items, set->len, sizeof item, compare_u32);
}

bool ws_sets_meet(const ws_u32_vec *a, const ws_u32_vec *b)
{
    WS_EACH (item, a)
        if (ws_set_has(b, *item))
            return true;
    return false;
}

bool ws_is_constant(const ws_insn *insn, int32_t constant)
{
    return insn->op == WS_OP_I32_CONST && (uint32_t)insn->value == (uint32_t)constant;
}

bool ws_constant_follows(const ws_body *body, uint32_t at, uint32_t window, int32_t constant,
                         ws_op op)
{
    for (size_t i = at; i < (size_t)at + window && i + 1 < body->insns.len; i++)
        if (ws_is_constant(&body->insns.items[i], constant) &&
            (op == WS_OP_COUNT || body->insns.items[i + 1].op == op))
            return true;
    return false;
}

uint32_t ws_static_accessed(const ws_operands *v)
{
    const ws_insn *insn = &v->body->insns.items[v->position];
    if (insn->op == WS_OP_GLOBAL_GET || insn->op == WS_OP_GLOBAL_SET) {
        bool varies = v->body->module->globals.items[insn->index].is_mutable;
        return varies && insn->index != v->stack_pointer ? WS_STATIC_GLOBAL | insn->index : WS_NONE;
    }
    if (!ws_insn_info(insn)->access || insn->index != 0)
        return WS_NONE;
    ws_operand base = ws_operands_at(v, 0);
    uint64_t address = base.addend + insn->value;
    if (address >= WS_STATIC_ARRAY || base.kind == WS_OPERAND_STACK)
        return WS_NONE;
    if (base.kind == WS_OPERAND_CONSTANT || base.kind == WS_OPERAND_RELOCATED)
        return (uint32_t)address;
    return address >= USUAL_DATA_START ? WS_STATIC_ARRAY | (uint32_t)address : WS_NONE;
}

uint64_t ws_distance_behind(const ws_operands *v)
{
    return -(ws_operands_at(v, 0).addend + v->body->insns.items[v->position].value);
}

bool ws_accesses_header(const ws_operands *v)
{
    return ws_distance_behind(v) == 4;
}

static void note_static(const ws_operands *v, ws_func_facts *f, const ws_insn *insn)
{
    uint32_t place = ws_static_accessed(v);
    ws_access access = insn->op == WS_OP_GLOBAL_GET   ? WS_ACCESS_READ
                       : insn->op == WS_OP_GLOBAL_SET ? WS_ACCESS_WRITE
                                                      : ws_insn_info(insn)->access;
    if (ws_insn_info(insn)->access) {
        f->uses_pointers |= place >= WS_STATIC_ARRAY;
        f->uses_low_memory |= place < LOW_MEMORY;
        f->updates_atomically |= access == WS_ACCESS_UPDATE;
        f->looks_behind |= access == WS_ACCESS_READ && ws_distance_behind(v) - 1 < LARGEST_HEADER;
    }
    if (place == WS_NONE)
        return;
    if (access != WS_ACCESS_WRITE)
        WS_PUSH(&f->loads, place);
    if (access == WS_ACCESS_READ)
        return;
    WS_PUSH(&f->stores, place);
    if (ws_operands_at(v, insn->pops - 1u).kind != WS_OPERAND_CONSTANT)
        WS_PUSH(&f->variables, place);
}

static uint32_t merge_self(uint32_t known, uint32_t passed)
{
    return known == WS_SELF_UNSEEN || known == passed ? passed : WS_SELF_VARIES;
}

static void note_call(worker_state *w, ws_func_facts *f, const ws_insn *insn)
{
    WS_PUSH(&f->callees, insn->index);
    if (insn->op == WS_OP_RETURN_CALL)
        WS_PUSH(&w->tail_callees, insn->index);
    if (insn->op == WS_OP_RETURN_CALL || insn[1].op != WS_OP_UNREACHABLE)
        WS_PUSH(&f->returning, insn->index);
    if (!insn->pops)
        return;
    ws_operand first = ws_operands_at(&w->values, 0);
    const ws_body *body = w->values.body;
    if (first.id == 1 && !first.addend && ws_func_type(body->module, body->func)->params.len) {
        WS_PUSH(&w->forwards, ws_pair(body->func, insn->index));
        return;
    }
    bool fixed = first.kind == WS_OPERAND_CONSTANT && first.addend < WS_STATIC_ARRAY, added;
    uint64_t *self = ws_map_at(&w->selves, insn->index, &added);
    *self = merge_self(added ? WS_SELF_UNSEEN : (uint32_t)*self,
                       fixed ? (uint32_t)first.addend : WS_SELF_VARIES);
}

static bool first_is_overwritten(const worker_state *w)
{
    return w->first_set_in != WS_NONE && ws_operands_within(&w->values, w->first_set_in);
}

static void note_insn(worker_state *w, ws_func_facts *f, const ws_insn *insn)
{
    ws_operands *v = &w->values;
    switch (insn->op) {
    case WS_OP_CALL:
    case WS_OP_RETURN_CALL:
        note_call(w, f, insn);
        break;
    case WS_OP_LOCAL_GET:
        f->uses_first_param |= insn->index == 0 && !first_is_overwritten(w);
        break;
    case WS_OP_LOCAL_SET:
    case WS_OP_LOCAL_TEE:
        if (insn->index == 0 && !first_is_overwritten(w))
            w->first_set_in = v->region;
        if (ws_operands_at(v, 0).kind == WS_OPERAND_CONSTANT &&
            ws_operands_at(v, 0).addend - USUAL_DATA_START < WS_STATIC_ARRAY - USUAL_DATA_START)
            WS_PUSH(&f->cursors, (uint32_t)ws_operands_at(v, 0).addend);
        break;
    case WS_OP_GLOBAL_GET:
    case WS_OP_GLOBAL_SET:
        f->has_frame |= insn->op == WS_OP_GLOBAL_GET && insn->index == v->stack_pointer;
        note_static(v, f, insn);
        break;
    case WS_OP_I32_SUB:
    case WS_OP_I64_SUB:
        w->lowers_stack |= ws_operands_at(v, 0).kind == WS_OPERAND_STACK &&
                           ws_operands_at(v, 1).kind == WS_OPERAND_CONSTANT &&
                           ws_operands_at(v, 1).addend % 16 == 0;
        break;
    case WS_OP_I32_CLZ:
        f->logarithms++;
        break;
    case WS_OP_MEMORY_GROW:
        f->grows = true;
        break;
    case WS_OP_MEMORY_SIZE:
        f->asks_size = true;
        break;
    case WS_OP_MEMORY_INIT:
        if (insn->index2 == 0 && ws_operands_at(v, 0).kind == WS_OPERAND_CONSTANT)
            *ws_map_at(&w->inits, insn->index, NULL) = ws_operands_at(v, 0).addend;
        f->uses_pointers = true;
        break;
    case WS_OP_MEMORY_COPY:
    case WS_OP_MEMORY_FILL:
        f->copies |= insn->op == WS_OP_MEMORY_COPY;
        f->uses_pointers = true;
        break;
    default:
        if (ws_insn_info(insn)->access)
            note_static(v, f, insn);
        else if (ws_op_has(insn->op, WS_FLAG_CALLS))
            f->calls_indirect = true;
    }
}

static bool read_body(void *context, const ws_body *body, size_t worker, ws_error *err)
{
    (void)err;
    job *j = context;
    worker_state *w = &j->workers[worker];
    ws_func_facts *f = &j->facts->funcs[body->func];
    f->insns = (uint32_t)body->insns.len;
    w->first_set_in = WS_NONE;
    ws_operands_start(&w->values, body, j->facts->stack_pointer, j->facts->adders);
    WS_EACH (insn, &body->insns) {
        if (!insn->dead)
            note_insn(w, f, insn);
        ws_operands_step(&w->values);
    }
    ws_u32_vec *sets[] = {&f->callees, &f->returning, &f->loads,
                          &f->stores,  &f->variables, &f->cursors};
    for (size_t i = 0; i < WS_COUNT_OF(sets); i++)
        ws_set_tidy(sets[i]);
    return true;
}

/* Built for size, dlmalloc has a function to get from a block to its chunk, and one to get back. */
static void find_adders(ws_facts *facts)
{
    const ws_module *module = facts->module;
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
            (ws_is_constant(insn + 1, 8) || ws_is_constant(insn + 1, -8)))
            facts->adders[func] = adds == ws_is_constant(insn + 1, 8) ? 8 : -8;
    }
    ws_body_free(&body);
}

/* Sets `*named` if the global goes by that name. Otherwise it is only where linkers put it. */
static uint32_t find_stack_pointer(const ws_facts *facts, bool *named)
{
    const ws_module *module = facts->module;
    uint32_t found = ws_module_import(module, WS_GLOBAL, "env", "__stack_pointer");
    ws_str *names = ws_names_read(module, WS_NAMES_GLOBAL, module->globals.len, NULL);
    for (uint32_t i = 0; i < module->globals.len && found == WS_NONE; i++)
        if (ws_str_is(names[i], "__stack_pointer"))
            found = i;
    free(names);
    *named = found != WS_NONE;
    if (found == WS_NONE && module->imported[WS_GLOBAL] < module->globals.len)
        found = module->imported[WS_GLOBAL];
    return found != WS_NONE && module->globals.items[found].is_mutable &&
                   module->globals.items[found].type == facts->address
               ? found
               : WS_NONE;
}

uint32_t ws_initial_value(const ws_module *module, ws_span init)
{
    uint64_t value;
    uint32_t global;
    bool known = init.size && ws_module_eval(module, init, &value, &global) && global == WS_NONE;
    return known && value < UINT32_MAX ? (uint32_t)value : WS_NONE;
}

uint32_t ws_initial_word(const ws_facts *facts, uint32_t address)
{
    const ws_module *module = facts->module;
    uint32_t word = 0;
    for (size_t i = 0; i < module->datas.len; i++) {
        ws_bytes bytes = ws_module_span(module, module->datas.items[i].bytes);
        for (uint32_t byte = 0; byte < 4 && facts->data_addresses[i] != WS_NONE; byte++) {
            uint64_t at = (uint64_t)address + byte - facts->data_addresses[i];
            word |= at < bytes.len ? (uint32_t)bytes.data[at] << 8 * byte : 0;
        }
    }
    return word;
}

static void read_table(ws_facts *facts)
{
    const ws_module *module = facts->module;
    WS_EACH (elem, &module->elems) {
        uint64_t first;
        uint32_t global;
        if (elem->mode != WS_ACTIVE || elem->table != 0 ||
            !ws_module_eval(module, elem->offset, &first, &global) || first > MOST_SLOTS)
            continue;
        first += global == WS_NONE ? 0 : WS_TRIAL_TABLE_BASE;
        while (facts->table.len < first + elem->count)
            WS_PUSH(&facts->table, WS_NONE);
        for (uint32_t i = 0; i < elem->count; i++)
            facts->table.items[first + i] = elem->funcs[i];
    }
}

static void gather_names(ws_facts *facts, ws_symbols *symbols)
{
    const ws_module *module = facts->module;
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        if (ws_symbols_name_origin(symbols, func) == WS_NAME_INDEX)
            continue;
        ws_str text = ws_str_of(ws_symbols_name(symbols, func));
        WS_PUSH(&facts->names, (ws_func_name){ws_arena_str(&facts->arena, text), func});
    }
    WS_EACH (export, &module->exports)
        if (export->kind == WS_FUNC && export->index >= module->imported[WS_FUNC])
            WS_PUSH(&facts->names,
                    (ws_func_name){ws_arena_str(&facts->arena, export->name), export->index});
}

/* Returns whether any function makes a frame with the supposed stack pointer. */
static bool merge_workers(job *j)
{
    ws_facts *facts = j->facts;
    bool lowers_stack = false;
    for (worker_state *w = j->workers; w < j->workers + WS_MAX_WORKERS; w++) {
        lowers_stack |= w->lowers_stack;
        WS_EACH (call, &w->selves.entries) {
            uint32_t *self = &facts->funcs[call->key].self;
            *self = merge_self(*self, (uint32_t)call->value);
        }
        WS_EACH (init, &w->inits.entries)
            if (init->key < facts->module->datas.len && init->value < UINT32_MAX)
                facts->data_addresses[init->key] =
                    WS_MIN(facts->data_addresses[init->key], (uint32_t)init->value);
        WS_EACH (callee, &w->tail_callees)
            facts->funcs[*callee].tail_called = true;
        ws_operands_free(&w->values);
        ws_map_free(&w->selves);
        ws_map_free(&w->inits);
        WS_FREE(&w->tail_callees);
    }
    return lowers_stack;
}

static void pass_selves_on(job *j)
{
    ws_facts *facts = j->facts;
    for (bool changed = true; changed;) {
        changed = false;
        for (const worker_state *w = j->workers; w < j->workers + WS_MAX_WORKERS; w++)
            WS_EACH (call, &w->forwards) {
                const ws_func *caller = &facts->module->funcs.items[*call >> 32];
                uint32_t passed = caller->exported || caller->referenced
                                      ? WS_SELF_VARIES
                                      : facts->funcs[*call >> 32].self;
                uint32_t *self = &facts->funcs[(uint32_t)*call].self;
                uint32_t merged = passed == WS_SELF_UNSEEN ? *self : merge_self(*self, passed);
                changed |= merged != *self;
                *self = merged;
            }
    }
    for (worker_state *w = j->workers; w < j->workers + WS_MAX_WORKERS; w++)
        WS_FREE(&w->forwards);
}

static void index_functions(ws_facts *facts)
{
    ws_map statics = {0};
    for (uint32_t func = 0; func < facts->module->funcs.len; func++) {
        const ws_func_facts *f = &facts->funcs[func];
        WS_EACH (callee, &f->callees)
            WS_PUSH(&facts->funcs[*callee].callers, func);
        WS_EACH (place, &f->loads)
            ws_map_at(&statics, *place, NULL);
        WS_EACH (place, &f->stores)
            ws_map_at(&statics, *place, NULL);
    }
    WS_EACH (place, &statics.entries)
        if (place->key < WS_STATIC_ARRAY)
            WS_PUSH(&facts->statics, (uint32_t)place->key);
    ws_set_tidy(&facts->statics);
    ws_map_free(&statics);
}

bool ws_facts_gather(ws_facts *facts, const ws_module *module, ws_symbols *symbols, ws_error *err)
{
    *facts = (ws_facts){.module = module,
                        .wide = module->memories.items[0].is64,
                        .address = ws_address_type(module->memories.items),
                        .memory_base = ws_module_import(module, WS_GLOBAL, "env", "__memory_base")};
    facts->funcs = WS_NEW(&facts->arena, ws_func_facts, module->funcs.len + 1);
    facts->adders = WS_NEW(&facts->arena, int8_t, module->funcs.len + 1);
    facts->data_addresses = WS_NEW(&facts->arena, uint32_t, module->datas.len + 1);
    for (size_t i = 0; i < module->funcs.len; i++)
        facts->funcs[i].self = WS_SELF_UNSEEN;
    for (size_t i = 0; i < module->datas.len; i++) {
        const ws_data *data = &module->datas.items[i];
        facts->data_addresses[i] = data->mode == WS_ACTIVE && data->memory == 0
                                       ? ws_initial_value(module, data->offset)
                                       : WS_NONE;
    }
    find_adders(facts);
    bool named;
    facts->stack_pointer = find_stack_pointer(facts, &named);
    job j = {facts};
    bool ok = ws_module_each_body(module, read_body, &j, err);
    bool lowers_stack = merge_workers(&j);
    if (!named && facts->stack_pointer != WS_NONE) {
        uint32_t top = ws_initial_value(module, module->globals.items[facts->stack_pointer].init);
        if (!lowers_stack || top == WS_NONE || top % 16 || top < 2 * USUAL_DATA_START)
            facts->stack_pointer = WS_NONE;
    }
    pass_selves_on(&j);
    index_functions(facts);
    read_table(facts);
    gather_names(facts, symbols);
    return ok;
}

void ws_facts_free(ws_facts *facts)
{
    for (size_t i = 0; facts->funcs && i < facts->module->funcs.len; i++) {
        ws_func_facts *f = &facts->funcs[i];
        ws_u32_vec *sets[] = {&f->callees, &f->callers,   &f->returning, &f->loads,
                              &f->stores,  &f->variables, &f->cursors};
        for (size_t j = 0; j < WS_COUNT_OF(sets); j++)
            WS_FREE(sets[j]);
    }
    WS_FREE(&facts->names);
    WS_FREE(&facts->table);
    WS_FREE(&facts->statics);
    ws_arena_free(&facts->arena);
}

bool ws_has_shape(const ws_facts *facts, uint32_t func, size_t params, size_t results)
{
    const ws_type_def *type = ws_func_type(facts->module, func);
    if (type->params.len != params || type->results.len != results)
        return false;
    for (size_t i = 0; i < params + results; i++)
        if ((i < params ? type->params.items[i] : type->results.items[i - params]) !=
            facts->address)
            return false;
    return true;
}

uint32_t ws_find_named(const ws_facts *facts, const char *pattern)
{
    WS_EACH (named, &facts->names)
        if (ws_str_glob(ws_str_of(pattern), ws_str_of(named->name)))
            return named->func;
    return WS_NONE;
}

void ws_mark_named(const ws_facts *facts, const char *patterns, uint32_t *marks, uint32_t bit)
{
    ws_str rest = ws_str_of(patterns), pattern;
    while (ws_str_split(&rest, '|', &pattern))
        WS_EACH (named, &facts->names)
            if ((named->name[0] == pattern.data[0] || pattern.data[0] == '*') &&
                ws_str_glob(pattern, ws_str_of(named->name)))
                marks[named->func] |= bit;
}

void ws_mark_callers(const ws_facts *facts, uint32_t *marks, uint32_t bit, bool through_fatal)
{
    ws_u32_vec pending = {0};
    for (uint32_t func = 0; func < facts->module->funcs.len; func++)
        if (marks[func] & bit)
            WS_PUSH(&pending, func);
    while (pending.len) {
        uint32_t callee = WS_POP(&pending);
        WS_EACH (caller, &facts->funcs[callee].callers)
            if (!(marks[*caller] & bit) &&
                (through_fatal || ws_set_has(&facts->funcs[*caller].returning, callee))) {
                marks[*caller] |= bit;
                WS_PUSH(&pending, *caller);
            }
    }
    WS_FREE(&pending);
}

uint32_t ws_add_reachable(const ws_facts *facts, uint32_t func, uint32_t budget, ws_map *set)
{
    size_t next = set->entries.len;
    bool added;
    ws_map_at(set, func, &added);
    uint32_t total = added ? facts->funcs[func].insns : 0;
    for (; next < set->entries.len && total < budget; next++)
        WS_EACH (callee, &facts->funcs[set->entries.items[next].key].returning) {
            ws_map_at(set, *callee, &added);
            total += added ? facts->funcs[*callee].insns : 0;
            if (total >= budget)
                break;
        }
    return total;
}
