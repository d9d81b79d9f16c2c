/* Runs the ops that the inner loop does not, and those for which its quick way will not do. */
#include "deep/checker.h"

enum { MOST_OPERANDS = 3, PROGRESS_TICKS = 1 << 20 };

static uint8_t *cells_of(const ws_checker *c)
{
    return ws_cells_of(c, ws_top_call(c));
}

static ws_cell *cell(const ws_checker *c, uint32_t offset)
{
    return ws_cell_at(cells_of(c), offset);
}

static const ws_deep_op *present_op(const ws_checker *c)
{
    return ws_top_call(c)->pc;
}

static const ws_deep_detail *detail_of(const ws_checker *c, const ws_deep_op *op)
{
    return &ws_top_call(c)->func->details.items[op->imm];
}

static void read_operands(const ws_checker *c, const ws_deep_op *op,
                          ws_cell operands[MOST_OPERANDS])
{
    ws_types inputs = detail_of(c, op)->inputs;
    const uint8_t *from = cells_of(c) + op->a;
    memset(operands, 0, MOST_OPERANDS * sizeof *operands);
    for (size_t i = 0; i < WS_MIN(inputs.len, MOST_OPERANDS);
         from += ws_cell_size(inputs.items[i++]))
        memcpy(&operands[i], from, ws_cell_size(inputs.items[i]));
}

void ws_deep_trap(ws_checker *c, const char *why)
{
    ws_deep_hand_over(c, 0, NULL, WS_NO_TYPES);
    c->m.r.step++;
    ws_machine_trap(&c->m, why);
}

static void take_news(ws_checker *c, const ws_slot *operands, size_t count)
{
    ws_machine *m = &c->m;
    if (m->news_site != present_op(c)->site || m->log.clock != m->r.clock)
        return;
    ws_deep_hand_over(c, 0, NULL, WS_NO_TYPES);
    if (!ws_machine_reserve(m, m->r.top + count + 1))
        return;
    for (size_t i = 0; i < count; i++)
        m->slots.items[m->r.top++] = operands[i];
    ws_machine_take_news(m);
}

/* ---- Loads and stores. ---- */

static ws_shadow sign_extended(ws_shadow shadow, unsigned bytes)
{
    unsigned spare = 32 - 8 * bytes;
    return spare ? ws_shadow_of((uint32_t)((int32_t)(ws_undefined(shadow) << spare) >> spare),
                                (uint32_t)shadow)
                 : shadow;
}

static bool is_signed_load(const ws_op_info *info)
{
    return ws_str_ends(ws_str_of(info->text), "_s");
}

static void load_shadows(const ws_checker *c, const ws_op_info *info, uint64_t address, ws_cell *to)
{
    to->first = ws_shadow_load(c->words, address, WS_MIN(info->bytes, 4));
    to->second = info->bytes == 8 ? ws_shadow_load(c->words, address + 4, 4) : 0;
    if (!ws_undefined(to->first) || !is_signed_load(info))
        return;
    to->first = sign_extended(to->first, info->bytes);
    to->second = to->first >> 63 ? ws_all_undefined((uint32_t)to->first) : 0;
}

static void store_shadows(const ws_checker *c, unsigned bytes, uint64_t address,
                          const ws_cell *from)
{
    ws_shadow_store(c->words, address, WS_MIN(bytes, 4), from->first);
    if (bytes == 8)
        ws_shadow_store(c->words, address + 4, 4, from->second);
}

/* It is called once the access has been made. */
static void move_shadows(ws_checker *c, const ws_insn *insn, uint64_t address, ws_cell *value,
                         ws_cell *result)
{
    const ws_op_info *info = ws_insn_info(insn);
    if (info->feature == WS_FEATURE_SIMD) {
        ws_vector_shadow_access(insn, c->words, address, value);
        *result = (ws_cell){result->bits, value->first, value->second,
                            result->high, value->third, value->fourth};
        return;
    }
    if (info->access != WS_ACCESS_WRITE)
        load_shadows(c, info, address, result);
    if (info->access == WS_ACCESS_READ)
        return;
    bool holds_value = memcmp(c->bytes + address, &value->bits, info->bytes) == 0;
    if (info->access == WS_ACCESS_WRITE || holds_value)
        store_shadows(c, info->bytes, address, value);
    else if (!ws_undefined(result->first | result->second) && (result->first | value->first))
        store_shadows(c, info->bytes, address, &(ws_cell){0, WS_UNSURE_VALUE});
}

static void move_bits(const ws_insn *insn, uint8_t *bytes, ws_slot *operands)
{
    const ws_op_info *info = ws_insn_info(insn);
    if (info->feature == WS_FEATURE_SIMD) {
        ws_vector_access(insn, bytes, operands);
        return;
    }
    ws_atomic_access(insn, bytes, operands);
    if (info->access != WS_ACCESS_READ || !is_signed_load(info))
        return;
    unsigned spare = 64 - 8u * info->bytes;
    operands->bits = (uint64_t)((int64_t)(operands->bits << spare) >> spare);
    if (info->signature[2] == 'i')
        operands->bits = (uint32_t)operands->bits;
}

static ws_shadow pointer_shadow(const ws_checker *c, const ws_cell *pointer)
{
    return c->wide && ws_undefined(pointer->second) ? pointer->second : pointer->first;
}

static ws_cell run_access(ws_checker *c, const ws_insn *insn, uint32_t flags, ws_cell *operands)
{
    ws_machine *m = &c->m;
    const ws_op_info *info = ws_insn_info(insn);
    ws_slot slots[MOST_OPERANDS];
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        slots[i] = (ws_slot){operands[i].bits, operands[i].high};
    ws_deep_access access = {0, info->bytes, pointer_shadow(c, operands), flags};
    if (__builtin_add_overflow(operands->bits, insn->value, &access.address))
        access.address = UINT64_MAX;
    bool fits = ws_machine_reaches(m, insn->index, access.address, access.size);
    if (fits)
        take_news(c, slots, insn->pops);
    if (m->phase == WS_OVER || !ws_deep_fit_memory(c))
        return (ws_cell){0};
    if (flags & WS_SITE_READS_SIZE)
        ws_header_was_read(c, access.address, true);
    bool is_sound = insn->index || ws_deep_check_access(c, &access);
    if (!fits || (info->feature == WS_FEATURE_THREADS && access.address % access.size)) {
        ws_deep_trap(c, fits ? "unaligned atomic" : "out of bounds memory access");
        return (ws_cell){0};
    }
    ws_image *image = &m->memories[insn->index];
    move_bits(insn, image->bytes + access.address, slots);
    image->blocks[access.address >> WS_BLOCK_SHIFT] = WS_BLOCK_CHANGED;
    image->blocks[(access.address + access.size - 1) >> WS_BLOCK_SHIFT] = WS_BLOCK_CHANGED;
    ws_cell result = {slots->bits, .high = slots->high}, plain = result;
    ws_cell *value = &operands[WS_MAX(insn->pops, 2) - 1];
    /* What inlined code of the allocator reads is not the program's data, and what it writes may
     * become another block's address. */
    if (flags & WS_SITE_ALLOCATOR && !ws_undefined(value->first))
        value->first = 0;
    if (!insn->index)
        move_shadows(c, insn, access.address, value, &result);
    if (flags & WS_SITE_WRITES_HEADER)
        ws_header_was_written(c, access.address);
    bool is_doubtful = flags & WS_SITE_ALLOCATOR && ws_undefined(result.first | result.second);
    return is_sound && !is_doubtful ? result : plain;
}

/* For one that the inner loop has its own op for. */
static void run_plain_access(ws_checker *c, const ws_deep_op *op)
{
    const ws_op_info *info = &ws_ops[op->op];
    bool reads = info->access == WS_ACCESS_READ;
    char type = info->signature[reads ? 2 : 1];
    uint32_t size = type == 'v'                  ? WS_VECTOR_CELL
                    : type == 'l' || type == 'd' ? WS_WIDE_CELL
                                                 : WS_NARROW_CELL;
    ws_cell operands[MOST_OPERANDS] = {{cell(c, op->a)->bits, cell(c, op->a)->first}};
    if (!reads)
        memcpy(&operands[1], cell(c, op->to), size);
    /* A fixed address has been added to the offset, which the machine adds itself. */
    const ws_code *code = c->m.code[ws_top_call(c)->func->index];
    uint64_t offset = op->imm;
    if (op->b & WS_SITE_UNCHECKED && op->site == c->m.news_site) {
        size_t at = WS_COUNT_WHILE(each, code->ops.items, code->ops.len, each->offset < op->site);
        const ws_code_op *own = &code->ops.items[at];
        offset = type == 'v' ? code->details.items[own->a].insn.value : own->b;
        operands->bits += op->imm - offset;
    }
    ws_insn insn = {op->op, .value = offset, .pops = reads ? 1 : 2};
    ws_cell result = run_access(c, &insn, op->b, operands);
    if (reads)
        memcpy(cell(c, op->to), &result, size);
}

/* ---- Bulk memory, and the rest that the machine runs. ---- */

static bool check_range(ws_checker *c, const ws_cell *pointer, uint64_t size, uint32_t flags)
{
    return ws_deep_check_access(
        c, &(ws_deep_access){pointer->bits, size, pointer_shadow(c, pointer), flags});
}

static void run_stored(ws_checker *c, const ws_deep_op *op)
{
    const ws_deep_detail *detail = detail_of(c, op);
    ws_deep_hand_over(c, 0, cells_of(c) + op->a, detail->inputs);
    if (c->m.phase == WS_RUNNING)
        ws_machine_handle(&c->m, WS_PAUSE_OTHER);
    if (c->m.phase == WS_RUNNING && ws_deep_fit_memory(c))
        ws_deep_take_back(c, cells_of(c) + op->a, detail->outputs);
}

/* Most need nothing from the machine. */
static void run_bulk(ws_checker *c, const ws_deep_op *op, const ws_insn *insn, const ws_cell *in)
{
    bool copies = insn->op == WS_OP_MEMORY_COPY, fills = insn->op == WS_OP_MEMORY_FILL;
    bool reads = copies && !insn->index2, writes = !(copies || fills ? insn->index : insn->index2);
    uint64_t to = in[0].bits, from = in[1].bits, size = in[2].bits;
    if (ws_undefined(in[2].first))
        ws_deep_undefined(c, in[2].first, WS_USE_SIZE, NULL);
    bool is_sound = reads && check_range(c, &in[1], size, op->b);
    if (writes)
        check_range(c, &in[0], size,
                    op->b | WS_SITE_WRITES | (copies || fills ? 0u : WS_SITE_LOADS_DATA));
    if (!writes || !ws_range_fits(to, size, c->size) || op->site == c->m.news_site ||
        !(fills || (reads && ws_range_fits(from, size, c->size))))
        run_stored(c, op);
    else if (fills)
        memset(c->bytes + to, (uint8_t)from, size);
    else
        memmove(c->bytes + to, c->bytes + from, size);
    if (c->m.phase != WS_RUNNING || !writes)
        return;
    if (is_sound)
        ws_shadow_copy(c->words, to, from, size);
    else
        ws_shadow_fill(c->words, to, size, fills ? in[1].first : 0);
}

static void take_nan(ws_checker *c, ws_cell *result, ws_type type)
{
    ws_deep_hand_over(c, 0, (const uint8_t *)result, (ws_types){&type, 1});
    if (c->m.phase != WS_RUNNING)
        return;
    WS_LAST(&c->m.frames).op++;
    ws_machine_handle(&c->m, WS_PAUSE_NAN);
    result->bits = c->m.slots.items[c->m.r.top - 1].bits;
    if (type == WS_V128)
        result->high = c->m.slots.items[c->m.r.top - 1].high;
}

static void run_vector(ws_checker *c, const ws_deep_op *op, const ws_cell *in, uint32_t to)
{
    const ws_deep_detail *detail = detail_of(c, op);
    ws_slot slots[MOST_OPERANDS];
    ws_shadow any = 0;
    for (size_t i = 0; i < MOST_OPERANDS; i++) {
        slots[i] = (ws_slot){in[i].bits, in[i].high};
        any |= in[i].first | in[i].second | in[i].third | in[i].fourth;
    }
    ws_vector_compute(&detail->insn, slots);
    ws_cell result = {slots->bits, .high = slots->high};
    ws_type lanes = ws_trace_nan_type(detail->insn.op);
    if (lanes && ws_vector_has_nan(slots, lanes))
        take_nan(c, &result, WS_V128);
    if (any)
        ws_vector_propagate(detail, in, &result);
    memcpy(cell(c, to), &result, ws_cells_size(detail->outputs));
}

static void run_plain_vector(ws_checker *c, const ws_deep_op *op)
{
    ws_cell in[MOST_OPERANDS] = {0};
    memcpy(&in[0], cell(c, op->a), detail_of(c, op)->a_size);
    memcpy(&in[1], cell(c, op->b), detail_of(c, op)->b_size);
    run_vector(c, op, in, op->to);
}

/* A global that the host has changed is defined. */
static ws_cell read_global(ws_checker *c, uint32_t global)
{
    ws_slot before = c->m.globals[global];
    take_news(c, NULL, 0);
    ws_cell *value = &c->globals[global];
    if (memcmp(&before, &c->m.globals[global], sizeof before) != 0)
        *value = (ws_cell){0};
    value->bits = c->m.globals[global].bits;
    value->high = c->m.globals[global].high;
    return *value;
}

static void write_global(ws_checker *c, uint32_t global, const ws_cell *value)
{
    c->m.globals[global] = (ws_slot){value->bits, value->high};
    c->globals[global] = global == c->found->facts.stack_pointer ? (ws_cell){0} : *value;
}

static void run_detailed(ws_checker *c, const ws_deep_op *op)
{
    const ws_deep_detail *detail = detail_of(c, op);
    const ws_insn *insn = &detail->insn;
    const ws_op_info *info = ws_insn_info(insn);
    ws_cell in[MOST_OPERANDS], result;
    read_operands(c, op, in);
    bool is_logged =
        info->feature != WS_FEATURE_SIMD && ws_trace_logs_result(&c->m.plan, c->m.module, insn);
    if (info->access && !is_logged) {
        in->first = in->first ? in->first : op->to;
        result = run_access(c, insn, op->b, in);
    } else if (insn->op == WS_OP_GLOBAL_GET && !is_logged) {
        result = read_global(c, insn->index);
    } else if (insn->op == WS_OP_SELECT || insn->op == WS_OP_SELECT_T) {
        ws_deep_select(&in[0], &in[1], &in[2], WS_VECTOR_CELL, &result);
    } else {
        if (insn->op == WS_OP_GLOBAL_SET)
            write_global(c, insn->index, in);
        else if (info->feature == WS_FEATURE_SIMD)
            run_vector(c, op, in, op->a);
        else if (insn->op == WS_OP_MEMORY_COPY || insn->op == WS_OP_MEMORY_FILL ||
                 insn->op == WS_OP_MEMORY_INIT)
            run_bulk(c, op, insn, in);
        else
            run_stored(c, op);
        return;
    }
    memcpy(cell(c, op->a), &result, ws_cells_size(detail->outputs));
}

/* ---- The rest. ---- */

static void run_lowering(ws_checker *c, const ws_deep_op *op)
{
    const ws_cell *a = cell(c, op->a), *b = cell(c, op->b);
    bool is_wide = op->op == WS_OP_I64_SUB;
    uint64_t bytes = op->op == WS_OP_I32_ADD ? (uint32_t)-b->bits : b->bits, bits = a->bits - bytes;
    ws_lowering_kind kind = (uint32_t)op->imm;
    uint32_t padding = (uint32_t)(bits & op->imm >> 32);
    if (kind == WS_LOWERS_FOR_ALLOCA && ws_undefined(b->first))
        ws_deep_undefined(c, b->first, WS_USE_SIZE, NULL);
    ws_shadow shadow = (a->bits | bytes) >> 32
                           ? 0
                           : ws_frame_lower(c, (uint32_t)a->bits, (uint32_t)bytes, padding, kind);
    ws_cell *to = cell(c, op->to);
    bool is_lowered = ws_top_call(c)->low == (uint32_t)bits - padding && bytes;
    ws_deep_propagate(c, op->op, a, b, to);
    to->first = is_lowered ? shadow : to->first;
    to->bits = is_wide ? bits : (uint32_t)bits;
}

static void run_test(ws_checker *c, const ws_deep_op *op)
{
    ws_slot holds = {cell(c, op->a)->bits != 0};
    if (op->op == WS_OP_BR_ON_CAST || op->op == WS_OP_BR_ON_CAST_FAIL) {
        ws_deep_hand_over(c, 0, NULL, WS_NO_TYPES);
        ws_machine_read_value(&c->m, WS_I32, &holds, false);
    }
    cell(c, op->to)->bits =
        (holds.bits != 0) == (op->op == WS_OP_BR_ON_CAST || op->op == WS_OP_BR_ON_NON_NULL);
    cell(c, op->to)->first = 0;
}

static void run_tick(ws_checker *c)
{
    ws_machine *m = &c->m;
    if (m->r.clock >= m->clock_limit) {
        ws_deep_hand_over(c, WS_DO_TICK, NULL, WS_NO_TYPES);
        if (!ws_machine_stop_if_cut(m))
            ws_machine_tick_failed(m);
        return;
    }
    m->r.clock++;
    c->progress_at = m->r.clock + PROGRESS_TICKS;
    if (c->request->source.progress)
        c->request->source.progress(
            "checking", (double)m->r.clock / (double)WS_MAX(m->log.progress.clock, m->r.clock));
}

static void run_op(ws_checker *c, const ws_deep_op *op)
{
    ws_cell value;
    switch (op->code) {
    case WS_CODE_TICK:
        run_tick(c);
        break;
    case WS_CODE_GLOBAL_GET:
        value = read_global(c, op->b);
        memcpy(cell(c, op->to), &value, WS_NARROW_CELL);
        break;
    case WS_CODE_VECTOR:
        run_plain_vector(c, op);
        break;
    case WS_CODE_ROUNDS:
        c->unrounded = op->b ? (uint32_t)cell(c, op->a)->bits : 0;
        break;
    case WS_CODE_LOWER:
        run_lowering(c, op);
        break;
    case WS_CODE_HOOK:
        ws_deep_enter_hooked(c);
        break;
    case WS_CODE_FREE:
        ws_deep_inlined_free(c, cell(c, op->a), op->b, (uint32_t)op->imm);
        break;
    case WS_CODE_ROOT:
        WS_PUSH(&c->roots, (uint32_t)cell(c, op->a)->bits);
        break;
    case WS_CODE_DESTROYED:
        ws_frame_destroyed(c, (uint32_t)cell(c, op->a)->bits);
        break;
    case WS_CODE_STATUS:
        if (ws_undefined(cell(c, op->a)->first))
            ws_deep_undefined(c, cell(c, op->a)->first, WS_USE_STATUS, NULL);
        cell(c, op->a)->first = 0;
        break;
    case WS_CODE_ALIAS:
        if (cell(c, op->a)->bits == ws_top_call(c)->frame && ws_provenance(cell(c, op->a)->first))
            cell(c, op->a)->first = WS_PLAIN_VALUE;
        break;
    case WS_CODE_TEST:
        run_test(c, op);
        break;
    case WS_CODE_DETAILED:
        run_detailed(c, op);
        break;
    case WS_CODE_CHECK:
        ws_deep_hand_over(c, WS_DO_CHECK, cells_of(c) + op->a, detail_of(c, op)->outputs);
        ws_machine_handle(&c->m, WS_PAUSE_OTHER);
        break;
    default:
        run_plain_access(c, op);
    }
}

void ws_deep_step(ws_checker *c)
{
    const ws_deep_op *op = present_op(c);
    if (op->code == WS_CODE_CALL || op->code == WS_CODE_INDIRECT || op->code == WS_CODE_TRANSFER) {
        ws_deep_transfer(c, op);
        return;
    }
    run_op(c, op);
    if (c->m.phase == WS_RUNNING)
        ws_top_call(c)->pc++;
}

void ws_deep_take_nan(ws_checker *c)
{
    const ws_deep_op *op = present_op(c);
    take_nan(c, cell(c, op->to), ws_trace_nan_type(op->op));
    ws_top_call(c)->pc++;
}
