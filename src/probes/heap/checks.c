/* Emits the checks that select.c chose. */
#include "probes/heap/pass.h"

/* Scratch slots. Operands take those from PARKED up. */
enum { ADDRESS, PARKED };
enum { MAX_FOLDED = 1 << 16 };

static uint64_t access_code(uint32_t site, uint32_t flags)
{
    return (uint64_t)flags << 32 | site;
}

static uint32_t parked(const ws_heap_func *f, const ws_insn *insn, uint32_t operand)
{
    return ws_emit_scratch(f->e, ws_insn_inputs(f->body, insn).items[operand], PARKED + operand);
}

static void park(const ws_heap_func *f, const ws_insn *insn)
{
    for (uint32_t i = insn->pops; i-- > 0;)
        ws_emit_set(f->e, parked(f, insn, i));
}

static void unpark(const ws_heap_func *f, const ws_insn *insn)
{
    for (uint32_t i = 0; i < insn->pops; i++)
        ws_emit_get(f->e, parked(f, insn, i));
}

static void emit_cold_if(ws_emitter *e)
{
    ws_emit_hint(e, false);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
}

/* Gives a local that holds `base` + `by`. */
static uint32_t emit_address(const ws_heap_func *f, uint32_t base, uint64_t by)
{
    if (!by)
        return base;
    uint32_t address = ws_emit_scratch(f->e, f->pass->survey.address, ADDRESS);
    ws_emit_get(f->e, base);
    if (f->pass->survey.wide) {
        ws_emit_i64(f->e, by);
        ws_emit(f->e, WS_OP_I64_ADD);
    } else {
        ws_emit_op_i32(f->e, WS_OP_I32_ADD, (uint32_t)by);
    }
    ws_emit_set(f->e, address);
    return address;
}

/* The bytes that a group touches: bit N of `mask` is the byte at `address` + 8 * `skip` + N. */
typedef struct footprint {
    uint32_t address; /* local */
    uint32_t skip;
    uint64_t mask;
} footprint;

static bool is_long(const footprint *p)
{
    return p->mask >> 25 != 0;
}

/* Pushes the shadow's bits from the multiple of 8 at or below the address. */
static void emit_shadow(const ws_heap_func *f, const footprint *p)
{
    ws_op load = is_long(p)     ? WS_OP_I64_LOAD
                 : p->mask >> 9 ? WS_OP_I32_LOAD
                 : p->mask > 1  ? WS_OP_I32_LOAD16_U
                                : WS_OP_I32_LOAD8_U;
    ws_emit_get(f->e, p->address);
    ws_emit_narrow(f->pass, f->e);
    ws_emit_op_i32(f->e, WS_OP_I32_SHR_U, 3);
    ws_emit_mem(f->e, load, f->pass->probe->memory, WS_SHADOW + p->skip);
}

static void emit_nonzero(ws_emitter *e, const footprint *p)
{
    if (is_long(p)) {
        ws_emit_i64(e, 0);
        ws_emit(e, WS_OP_I64_NE);
    }
}

/* Pushes whether any of the bytes is poisoned. */
static void emit_test(const ws_heap_func *f, const footprint *p)
{
    ws_emitter *e = f->e;
    emit_shadow(f, p);
    ws_emit_get(e, p->address);
    ws_emit_narrow(f->pass, e);
    ws_emit_op_i32(e, WS_OP_I32_AND, 7);
    if (is_long(p)) {
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
        ws_emit(e, WS_OP_I64_SHR_U);
        ws_emit_i64(e, p->mask);
        ws_emit(e, WS_OP_I64_AND);
    } else {
        ws_emit(e, WS_OP_I32_SHR_U);
        ws_emit_op_i32(e, WS_OP_I32_AND, (uint32_t)p->mask);
    }
    emit_nonzero(e, p);
}

/* Floats and vectors are mostly in long arrays, far from any red zone. There, it is quicker to ask
 * first whether anything nearby is poisoned. Elsewhere that branch would often be mispredicted. */
static bool is_bulk_data(const ws_heap_func *f, const ws_insn *insn)
{
    ws_types data = insn->pushes ? ws_insn_outputs(f->body, insn) : ws_insn_inputs(f->body, insn);
    ws_type type = data.items[data.len - 1];
    return type == WS_F32 || type == WS_F64 || type == WS_V128;
}

static void emit_group(const ws_heap_func *f, uint32_t position)
{
    const ws_check *checks = f->worker->checks.items;
    const ws_insn *insns = f->body->insns.items;
    int32_t low = 0;
    uint64_t mask = 0;
    for (uint32_t at = position; at; at = checks[at].next)
        low = WS_MIN(low, checks[at].distance);
    for (uint32_t at = position; at; at = checks[at].next)
        mask |= ((UINT64_C(1) << (checks[at].flags & WS_SITE_BYTES)) - 1)
                << (checks[at].distance - low);

    uint32_t base = checks[position].local;
    if (base == WS_NONE) {
        park(f, &insns[position]);
        base = parked(f, &insns[position], 0);
    }
    /* A small offset goes into the shadow's own, and into the mask. */
    uint64_t by = insns[position].value + (uint64_t)(int64_t)low;
    uint32_t folded = by < MAX_FOLDED && mask >> (57 - by % 8) == 0 ? (uint32_t)by : 0;
    footprint bytes = {emit_address(f, base, by - folded), folded / 8, mask << folded % 8};
    bool rough = !f->compact && is_bulk_data(f, &insns[position]);
    if (rough) {
        emit_shadow(f, &bytes);
        emit_nonzero(f->e, &bytes);
        emit_cold_if(f->e);
    }
    if (!f->compact) {
        emit_test(f, &bytes);
        emit_cold_if(f->e);
    }
    for (uint32_t at = position; at; at = checks[at].next) {
        uint32_t distance = folded + (uint32_t)(checks[at].distance - low);
        ws_emit_get(f->e, bytes.address);
        ws_emit_top(f);
        ws_emit_i64(f->e, access_code(ws_as_is_generated(f->body, f->traits) ? 0 : insns[at].offset,
                                      checks[at].flags | distance << WS_SITE_DISTANCE_SHIFT));
        ws_emit_call(f->e, f->pass->check_access);
    }
    for (int open = rough + !f->compact; open > 0; open--)
        ws_emit(f->e, WS_OP_END);
    if (checks[position].local == WS_NONE)
        unpark(f, &insns[position]);
}

static void emit_range(const ws_heap_func *f, uint32_t address, uint32_t bytes, ws_type bytes_type,
                       uint64_t access)
{
    ws_emit_get(f->e, address);
    ws_emit_get(f->e, bytes);
    if (bytes_type != f->pass->survey.address)
        ws_emit(f->e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_top(f);
    ws_emit_i64(f->e, access);
    ws_emit_call(f->e, f->pass->check_range);
}

static void emit_bulk(const ws_heap_func *f, const ws_insn *insn)
{
    bool reads = insn->op == WS_OP_MEMORY_COPY && insn->index2 == 0;
    bool writes = (insn->op == WS_OP_MEMORY_INIT ? insn->index2 : insn->index) == 0;
    ws_type type = ws_insn_inputs(f->body, insn).items[2];
    park(f, insn);
    if (reads)
        emit_range(f, parked(f, insn, 1), parked(f, insn, 2), type, access_code(insn->offset, 0));
    if (writes)
        emit_range(f, parked(f, insn, 0), parked(f, insn, 2), type,
                   access_code(insn->offset, WS_SITE_WRITES));
    unpark(f, insn);
}

void ws_emit_parameter_checks(const ws_heap_func *f)
{
    uint32_t site = f->body->insns.items[0].offset;
    if (f->traits & WS_TRAIT_COPIES)
        emit_range(f, 1, 2, f->pass->survey.address, access_code(site, 0));
    emit_range(f, 0, 2, f->pass->survey.address, access_code(site, WS_SITE_WRITES));
}

static void emit_lowered_by(const ws_heap_func *f, const ws_insn *insn)
{
    if (insn->op == WS_OP_I32_ADD)
        ws_emit_i32(f->e, 0);
    ws_emit_get(f->e, parked(f, insn, 1));
    ws_emit_narrow(f->pass, f->e);
    if (insn->op == WS_OP_I32_ADD)
        ws_emit(f->e, WS_OP_I32_SUB);
}

/* Is there less room than the frame takes? On any other stack, the room seems vast. */
static void emit_stack_check(const ws_heap_func *f, const ws_insn *insn)
{
    ws_emitter *e = f->e;
    park(f, insn);
    ws_emit_get(e, parked(f, insn, 0));
    ws_emit_narrow(f->pass, e);
    ws_emit_op_i32(e, WS_OP_I32_SUB, f->pass->survey.stack_low);
    emit_lowered_by(f, insn);
    ws_emit(e, WS_OP_I32_LT_U);
    emit_cold_if(e);
    ws_emit_instance(f->pass, e, WS_AT_THREAD);
    ws_emit_top(f);
    ws_emit_get(e, parked(f, insn, 0));
    ws_emit_narrow(f->pass, e);
    emit_lowered_by(f, insn);
    ws_emit_i32(e, insn->offset);
    ws_emit_call(e, f->pass->check_stack);
    ws_emit(e, WS_OP_END);
    unpark(f, insn);
}

static void emit_header_access(const ws_heap_func *f, const ws_insn *insn, uint32_t hook)
{
    park(f, insn);
    unpark(f, insn);
    ws_emit_original(f->e, insn);
    ws_emit_instance(f->pass, f->e, WS_AT_THREAD);
    ws_emit_top(f);
    ws_emit_get(f->e, parked(f, insn, 0));
    ws_emit_op_i32(f->e, WS_OP_I32_ADD, (uint32_t)insn->value);
    ws_emit_i32(f->e, insn->offset);
    ws_emit_call(f->e, hook);
}

void ws_emit_checked(const ws_heap_func *f, uint32_t position)
{
    const ws_insn *insn = &f->body->insns.items[position];
    switch (f->worker->checks.items[position].kind) {
    case WS_CHECK_GROUP:
        emit_group(f, position);
        break;
    case WS_CHECK_STACK:
        emit_stack_check(f, insn);
        break;
    case WS_CHECK_REQUEST:
        ws_emit_instance(f->pass, f->e, WS_AT_THREAD);
        ws_emit_top(f);
        ws_emit_get(f->e, insn->index);
        ws_emit_i32(f->e, insn->offset);
        ws_emit_call(f->e, f->pass->heap_request);
        break;
    case WS_CHECK_SIZE:
        emit_header_access(f, insn, f->pass->heap_size);
        return;
    case WS_CHECK_HEADER:
        emit_header_access(f, insn, f->pass->heap_header);
        return;
    default:
        if (f->pass->check &&
            !(f->traits & (WS_TRAIT_COPIES | WS_TRAIT_FILLS | WS_TRAIT_RUNTIME)) &&
            (insn->op == WS_OP_MEMORY_COPY || insn->op == WS_OP_MEMORY_FILL ||
             insn->op == WS_OP_MEMORY_INIT))
            emit_bulk(f, insn);
    }
    ws_emit_original(f->e, insn);
}
