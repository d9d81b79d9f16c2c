#include "probes/kit/wit_walk.h"

/* Each node of a type becomes a few instructions. The largest of WASI has under 200. */
enum { MOST_NODES = 4096, ADDRESS_SIZE = 4 };

typedef struct walk {
    const ws_wit_visitor *v;
    ws_emitter *e;
    ws_encoding encoding;
    const ws_type *locals; /* the types of the flat values, which are in consecutive locals */
    uint32_t first_local;
    ws_label stop;
} walk;

/* Where a value is: at `offset` from the address in a local, or else from flat value `offset` on.
 */
typedef struct place {
    uint32_t address; /* WS_NONE for flat values */
    uint32_t offset;
} place;

const ws_crossing *ws_crossing_of(const ws_probe *probe, uint32_t func)
{
    const ws_part *part = probe->request->part;
    const ws_wit_func *type =
        part && part->crossings[func].kind ? part->crossings[func].func : NULL;
    return type && type->params->weight + (type->result ? type->result->weight : 0) <= MOST_NODES
               ? &part->crossings[func]
               : NULL;
}

/* Pushes, as an i64, the low `size` bytes of what is there. */
static void push_bits(const walk *w, place at, uint32_t size)
{
    ws_emitter *e = w->e;
    if (at.address != WS_NONE) {
        ws_emit_get(e, at.address);
        ws_emit_mem(e,
                    size == 1   ? WS_OP_I64_LOAD8_U
                    : size == 2 ? WS_OP_I64_LOAD16_U
                    : size == 4 ? WS_OP_I64_LOAD32_U
                                : WS_OP_I64_LOAD,
                    0, at.offset);
        return;
    }
    ws_type type = w->locals[at.offset];
    ws_emit_get(e, w->first_local + at.offset);
    if (type == WS_F32 || type == WS_F64)
        ws_emit(e, type == WS_F32 ? WS_OP_I32_REINTERPRET_F32 : WS_OP_I64_REINTERPRET_F64);
    if (type == WS_I32 || type == WS_F32)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    if (size < ws_type_size(type)) {
        ws_emit_i64(e, (UINT64_C(1) << 8 * size) - 1);
        ws_emit(e, WS_OP_I64_AND);
    }
}

static uint32_t read_word(const walk *w, place at, uint32_t size)
{
    uint32_t local = ws_emit_local(w->e, WS_I64);
    push_bits(w, at, size);
    ws_emit_set(w->e, local);
    return local;
}

static void visit_word(const walk *w, uint32_t local, const ws_wit_type *type)
{
    if (!w->v->word)
        return;
    ws_emit_get(w->e, local);
    w->v->word(w->v, type);
}

/* Stops unless the bytes lie in the memory. The address and the size are i64 locals. */
static void visit_range(const walk *w, uint32_t address, uint32_t size,
                        void (*visit)(const ws_wit_visitor *v))
{
    ws_emitter *e = w->e;
    ws_emit_get(e, address);
    ws_emit_get(e, size);
    ws_emit(e, WS_OP_I64_ADD);
    ws_emit_index(e, WS_OP_MEMORY_SIZE, 0);
    ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_op_i64(e, WS_OP_I64_MUL, WS_PAGE);
    ws_emit(e, WS_OP_I64_GT_U);
    ws_emit_br(e, WS_OP_BR_IF, w->stop);
    if (!visit)
        return;
    ws_emit_get(e, address);
    ws_emit_get(e, size);
    visit(w->v);
}

/* Returns a place at the address. */
static place enter_area(const walk *w, uint32_t address, uint32_t size)
{
    visit_range(w, address, size, w->v->area);
    place start = {ws_emit_local(w->e, WS_I32), 0};
    ws_emit_get(w->e, address);
    ws_emit(w->e, WS_OP_I32_WRAP_I64);
    ws_emit_set(w->e, start.address);
    return start;
}

static uint32_t read_length(const walk *w, place at)
{
    at.offset += at.address == WS_NONE ? 1 : ADDRESS_SIZE;
    return read_word(w, at, ADDRESS_SIZE);
}

/* In the compact encoding, the top bit of the length tells UTF-16 from Latin-1. */
static void walk_string(const walk *w, place at)
{
    ws_emitter *e = w->e;
    uint32_t size = read_length(w, at), encoding = ws_emit_local(e, WS_I64);
    ws_emit_i64(e, w->encoding);
    if (w->encoding == WS_COMPACT) {
        ws_emit_get(e, size);
        ws_emit_op_i64(e, WS_OP_I64_SHR_U, 31);
        ws_emit(e, WS_OP_I64_SUB);
    }
    ws_emit_set(e, encoding);
    visit_word(w, encoding, NULL);
    ws_emit_get(e, size);
    ws_emit_op_i64(e, WS_OP_I64_AND, w->encoding == WS_COMPACT ? INT32_MAX : UINT32_MAX);
    ws_emit_get(e, encoding);
    ws_emit_op_i64(e, WS_OP_I64_AND, WS_UTF16);
    ws_emit(e, WS_OP_I64_SHL);
    ws_emit_set(e, size);
    visit_range(w, read_word(w, at, ADDRESS_SIZE), size, w->v->bytes);
}

// NOLINTBEGIN(misc-no-recursion): no type is deeper than WS_WIT_MAX_DEPTH.

static void walk_value(const walk *w, const ws_wit_type *type, place at);

static bool wants(const walk *w, const ws_wit_type *type)
{
    return type && (!w->v->wants || w->v->wants(type));
}

static void walk_list(const walk *w, const ws_wit_type *item, place at)
{
    ws_emitter *e = w->e;
    uint32_t address = read_word(w, at, ADDRESS_SIZE), left = read_length(w, at);
    if (item->kind == WS_WIT_U8) {
        visit_range(w, address, left, w->v->bytes);
        return;
    }
    uint32_t size = ws_emit_local(e, WS_I64);
    ws_emit_get(e, left);
    ws_emit_op_i64(e, WS_OP_I64_MUL, item->size);
    ws_emit_set(e, size);
    place next = enter_area(w, address, size);
    if (!wants(w, item))
        return;
    visit_word(w, left, NULL);
    ws_emit_i64(e, w->v->most_items);
    ws_emit_set(e, size);
    ws_emit_pick(e, left, size, WS_OP_I64_LT_U);
    ws_emit_set(e, left);
    visit_word(w, left, NULL);
    ws_label again = ws_emit_block(e, WS_OP_LOOP, WS_BLOCK_VOID);
    ws_emit_get(e, left);
    ws_emit_op_i64(e, WS_OP_I64_NE, 0);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    walk_value(w, item, next);
    ws_emit_add_to(e, next.address, item->size);
    ws_emit_get(e, left);
    ws_emit_op_i64(e, WS_OP_I64_SUB, 1);
    ws_emit_set(e, left);
    ws_emit_br(e, WS_OP_BR, again);
    ws_emit(e, WS_OP_END);
    ws_emit(e, WS_OP_END);
}

static void walk_fields(const walk *w, const ws_wit_type *type, place at)
{
    bool flat = at.address == WS_NONE;
    for (uint32_t i = 0, offset = 0; i < type->count; i++) {
        const ws_wit_type *field = type->members[i].type;
        offset = flat ? offset : ws_wit_place(offset, field);
        walk_value(w, field, (place){at.address, at.offset + offset});
        offset += flat ? field->flat_count : field->size;
    }
}

static void walk_cases(const walk *w, const ws_wit_type *type, place at)
{
    ws_emitter *e = w->e;
    bool flat = at.address == WS_NONE;
    uint32_t tag = read_word(w, at, flat ? sizeof(uint32_t) : type->tag_size);
    ws_emit_get(e, tag);
    ws_emit_op_i64(e, WS_OP_I64_GE_U, type->count);
    ws_emit_br(e, WS_OP_BR_IF, w->stop);
    visit_word(w, tag, type);
    at.offset += flat ? 1 : ws_wit_payload_offset(type);
    for (uint32_t i = 0; i < type->count; i++) {
        if (!wants(w, type->members[i].type))
            continue;
        ws_emit_get(e, tag);
        ws_emit_op_i64(e, WS_OP_I64_EQ, i);
        ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
        walk_value(w, type->members[i].type, at);
        ws_emit(e, WS_OP_END);
    }
}

static void walk_value(const walk *w, const ws_wit_type *type, place at)
{
    bool points = type->kind == WS_WIT_STRING || type->kind == WS_WIT_LIST;
    if (!wants(w, type))
        return;
    if (points && !w->v->probe->module->memories.len) {
        ws_emit_br(w->e, WS_OP_BR, w->stop);
    } else if (type->kind == WS_WIT_STRING) {
        walk_string(w, at);
    } else if (points) {
        walk_list(w, type->members[0].type, at);
    } else if (ws_wit_has_fields(type)) {
        walk_fields(w, type, at);
    } else if (ws_wit_has_cases(type)) {
        walk_cases(w, type, at);
    } else if (w->v->word) {
        push_bits(w, at, type->size);
        w->v->word(w->v, type);
    }
}

// NOLINTEND(misc-no-recursion)

/* The value is in the locals from `local` on, or else that local has its address. */
static void walk_root(const ws_wit_visitor *v, const ws_crossing *crossing, const ws_wit_type *type,
                      uint32_t local, bool flat)
{
    static const ws_type address = WS_I32;
    if (!flat && !v->probe->module->memories.len)
        return;
    walk w = {v,
              v->e,
              crossing->encoding,
              flat ? type->flat : &address,
              local,
              ws_emit_block(v->e, WS_OP_BLOCK, WS_BLOCK_VOID)};
    place at = {WS_NONE, 0};
    if (!flat) {
        uint32_t size = ws_emit_local(v->e, WS_I64);
        ws_emit_i64(v->e, type->size);
        ws_emit_set(v->e, size);
        at = enter_area(&w, read_word(&w, at, ADDRESS_SIZE), size);
    }
    walk_value(&w, type, at);
    ws_emit(v->e, WS_OP_END);
}

void ws_walk_wit_params(const ws_wit_visitor *v, const ws_crossing *crossing)
{
    const ws_wit_type *params = crossing->func->params;
    walk_root(v, crossing, params, 0, params->flat_count <= WS_WIT_MAX_FLAT);
}

void ws_walk_wit_result(const ws_wit_visitor *v, const ws_crossing *crossing, uint32_t result)
{
    const ws_wit_type *type = crossing->func->result;
    uint32_t count = crossing->func->params->flat_count;
    if (!type)
        return;
    bool flat = type->flat_count <= 1;
    /* An import takes the address for a larger result as its last argument. */
    if (!flat && crossing->kind != WS_CROSSING_EXPORT)
        result = count <= WS_WIT_MAX_FLAT ? count : 1;
    walk_root(v, crossing, type, result, flat);
}
