#include "symbols/variables/location.h"

#include <dwarf.h>

#include "base/cursor.h"

enum { OP_WASM_LOCATION = 0xed, STACK_SIZE = 64 };
enum { IN_LOCAL, IN_GLOBAL, IN_OPERAND, IN_GLOBAL_U32 };

/* The evaluation of one piece. */
typedef struct machine {
    const ws_whereabouts *where;
    const ws_program_state *state;
    uint64_t stack[STACK_SIZE];
    size_t height;
    bool lost, is_value, uncertain;
    ws_bytes literal;
    uint64_t high;  /* of a vector */
    uint32_t local; /* that has the value as it is, or WS_NONE */
} machine;

static uint64_t read_fixed(ws_cursor *c, size_t size)
{
    uint64_t value = 0;
    ws_bytes bytes = ws_cursor_bytes(c, size);
    if (bytes.len)
        memcpy(&value, bytes.data, WS_MIN(bytes.len, sizeof value));
    return value;
}

static uint64_t read_indexed(const ws_whereabouts *where, ws_cursor *c)
{
    ws_cursor table = ws_cursor_of(where->addresses, 0);
    ws_cursor_bytes(&table, (size_t)ws_cursor_uleb32(c) * where->address_size);
    uint64_t address = read_fixed(&table, where->address_size);
    if (table.error)
        ws_cursor_fail(c, "no such address");
    return address;
}

static uint64_t address_mask(const ws_whereabouts *where)
{
    return where->address_size == 8 ? UINT64_MAX : UINT32_MAX;
}

static void push(machine *m, uint64_t value)
{
    m->lost |= m->height == STACK_SIZE;
    if (!m->lost)
        m->stack[m->height++] = value;
}

static uint64_t pop(machine *m)
{
    m->lost |= !m->height;
    return m->lost ? 0 : m->stack[--m->height];
}

static void push_wasm(machine *m, ws_cursor *c)
{
    uint8_t kind = ws_cursor_u8(c);
    uint32_t index = kind == IN_GLOBAL_U32 ? ws_cursor_u32(c) : ws_cursor_uleb32(c);
    const ws_values *values = kind == IN_LOCAL     ? &m->state->locals
                              : kind == IN_OPERAND ? &m->state->operands
                                                   : &m->state->globals;
    m->lost |= kind > IN_GLOBAL_U32 || index >= values->len;
    if (m->lost)
        return;
    push(m, values->items[index].bits);
    m->high = values->items[index].high;
    m->local = kind == IN_LOCAL ? index : WS_NONE;
    m->uncertain |= kind == IN_LOCAL && m->state->set_distances &&
                    m->state->set_distances[index] <= m->where->age;
}

static void load(machine *m, uint64_t size)
{
    ws_data_type word = {WS_DATA_INTEGER, .size = size};
    ws_object object = ws_object_at(&word, pop(m) & address_mask(m->where));
    uint64_t bits = 0;
    m->lost |= !ws_object_bits(m->state, &object, &bits);
    push(m, bits);
}

/* False if `op` is not one that takes two operands. */
static bool combine(machine *m, uint8_t op)
{
    uint64_t b = pop(m), a = pop(m);
    bool narrow = m->where->address_size < 8 && a <= UINT32_MAX && b <= UINT32_MAX;
    int64_t x = narrow ? (int32_t)a : (int64_t)a, y = narrow ? (int32_t)b : (int64_t)b;
    /* clang-format off */
    switch (op) {
    case DW_OP_plus: push(m, a + b); break;
    case DW_OP_minus: push(m, a - b); break;
    case DW_OP_mul: push(m, a * b); break;
    case DW_OP_and: push(m, a & b); break;
    case DW_OP_or: push(m, a | b); break;
    case DW_OP_xor: push(m, a ^ b); break;
    case DW_OP_shl: push(m, b < 64 ? a << b : 0); break;
    case DW_OP_shr: push(m, b < 64 ? a >> b : 0); break;
    case DW_OP_shra: push(m, (uint64_t)(x >> WS_MIN(b, 63))); break;
    case DW_OP_div: m->lost |= !y; push(m, y == -1 || !y ? -a : (uint64_t)(x / y)); break;
    case DW_OP_mod: m->lost |= !b; push(m, b ? a % b : 0); break;
    case DW_OP_eq: push(m, x == y); break;
    case DW_OP_ne: push(m, x != y); break;
    case DW_OP_lt: push(m, x < y); break;
    case DW_OP_le: push(m, x <= y); break;
    case DW_OP_gt: push(m, x > y); break;
    case DW_OP_ge: push(m, x >= y); break;
    case DW_OP_swap: push(m, b); push(m, a); break;
    case DW_OP_over: push(m, a); push(m, b); push(m, a); break;
    default: return false;
    }
    /* clang-format on */
    return true;
}

static void push_constant(machine *m, ws_cursor *c, uint8_t op)
{
    unsigned size = 1U << (op - DW_OP_const1u) / 2, unused = 64 - 8 * size;
    uint64_t value = read_fixed(c, size);
    push(m, (op - DW_OP_const1u) % 2 ? (uint64_t)((int64_t)(value << unused) >> unused) : value);
}

/* The linker gives the highest address to data that it drops. */
static void push_address(machine *m, uint64_t address)
{
    m->lost |= address >= address_mask(m->where) - 1;
    push(m, address);
}

/* A frame base is 0 until the function's prologue has set it. */
static uint64_t frame_base(machine *m)
{
    ws_cursor c = ws_cursor_of(m->where->frame_base, 0);
    m->lost |= ws_cursor_u8(&c) != OP_WASM_LOCATION;
    bool uncertain = m->uncertain;
    push_wasm(m, &c);
    m->uncertain = uncertain;
    m->local = WS_NONE;
    uint64_t base = pop(m);
    m->lost |= !base;
    return base;
}

static void run_op(machine *m, ws_cursor *c)
{
    uint8_t op = ws_cursor_u8(c);
    if (op != DW_OP_stack_value)
        m->local = WS_NONE;
    /* clang-format off */
    switch (op) {
    case OP_WASM_LOCATION: push_wasm(m, c); break;
    case DW_OP_addr: push_address(m, read_fixed(c, m->where->address_size)); break;
    case DW_OP_addrx: push_address(m, read_indexed(m->where, c)); break;
    case DW_OP_lit0 ... DW_OP_lit31: push(m, op - (unsigned)DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_const8s: push_constant(m, c, op); break;
    case DW_OP_constu: push(m, ws_cursor_uleb(c)); break;
    case DW_OP_consts: push(m, (uint64_t)ws_cursor_sleb(c)); break;
    case DW_OP_fbreg: push(m, frame_base(m) + (uint64_t)ws_cursor_sleb(c)); break;
    case DW_OP_plus_uconst: push(m, pop(m) + ws_cursor_uleb(c)); break;
    case DW_OP_deref: load(m, m->where->address_size); break;
    case DW_OP_deref_size: load(m, ws_cursor_u8(c)); break;
    case DW_OP_neg: push(m, -pop(m)); break;
    case DW_OP_not: push(m, ~pop(m)); break;
    case DW_OP_dup: push(m, m->height ? m->stack[m->height - 1] : pop(m)); break;
    case DW_OP_drop: pop(m); break;
    case DW_OP_stack_value: m->is_value = true; break;
    case DW_OP_implicit_value: m->literal = ws_cursor_sized(c); break;
    default:
        if (!combine(m, op))
            ws_cursor_fail(c, "unknown operation");
    }
    /* clang-format on */
}

static void hold_piece(ws_object *object, machine *m, uint64_t at, uint64_t size)
{
    uint64_t words[2] = {m->literal.len ? 0 : pop(m), m->high};
    ws_object stored = ws_object_at(object->type, words[0] & address_mask(m->where));
    ws_bytes bytes = m->literal.len ? m->literal
                     : m->is_value  ? (ws_bytes){(const uint8_t *)words, sizeof words}
                                    : (ws_bytes){ws_object_bytes(m->state, &stored, size), size};
    for (size_t i = 0;
         !m->lost && bytes.data && i < WS_MIN(size, bytes.len) && at + i < WS_HELD_BYTES; i++) {
        object->held[at + i] = bytes.data[i];
        object->known |= UINT64_C(1) << (at + i);
    }
}

ws_object ws_locate(const ws_whereabouts *where, const ws_data_type *type,
                    const ws_program_state *state)
{
    ws_object object = {type};
    ws_cursor c = ws_cursor_of(where->expression, 0);
    for (uint64_t at = 0; ws_cursor_left(&c);) {
        machine m = {where, state, .local = WS_NONE};
        while (ws_cursor_left(&c) && ws_cursor_peek(&c) != DW_OP_piece)
            run_op(&m, &c);
        bool is_whole = !ws_cursor_left(&c);
        uint64_t size = is_whole ? type->size : (ws_cursor_u8(&c), ws_cursor_uleb32(&c));
        if (c.error || (is_whole && (at || m.lost)))
            break;
        if (is_whole && !m.is_value && m.height)
            return ws_object_at(type, pop(&m) & address_mask(where));
        object.in_local = is_whole && m.local != WS_NONE;
        object.address = m.local;
        object.uncertain |= m.uncertain && m.is_value;
        hold_piece(&object, &m, at, size);
        at += size;
    }
    return object;
}

static bool choose(ws_whereabouts *unit, ws_bytes expression, uint64_t low, uint64_t high,
                   uint64_t address)
{
    if (unit->wanted)
        return unit->wanted(expression, unit->context);
    if (address < low || address >= high)
        return false;
    unit->expression = expression;
    unit->age = (uint32_t)WS_MIN(address - low, INT32_MAX);
    return true;
}

static void find_in_old_list(ws_whereabouts *unit, ws_cursor *c, uint64_t base, uint64_t address)
{
    for (;;) {
        uint64_t low = read_fixed(c, unit->address_size), high = read_fixed(c, unit->address_size);
        if (!low && !high)
            return;
        if (low == address_mask(unit)) {
            base = high;
            continue;
        }
        ws_bytes expression = ws_cursor_bytes(c, read_fixed(c, 2));
        if (choose(unit, expression, base + low, base + high, address))
            return;
    }
}

void ws_location_in_list(ws_whereabouts *unit, ws_bytes list, unsigned version, uint64_t base,
                         uint64_t address)
{
    ws_cursor c = ws_cursor_of(list, 0);
    if (version < 5) {
        find_in_old_list(unit, &c, base, address);
        return;
    }
    for (uint8_t kind; (kind = ws_cursor_u8(&c)) && kind <= DW_LLE_start_length;) {
        uint64_t low = 0, high = UINT64_MAX;
        if (kind == DW_LLE_offset_pair)
            low = base + ws_cursor_uleb(&c);
        else if (kind != DW_LLE_default_location)
            low = kind < DW_LLE_offset_pair ? read_indexed(unit, &c)
                                            : read_fixed(&c, unit->address_size);
        if (kind == DW_LLE_base_addressx || kind == DW_LLE_base_address) {
            base = low;
            continue;
        }
        if (kind == DW_LLE_startx_endx)
            high = read_indexed(unit, &c);
        else if (kind == DW_LLE_start_end)
            high = read_fixed(&c, unit->address_size);
        else if (kind != DW_LLE_default_location)
            high = (kind == DW_LLE_offset_pair ? base : low) + ws_cursor_uleb(&c);
        if (choose(unit, ws_cursor_sized(&c), low, high, address))
            return;
    }
}
