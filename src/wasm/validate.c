/* The validator's loop, its operand stack, and the instructions that the opcode table types. */
#include "wasm/validate.h"

#include <string.h>

#include "wasm/limits.h"

/* What the letters a, b and e of a signature stand for. */
typedef struct bindings {
    ws_type address, source, element;
} bindings;

static ws_type memory_address(ws_validator *v, uint32_t memory)
{
    if (!ws_require(v, memory < v->module->memories.len, "unknown memory"))
        return WS_I32;
    return ws_address_type(&v->module->memories.items[memory]);
}

static ws_type table_address(ws_validator *v, uint32_t table, ws_type *element)
{
    if (!ws_require(v, table < v->module->tables.len, "unknown table"))
        return WS_I32;
    *element = v->module->tables.items[table].element;
    return ws_address_type(&v->module->tables.items[table].limits);
}

static ws_type check_memarg(ws_validator *v, const ws_insn *insn, const ws_op_info *info)
{
    ws_type address = memory_address(v, insn->index);
    uint64_t alignment = UINT64_C(1) << insn->align;
    if (alignment != info->bytes)
        ws_require(v, alignment < info->bytes && info->feature != WS_FEATURE_THREADS,
                   "an alignment is above the natural one, or differs from it in an atomic");
    ws_require(v, insn->value <= UINT32_MAX || address == WS_I64, "an offset is out of range");
    return address;
}

static void check_rare_immediates(ws_validator *v, const ws_insn *insn, bindings *b)
{
    const ws_op_info *info = ws_insn_info(insn);
    ws_type source_element = WS_UNKNOWN;
    switch ((ws_imm)info->imm) {
    case WS_IMM_MEMARG_LANE:
        b->address = check_memarg(v, insn, info);
        __attribute__((fallthrough));
    case WS_IMM_LANE:
        ws_require(v, insn->lane * info->bytes < 16, "invalid lane index");
        break;
    case WS_IMM_SHUFFLE:
        ws_require(v, ((insn->value | insn->index | insn->index2) & 0xe0e0e0e0e0e0e0e0) == 0,
                   "invalid lane index");
        break;
    case WS_IMM_MEMORY_MEMORY:
        b->source = memory_address(v, insn->index2);
        __attribute__((fallthrough));
    case WS_IMM_MEMORY:
        b->address = memory_address(v, insn->index);
        break;
    case WS_IMM_DATA_MEMORY:
        b->address = memory_address(v, insn->index2);
        __attribute__((fallthrough));
    case WS_IMM_DATA:
        ws_require_data(v, insn->index);
        break;
    case WS_IMM_TABLE_TABLE:
        b->source = table_address(v, insn->index2, &source_element);
        __attribute__((fallthrough));
    case WS_IMM_TABLE:
        b->address = table_address(v, insn->index, &b->element);
        ws_require_match(v, source_element, b->element);
        break;
    case WS_IMM_ELEM_TABLE:
        b->address = table_address(v, insn->index2, &b->element);
        __attribute__((fallthrough));
    case WS_IMM_ELEM:
        if (ws_require(v, insn->index < v->module->elems.len, "unknown element segment") &&
            b->element)
            ws_require_match(v, v->module->elems.items[insn->index].type, b->element);
        break;
    default:
        break;
    }
}

static inline ws_type letter_type(char letter, const bindings *b)
{
    static const ws_type fixed[128] = {
        ['i'] = WS_I32, ['l'] = WS_I64,  ['f'] = WS_F32,
        ['d'] = WS_F64, ['v'] = WS_V128, ['q'] = WS_HEAP_EQ << 8 | WS_REF_NULL};
    if (fixed[(int)letter])
        return fixed[(int)letter];
    if (letter == 'n')
        return b->address == b->source ? b->address : WS_I32;
    return letter == 'a' ? b->address : letter == 'b' ? b->source : b->element;
}

static inline void apply_signature(ws_validator *v, const ws_insn *insn, const ws_op_info *info)
{
    bindings b = {0};
    if (info->imm == WS_IMM_MEMARG)
        b.address = check_memarg(v, insn, info);
    else if (info->imm != WS_IMM_NONE && info->imm != WS_IMM_I32)
        check_rare_immediates(v, insn, &b);
    const char *colon = info->signature;
    while (*colon != ':')
        colon++;
    for (const char *at = colon; at > info->signature;)
        ws_pop(v, letter_type(*--at, &b));
    for (const char *at = colon + 1; *at; at++)
        ws_push(v, letter_type(*at, &b));
}

static inline void check_local(ws_validator *v, const ws_insn *insn)
{
    if (!ws_require(v, insn->index < v->body->locals.len, "unknown local"))
        return;
    ws_type type = v->body->locals.items[insn->index];
    if (insn->op != WS_OP_LOCAL_GET)
        ws_pop(v, type);
    if (insn->op != WS_OP_LOCAL_SET)
        ws_push(v, type);
    if (ws_type_has_default(type) || !v->unset.items[insn->index])
        return;
    ws_require(v, insn->op != WS_OP_LOCAL_GET, "a local is read before it is set");
    v->unset.items[insn->index] = false;
    WS_PUSH(&v->inits, insn->index);
}

static void check_global(ws_validator *v, const ws_insn *insn)
{
    if (!ws_require(v, insn->index < v->module->globals.len, "unknown global"))
        return;
    const ws_global *global = &v->module->globals.items[insn->index];
    if (insn->op == WS_OP_GLOBAL_GET)
        ws_push(v, global->type);
    else if (ws_require(v, global->is_mutable, "a global is immutable"))
        ws_pop(v, global->type);
}

static void check_select(ws_validator *v, const ws_insn *insn)
{
    ws_pop(v, WS_I32);
    if (insn->op == WS_OP_SELECT_T) {
        if (ws_require_type(v, insn->index)) {
            ws_pop_all(v, WS_TYPES(insn->index, insn->index));
            ws_push(v, insn->index);
        }
        return;
    }
    ws_type second = ws_pop_any(v);
    ws_type first = ws_pop_any(v);
    ws_require(v,
               !ws_type_is_ref(first) && !ws_type_is_ref(second) &&
                   (first == second || first == WS_UNKNOWN || second == WS_UNKNOWN),
               "type mismatch: select needs two numbers or vectors of one type");
    ws_push(v, first == WS_UNKNOWN ? second : first);
}

static inline void check_insn(ws_validator *v, ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    v->body->features |= 1U << info->feature;
    if (info->imm == WS_IMM_LOCAL)
        check_local(v, insn);
    else if (info->signature[0])
        apply_signature(v, insn, info);
    else if (info->imm == WS_IMM_GLOBAL)
        check_global(v, insn);
    else if (insn->op == WS_OP_DROP)
        ws_pop_any(v);
    else if (insn->op == WS_OP_SELECT || insn->op == WS_OP_SELECT_T)
        check_select(v, insn);
    else if (!ws_validate_control(v, insn) && !ws_validate_refs(v, insn))
        ws_validator_fail(v, "unknown opcode");
}

/* The operands were noted top first; the results are on the stack. */
static inline void note_types(ws_validator *v, ws_insn *insn)
{
    ws_u32_vec *types = &v->body->types;
    insn->pops = (uint16_t)(types->len - insn->types);
    for (size_t low = insn->types, high = types->len; low + 1 < high; low++) {
        ws_type swapped = types->items[--high];
        types->items[high] = types->items[low];
        types->items[low] = swapped;
    }
    for (size_t i = v->stack.len - insn->pushes; i < v->stack.len; i++)
        WS_PUSH(types, v->stack.items[i]);
    v->body->max_height = WS_MAX(v->body->max_height, (uint32_t)v->stack.len);
    ws_require(v, types->len + v->compared <= WS_MAX_OPERAND_TYPES,
               "more than our limit of 67 million operands");
}

static ws_validator *start(ws_body *body, ws_cursor *c, size_t param_count, ws_types results)
{
    if (!body->validator)
        body->validator = ws_alloc(1, sizeof *body->validator);
    ws_validator *v = body->validator;
    v->module = body->module;
    v->body = body;
    v->c = c;
    v->results = results;
    v->stack.len = v->controls.len = v->inits.len = v->floor = v->compared = 0;
    v->dead = false;
    WS_PUSH(&v->controls, (ws_control){.op = WS_OP_BLOCK, .opener = WS_NONE, .marker = WS_NONE});
    WS_RESIZE(&v->unset, body->locals.len);
    for (size_t i = 0; i < body->locals.len; i++)
        v->unset.items[i] = i >= param_count && !ws_type_has_default(body->locals.items[i]);
    body->insns.len = body->branches.len = body->types.len = body->landmarks.len = 0;
    body->max_height = body->features = 0;
    WS_RESERVE(&body->types, 1); /* so that an empty list of types still points somewhere */
    return v;
}

void ws_validate_code(ws_body *body, ws_cursor *c, size_t param_count, ws_types results)
{
    ws_validator *v = start(body, c, param_count, results);
    ws_validate_quick_start(v);
    while (v->controls.len && !c->error) {
        if (v->quick)
            ws_validate_quick(v);
        WS_PUSH(&body->landmarks, (uint32_t)body->insns.len);
        WS_RESERVE(&body->insns, body->insns.len + 1);
        ws_insn *insn = v->insn = &body->insns.items[body->insns.len++];
        ws_insn_read(c, insn, &body->branches);
        if (c->error)
            return;
        insn->height = (uint32_t)v->stack.len;
        insn->types = (uint32_t)body->types.len;
        insn->dead = v->dead;
        check_insn(v, insn);
        note_types(v, insn);
    }
}

static bool is_constant(const ws_module *module, const ws_insn *insn)
{
    switch (insn->op) {
    case WS_OP_GLOBAL_GET:
        return !module->globals.items[insn->index].is_mutable;
    case WS_OP_I32_CONST:
    case WS_OP_I64_CONST:
    case WS_OP_F32_CONST:
    case WS_OP_F64_CONST:
    case WS_OP_V128_CONST:
    case WS_OP_I32_ADD:
    case WS_OP_I32_SUB:
    case WS_OP_I32_MUL:
    case WS_OP_I64_ADD:
    case WS_OP_I64_SUB:
    case WS_OP_I64_MUL:
    case WS_OP_REF_NULL:
    case WS_OP_REF_FUNC:
    case WS_OP_REF_I31:
    case WS_OP_STRUCT_NEW:
    case WS_OP_STRUCT_NEW_DEFAULT:
    case WS_OP_ARRAY_NEW:
    case WS_OP_ARRAY_NEW_DEFAULT:
    case WS_OP_ARRAY_NEW_FIXED:
    case WS_OP_ANY_CONVERT_EXTERN:
    case WS_OP_EXTERN_CONVERT_ANY:
    case WS_OP_END:
        return true;
    default:
        return false;
    }
}

void ws_validate_init(ws_body *body, const ws_module *module, ws_cursor *c, ws_type type)
{
    body->module = module;
    body->func = WS_NONE;
    body->locals.len = 0;
    ws_validate_code(body, c, 0, WS_TYPES(type));
    for (size_t i = 0; i < body->insns.len && !c->error; i++) {
        body->validator->insn = &body->insns.items[i];
        ws_require(body->validator, is_constant(module, &body->insns.items[i]),
                   "an initialiser must be a constant expression");
    }
}
