/* The rarer data instructions: bulk memory, tables, references, wide arithmetic, and all those
 * whose results the log holds. Each takes its operands at `in`, and leaves its results there. */
#include <string.h>

#include "replay/scripting.h"

static const char memory_fault[] = "out of bounds memory access";
static const char table_fault[] = "out of bounds table access";

/* A foreign table's image is a guess, so it is not worth much room. */
enum { MAX_GUESSED_TABLE = 1 << 24 };

static const char *run_memory(ws_machine *m, const ws_insn *insn, const ws_slot *in)
{
    uint64_t to = in[0].bits, from = in[1].bits, size = in[2].bits;
    uint32_t memory = insn->op == WS_OP_MEMORY_INIT ? insn->index2 : insn->index;
    const uint8_t *source = NULL;
    if (!ws_machine_reaches(m, memory, to, size))
        return memory_fault;
    if (insn->op == WS_OP_MEMORY_INIT) {
        ws_bytes data = ws_module_span(m->module, m->module->datas.items[insn->index].bytes);
        if (!ws_range_fits(from, size, m->dropped[insn->index] ? 0 : data.len))
            return memory_fault;
        source = data.data + from;
    } else if (insn->op == WS_OP_MEMORY_COPY) {
        if (!ws_machine_reaches(m, insn->index2, from, size))
            return memory_fault;
        ws_note_memory(m, WS_EFFECT_MEMORY_READ, insn->index2, from, size, false);
        source = size ? m->memories[insn->index2].bytes + from : NULL;
    }
    ws_machine_write(m, memory, to, size, source, (uint8_t)from, false);
    return NULL;
}

static void note_entry(ws_machine *m, ws_effect_kind kind, uint32_t table, uint64_t entry,
                       uint64_t old, uint64_t ref, bool host)
{
    if (!m->row)
        return;
    ws_type type = m->module->tables.items[table].element;
    if (m->row->effects.len > m->options.max_bytes / sizeof(ws_effect))
        m->row->effects_cut = true;
    else
        ws_note(m, (ws_effect){kind, host, table, entry, .old = {type, old}, .value = {type, ref}});
}

static uint64_t entry_of(const ws_machine *m, uint32_t table, uint64_t entry)
{
    return entry < m->tables[table].len ? m->tables[table].items[entry]
                                        : ws_pair(WS_REF_IS_UNKNOWN, 0);
}

/* For a foreign table, which is now known to have at least this many entries. */
static void learn_size(ws_machine *m, uint32_t table, uint64_t size)
{
    uint64_t before = m->tables[table].len;
    if (size > before && size <= MAX_GUESSED_TABLE &&
        ws_machine_resize_table(m, table, size, ws_pair(WS_REF_IS_UNKNOWN, 0))) {
        ws_note_growth(m, WS_EFFECT_TABLE_GROW, table, before, size, true);
        ws_script_grow(m->scripting, WS_TABLE, table, size);
    }
}

void ws_machine_set_entry(ws_machine *m, uint32_t table, uint64_t entry, uint64_t ref, bool host)
{
    learn_size(m, table, entry + 1);
    ws_script_entry(m->scripting, table, entry, ref, host);
    note_entry(m, WS_EFFECT_TABLE_WRITE, table, entry, entry_of(m, table, entry), ref, host);
    if (entry < m->tables[table].len)
        m->tables[table].items[entry] = ref;
}

/* The log has vouched for an instruction on a foreign table. */
static bool table_has(const ws_machine *m, uint32_t table, uint64_t at, uint64_t count)
{
    return ws_range_fits(
        at, count, m->plan.foreign[WS_TABLE][table] ? MAX_GUESSED_TABLE : m->tables[table].len);
}

static const char *run_table_bulk(ws_machine *m, const ws_insn *insn, const ws_slot *in)
{
    uint64_t to = in[0].bits, from = in[1].bits;
    uint64_t count = insn->op == WS_OP_TABLE_SET ? 1 : in[2].bits;
    bool inits = insn->op == WS_OP_TABLE_INIT, copies = insn->op == WS_OP_TABLE_COPY;
    uint32_t table = inits ? insn->index2 : insn->index;
    const ws_elem *elem = inits ? &m->module->elems.items[insn->index] : NULL;
    if (!table_has(m, table, to, count) || (copies && !table_has(m, insn->index2, from, count)) ||
        (inits && !ws_range_fits(from, count,
                                 m->dropped[m->module->datas.len + insn->index] ? 0 : elem->count)))
        return table_fault;
    for (uint64_t done = 0; done < count; done++) {
        uint64_t i = copies && to > from ? count - 1 - done : done;
        uint64_t ref = inits    ? ws_machine_elem(m, elem, (uint32_t)(from + i))
                       : copies ? entry_of(m, insn->index2, from + i)
                                : from;
        if (copies)
            note_entry(m, WS_EFFECT_TABLE_READ, insn->index2, from + i, 0, ref, false);
        ws_machine_set_entry(m, table, to + i, ref, false);
    }
    return NULL;
}

static void run_wide(ws_op op, ws_slot *in)
{
    __extension__ typedef unsigned __int128 u128;
    u128 result;
    if (op == WS_OP_I64_MUL_WIDE_S) {
        result = (u128)(int64_t)in[0].bits * (u128)(int64_t)in[1].bits;
    } else if (op == WS_OP_I64_MUL_WIDE_U) {
        result = (u128)in[0].bits * in[1].bits;
    } else {
        u128 a = (u128)in[1].bits << 64 | in[0].bits, b = (u128)in[3].bits << 64 | in[2].bits;
        result = op == WS_OP_I64_ADD128 ? a + b : a - b;
    }
    in[0].bits = (uint64_t)result;
    in[1].bits = (uint64_t)(result >> 64);
}

/* Returns why it traps, or NULL. */
static const char *run_derived(ws_machine *m, const ws_insn *insn, ws_slot *in)
{
    switch (insn->op) {
    case WS_OP_MEMORY_COPY:
    case WS_OP_MEMORY_FILL:
    case WS_OP_MEMORY_INIT:
        return run_memory(m, insn, in);
    case WS_OP_TABLE_SET:
    case WS_OP_TABLE_FILL:
    case WS_OP_TABLE_COPY:
    case WS_OP_TABLE_INIT:
        return run_table_bulk(m, insn, in);
    case WS_OP_TABLE_GET:
        if (in->bits >= m->tables[insn->index].len)
            return table_fault;
        note_entry(m, WS_EFFECT_TABLE_READ, insn->index, in->bits, 0,
                   entry_of(m, insn->index, in->bits), false);
        in->bits = entry_of(m, insn->index, in->bits);
        break;
    case WS_OP_TABLE_SIZE:
        in->bits = m->tables[insn->index].len;
        break;
    case WS_OP_MEMORY_SIZE:
        in->bits = m->memories[insn->index].size / WS_PAGE;
        break;
    case WS_OP_DATA_DROP:
        m->dropped[insn->index] = true;
        break;
    case WS_OP_ELEM_DROP:
        m->dropped[m->module->datas.len + insn->index] = true;
        break;
    case WS_OP_REF_NULL:
        in->bits = 0;
        break;
    case WS_OP_REF_FUNC:
        in->bits = ws_pair(WS_REF_IS_FUNC, insn->index);
        break;
    case WS_OP_REF_I31:
        in->bits = ws_pair(WS_REF_IS_I31, (uint32_t)in->bits & INT32_MAX);
        break;
    case WS_OP_REF_IS_NULL:
        in->bits = in->bits == 0;
        break;
    case WS_OP_REF_AS_NON_NULL:
        return in->bits ? NULL : "null reference";
    default:
        if (ws_insn_info(insn)->feature == WS_FEATURE_WIDE)
            run_wide(insn->op, in);
    }
    return NULL;
}

static void apply_growth(ws_machine *m, const ws_insn *insn, ws_type type, const ws_slot *in,
                         uint64_t before)
{
    uint64_t after;
    if (before == (type == WS_I32 ? UINT32_MAX : UINT64_MAX))
        return;
    if (__builtin_add_overflow(before, in[insn->pops - 1].bits, &after)) {
        ws_machine_diverge(m, "a size overflows");
    } else if (insn->op == WS_OP_MEMORY_GROW) {
        if (ws_machine_resize_memory(m, insn->index, after) && after > before)
            ws_note_growth(m, WS_EFFECT_MEMORY_GROW, insn->index, before, after, false);
    } else {
        learn_size(m, insn->index, before);
        if (ws_machine_resize_table(m, insn->index, after, in[0].bits) && after > before)
            ws_note_growth(m, WS_EFFECT_TABLE_GROW, insn->index, before, after, false);
    }
}

/* What the decoder takes a logged reference to be, as the log says only whether it is null. */
static uint64_t expected_ref(const ws_machine *m, const ws_insn *insn, const ws_slot *in)
{
    if (insn->op == WS_OP_TABLE_GET)
        return entry_of(m, insn->index, in->bits);
    if (insn->op == WS_OP_GLOBAL_GET)
        return m->globals[insn->index].bits;
    return insn->op == WS_OP_REF_CAST || insn->op == WS_OP_REF_CAST_NULL ? in->bits : 0;
}

static void run_logged(ws_machine *m, const ws_code_detail *detail, ws_slot *in)
{
    const ws_insn *insn = &detail->insn;
    ws_type type = insn->pushes ? detail->outputs.items[0] : WS_I32;
    uint64_t expected = expected_ref(m, insn, in);
    ws_slot result = {expected};
    if (!ws_machine_succeeded(m) || !ws_machine_read_value(m, type, &result, true))
        return;
    ws_imm imm = ws_insn_info(insn)->imm;
    if (insn->op == WS_OP_MEMORY_GROW || insn->op == WS_OP_TABLE_GROW) {
        apply_growth(m, insn, type, in, result.bits);
        ws_machine_take_sizes(m);
    } else if (insn->op == WS_OP_TABLE_SIZE) {
        learn_size(m, insn->index, result.bits);
    } else if (insn->op == WS_OP_TABLE_GET) {
        if (result.bits != expected)
            ws_machine_set_entry(m, insn->index, in->bits, result.bits, true);
        note_entry(m, WS_EFFECT_TABLE_READ, insn->index, in->bits, 0, result.bits, false);
    } else if (insn->op == WS_OP_GLOBAL_GET && result.bits != expected) {
        ws_machine_host_global(m, insn->index, result);
    } else if (imm == WS_IMM_TABLE || imm == WS_IMM_TABLE_TABLE || imm == WS_IMM_ELEM_TABLE) {
        run_table_bulk(m, insn, in);
    }
    in[0] = result;
}

void ws_machine_host_global(ws_machine *m, uint32_t global, ws_slot value)
{
    ws_type type = m->module->globals.items[global].type;
    ws_note(m, (ws_effect){WS_EFFECT_GLOBAL_WRITE, true, global,
                           .old = ws_slot_value(m->globals[global], type),
                           .value = ws_slot_value(value, type)});
    ws_script_global(m->scripting, global, value);
    m->globals[global] = value;
}

void ws_machine_storage(ws_machine *m, const ws_code_detail *detail)
{
    const ws_insn *insn = &detail->insn;
    uint32_t first = m->r.top - insn->pops;
    const char *fault = NULL;
    if (ws_trace_logs_result(&m->plan, m->module, insn))
        run_logged(m, detail, m->slots.items + first);
    else
        fault = run_derived(m, insn, m->slots.items + first);
    if (fault)
        ws_machine_trap(m, fault);
    if (m->phase != WS_RUNNING)
        return;
    m->r.top = first + insn->pushes;
    WS_LAST(&m->frames).op++;
}
