#include "recognize/reduce.h"

#include "recognize/memory_map.h"

enum { SPARE_PAGES = 2048, GROWTH_PAGES = 4096, SHORTENED_INSNS = 4000, STACK_BYTES = 1 << 20 };
enum { FUNCREF = 0x70, LIMITS_HAS_MAX = 1, LIMITS_64 = 4, SEGMENT_PASSIVE = 1 };

typedef struct reducer {
    const ws_facts *facts;
    const ws_module *module;
    const ws_reduction *reduction;
    ws_map numbers; /* from a function's original index to its new one, in order */
    ws_body body;
    ws_operands values;
} reducer;

static uint32_t number_of(reducer *r, uint32_t func)
{
    return ws_map_number(&r->numbers, func, r->numbers.entries.len);
}

static void put(ws_buf *out, ws_op op, uint32_t index)
{
    ws_insn_write(out, &(ws_insn){.op = (uint16_t)op, .index = index}, NULL);
}

/* Returns false, and writes nothing, for a type that is not a number. */
static bool put_number(ws_buf *out, ws_type type, uint64_t bits)
{
    static const ws_op ops[] = {WS_OP_I32_CONST, WS_OP_I64_CONST, WS_OP_F32_CONST, WS_OP_F64_CONST};
    if (type < WS_F64 || type > WS_I32)
        return false;
    ws_insn_write(out, &(ws_insn){.op = (uint16_t)ops[WS_I32 - type], .value = bits}, NULL);
    return true;
}

static void put_expression(ws_buf *out, ws_type type, uint64_t bits)
{
    put_number(out, type, bits);
    put(out, WS_OP_END, 0);
}

static bool is_integer(ws_type type)
{
    return type == WS_I32 || type == WS_I64;
}

/* Whether an instruction needs something that the reduced module lacks. */
static bool is_unsupported(const reducer *r, const ws_insn *insn)
{
    const ws_op_info *info = ws_insn_info(insn);
    switch (info->imm) {
    case WS_IMM_GLOBAL:
        return !is_integer(r->module->globals.items[insn->index].type);
    case WS_IMM_MEMORY:
    case WS_IMM_MEMARG:
    case WS_IMM_MEMARG_LANE:
        return insn->index != 0;
    case WS_IMM_MEMORY_MEMORY:
        return insn->index || insn->index2;
    case WS_IMM_DATA_MEMORY:
    case WS_IMM_TYPE_TABLE:
        return insn->index2 != 0;
    case WS_IMM_TABLE:
    case WS_IMM_TABLE_TABLE:
    case WS_IMM_ELEM:
    case WS_IMM_ELEM_TABLE:
        return true;
    default:
        return insn->op == WS_OP_REF_FUNC || info->feature == WS_FEATURE_GC ||
               info->feature == WS_FEATURE_EH || info->feature == WS_FEATURE_EXNREF ||
               info->feature == WS_FEATURE_LEGACY_EH;
    }
}

/* The last global holds the slot of the last indirect call. The new table has 32-bit slots. */
static void put_slot_note(const reducer *r, ws_buf *out)
{
    if (r->module->tables.items[0].limits.is64)
        put(out, WS_OP_I32_WRAP_I64, 0);
    put(out, WS_OP_GLOBAL_SET, (uint32_t)r->module->globals.len);
    put(out, WS_OP_GLOBAL_GET, (uint32_t)r->module->globals.len);
}

static void put_insn(reducer *r, ws_insn insn, ws_buf *out)
{
    if (insn.op == WS_OP_TRY || insn.op == WS_OP_TRY_TABLE)
        insn.op = WS_OP_BLOCK;
    else if (insn.op == WS_OP_DELEGATE)
        insn.op = WS_OP_END;
    else if (is_unsupported(r, &insn))
        insn.op = WS_OP_UNREACHABLE;
    else if (ws_insn_info(&insn)->imm == WS_IMM_FUNC)
        insn.index = number_of(r, insn.index);
    else if (ws_insn_info(&insn)->imm == WS_IMM_TYPE_TABLE)
        put_slot_note(r, out);
    ws_insn_write(out, &insn, r->body.branches.items);
}

static bool is_structure(const ws_insn *insn)
{
    return ws_op_has(insn->op, WS_FLAG_OPENS) || insn->op == WS_OP_ELSE || insn->op == WS_OP_END ||
           insn->op == WS_OP_DELEGATE;
}

static void put_code(reducer *r, size_t limit, ws_buf *out)
{
    for (uint32_t at = 0; at < r->body.insns.len; at++) {
        const ws_insn *insn = &r->body.insns.items[at];
        if (insn->op == WS_OP_CATCH || insn->op == WS_OP_CATCH_ALL) {
            at = insn->target - 1;
        } else if (at < limit) {
            put_insn(r, *insn, out);
        } else if (is_structure(insn)) {
            put(out, WS_OP_UNREACHABLE, 0);
            put_insn(r, *insn, out);
        }
    }
}

/* Relocations are a long row of statements, each of which ends in one store. */
static void put_relocations(reducer *r, ws_buf *out)
{
    ws_operands_start(&r->values, &r->body, WS_NONE, r->facts->adders);
    size_t statement = out->len;
    bool needed = false;
    WS_EACH (insn, &r->body.insns) {
        put_insn(r, *insn, out);
        bool stores = !insn->dead && ws_insn_info(insn)->access == WS_ACCESS_WRITE;
        needed |= stores ? ws_set_has(r->reduction->wanted, ws_static_accessed(&r->values))
                         : insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE ||
                               insn->op == WS_OP_GLOBAL_SET || ws_insn_info(insn)->flags;
        if (stores && insn->height == insn->pops) {
            statement = out->len = needed ? out->len : statement;
            needed = false;
        }
        ws_operands_step(&r->values);
    }
}

static void put_stub(const reducer *r, uint32_t func, ws_buf *out)
{
    ws_buf_put_uleb(out, 0);
    ws_types results = ws_func_type(r->module, func)->results;
    for (size_t i = 0; i < results.len; i++)
        if (!put_number(out, results.items[i], 0))
            put(out, WS_OP_UNREACHABLE, 0);
    put(out, WS_OP_END, 0);
}

static void put_body(reducer *r, uint32_t func, ws_buf *out)
{
    ws_error ignored;
    if (func < r->module->imported[WS_FUNC] || !ws_map_find(r->reduction->kept, func) ||
        !ws_body_read(&r->body, r->module, func, &ignored)) {
        put_stub(r, func, out);
        return;
    }
    uint32_t start = r->module->funcs.items[func].body.offset;
    ws_buf_put(out, r->module->bytes.data + start, r->body.insns.items[0].offset - start);
    if (func == r->reduction->relocations && !(r->body.features & 1u << WS_FEATURE_LEGACY_EH))
        put_relocations(r, out);
    else
        put_code(r, func == r->reduction->shortened ? SHORTENED_INSNS : SIZE_MAX, out);
}

/* Writing a body numbers its callees, which then get stubs. The slot's getter comes last. */
static void put_bodies(reducer *r, ws_buf *out)
{
    ws_buf one = {0};
    for (size_t i = 0; i < r->numbers.entries.len; i++) {
        one.len = 0;
        put_body(r, (uint32_t)r->numbers.entries.items[i].key, &one);
        ws_buf_put_sized(out, one.data, one.len);
    }
    one.len = 0;
    ws_buf_put_uleb(&one, 0);
    put(&one, WS_OP_GLOBAL_GET, (uint32_t)r->module->globals.len);
    put(&one, WS_OP_END, 0);
    ws_buf_put_sized(out, one.data, one.len);
    ws_buf_free(&one);
}

/* A position-independent module gets its data, then its stack, then its heap. */
static uint64_t stack_bottom(const reducer *r)
{
    return ((uint64_t)WS_TRIAL_MEMORY_BASE + ws_relocatable_size(r->module) + 15) & ~UINT64_C(15);
}

static uint64_t imported_value(const reducer *r, const ws_import *import)
{
    if (ws_str_is(import->name, "__memory_base"))
        return WS_TRIAL_MEMORY_BASE;
    if (ws_str_is(import->name, "__table_base"))
        return WS_TRIAL_TABLE_BASE;
    if (ws_str_is(import->name, "__stack_low"))
        return stack_bottom(r);
    if (ws_str_is(import->name, "__stack_pointer") || ws_str_is(import->name, "__stack_high") ||
        ws_str_is(import->name, "__heap_base"))
        return stack_bottom(r) + STACK_BYTES;
    if (ws_str_is(import->module, "GOT.mem"))
        WS_EACH (export, &r->module->exports)
            if (export->kind == WS_GLOBAL && ws_str_equal(export->name, import->name))
                return (uint64_t)WS_TRIAL_MEMORY_BASE +
                       ws_initial_value(r->module, r->module->globals.items[export->index].init);
    return 0;
}

/* `globals` has the values of the imported ones. */
static uint64_t evaluate(const reducer *r, const uint64_t *globals, ws_span init)
{
    uint64_t value;
    uint32_t global;
    if (!ws_module_eval(r->module, init, &value, &global))
        return 0;
    return value + (global == WS_NONE ? 0 : globals[global]);
}

static void put_globals(const reducer *r, uint64_t *values, ws_buf *out)
{
    const ws_module *module = r->module;
    WS_EACH (import, &module->imports)
        if (import->kind == WS_GLOBAL)
            values[import->index] = imported_value(r, import);
    for (size_t i = 0; i <= module->globals.len; i++) {
        const ws_global *global = i < module->globals.len ? &module->globals.items[i] : NULL;
        ws_type type = global && is_integer(global->type) ? global->type : WS_I32;
        if (global && global->init.size && is_integer(global->type))
            values[i] = evaluate(r, values, global->init);
        ws_type_write(out, type);
        ws_buf_put_u8(out, true);
        put_expression(out, type, values[i]);
    }
}

/* The spare pages stand in for what a host would add on request. */
static void put_memory(const reducer *r, ws_buf *out)
{
    uint64_t own = WS_MAX(r->module->memories.items[0].min, stack_bottom(r) / WS_PAGE);
    uint64_t pages = WS_MIN(own, WS_PAGE - SPARE_PAGES - GROWTH_PAGES) + SPARE_PAGES;
    ws_buf_put_u8(out, LIMITS_HAS_MAX | (r->facts->wide ? LIMITS_64 : 0));
    ws_buf_put_uleb(out, pages);
    ws_buf_put_uleb(out, pages + GROWTH_PAGES);
}

static void put_export(ws_buf *out, const char *name, ws_kind kind, uint32_t index)
{
    ws_str text = ws_str_of(name);
    ws_buf_put_sized(out, text.data, text.len);
    ws_buf_put_u8(out, (uint8_t)kind);
    ws_buf_put_uleb(out, index);
}

static size_t put_exports(reducer *r, ws_buf *out)
{
    put_export(out, "memory", WS_MEMORY, 0);
    put_export(out, WS_EXPORT_LAST_SLOT, WS_FUNC, (uint32_t)r->numbers.entries.len);
    WS_EACH (func, &r->reduction->kept->entries) {
        char *name = ws_format("%u", (uint32_t)func->key);
        put_export(out, name, WS_FUNC, number_of(r, (uint32_t)func->key));
        free(name);
    }
    return r->reduction->kept->entries.len + 2;
}

static size_t put_elements(reducer *r, ws_buf *out)
{
    size_t count = 0;
    for (size_t slot = 0; slot < r->facts->table.len; slot++) {
        uint32_t func = r->facts->table.items[slot];
        if (!ws_map_find(r->reduction->kept, func))
            continue;
        ws_buf_put_u8(out, 0);
        put_expression(out, WS_I32, slot);
        ws_buf_put_uleb(out, 1);
        ws_buf_put_uleb(out, number_of(r, func));
        count++;
    }
    return count;
}

static void put_data(const reducer *r, const uint64_t *globals, ws_buf *out)
{
    WS_EACH (data, &r->module->datas) {
        bool active = data->mode == WS_ACTIVE && data->memory == 0;
        ws_buf_put_u8(out, active ? 0 : SEGMENT_PASSIVE);
        if (active)
            put_expression(out, r->facts->address, evaluate(r, globals, data->offset));
        ws_buf_put_sized(out, r->module->bytes.data + data->bytes.offset, data->bytes.size);
    }
}

/* The original's types, and then that of the slot's getter. */
static size_t put_types(const reducer *r, ws_buf *out)
{
    const ws_section *section = ws_module_section(r->module, WS_SECTION_TYPE);
    ws_cursor c = ws_module_cursor(r->module, section->payload);
    uint32_t groups = ws_cursor_uleb32(&c);
    ws_buf_put(out, c.data + c.pos, c.len - c.pos);
    ws_buf_put(out, (uint8_t[]){WS_DEF_FUNC, 0, 1, WS_I32}, 4);
    return (size_t)groups + 1;
}

/* Writes a section of `count` items, and empties `items`. */
static void put_section(ws_buf *out, ws_section_id id, size_t count, ws_buf *items)
{
    ws_buf head = {0};
    ws_buf_put_uleb(&head, count);
    ws_buf_put_u8(out, (uint8_t)id);
    ws_buf_put_uleb(out, head.len + items->len);
    ws_buf_put(out, head.data, head.len);
    ws_buf_put(out, items->data, items->len);
    ws_buf_free(&head);
    items->len = 0;
}

void ws_reduce(const ws_facts *facts, const ws_reduction *reduction, ws_buf *out)
{
    const ws_module *module = facts->module;
    reducer r = {facts, module, reduction};
    ws_buf code = {0}, items = {0};
    uint64_t *globals = ws_alloc(module->globals.len + 1, sizeof *globals);
    WS_EACH (func, &reduction->kept->entries)
        number_of(&r, (uint32_t)func->key);
    put_bodies(&r, &code);

    ws_buf_put(out, "\0asm\1\0\0", 8);
    put_section(out, WS_SECTION_TYPE, put_types(&r, &items), &items);
    WS_EACH (func, &r.numbers.entries)
        ws_buf_put_uleb(&items, module->funcs.items[func->key].type);
    ws_buf_put_uleb(&items, module->types.len);
    put_section(out, WS_SECTION_FUNC, r.numbers.entries.len + 1, &items);
    ws_buf_put(&items, (uint8_t[]){FUNCREF, 0}, 2);
    ws_buf_put_uleb(&items, facts->table.len);
    put_section(out, WS_SECTION_TABLE, 1, &items);
    put_memory(&r, &items);
    put_section(out, WS_SECTION_MEMORY, 1, &items);
    put_globals(&r, globals, &items);
    put_section(out, WS_SECTION_GLOBAL, module->globals.len + 1, &items);
    put_section(out, WS_SECTION_EXPORT, put_exports(&r, &items), &items);
    put_section(out, WS_SECTION_ELEM, put_elements(&r, &items), &items);
    put_section(out, WS_SECTION_DATA_COUNT, module->datas.len, &items);
    put_section(out, WS_SECTION_CODE, r.numbers.entries.len + 1, &code);
    put_data(&r, globals, &items);
    put_section(out, WS_SECTION_DATA, module->datas.len, &items);

    free(globals);
    ws_buf_free(&code);
    ws_buf_free(&items);
    ws_map_free(&r.numbers);
    ws_body_free(&r.body);
    ws_operands_free(&r.values);
}
