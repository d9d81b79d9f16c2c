/* Mirrors of foreign memories and globals: see tracer.h. */
#include "probes/trace/tracer.h"

static bool has_mirror(const ws_tracer *t, uint32_t memory)
{
    return t->images[memory] != memory;
}

static ws_type address_type(const ws_tracer *t, uint32_t memory)
{
    return ws_address_type(&t->module->memories.items[memory]);
}

/* Engines align memories alike, and addresses that differ only in their high bits evict each other
 * from the first-level cache of AMD's processors. So a mirror lies this far into its memory, which
 * has a page more, unless there is no room for one. */
enum { SKEW = 4096 + 2048 + 64 };

/* Another thread may grow a shared memory at any moment. Untouched pages cost nothing. */
static uint64_t first_pages(const ws_limits *limits)
{
    return limits->shared ? limits->max : limits->min;
}

static uint32_t skew_of(const ws_tracer *t, uint32_t memory)
{
    const ws_limits *limits = &t->module->memories.items[memory];
    uint64_t engine_limit = limits->is64 ? 1 << 18 : 1 << 16;
    return t->plan.foreign[WS_MEMORY][memory] && first_pages(limits) < engine_limit ? SKEW : 0;
}

/* An access's offset in the image. One that would overflow has trapped on the memory itself. */
static uint64_t image_offset(const ws_tracer *t, uint32_t memory, uint64_t offset)
{
    uint64_t greatest = address_type(t, memory) == WS_I64 ? UINT64_MAX : UINT32_MAX;
    return offset + WS_MIN(skew_of(t, memory), greatest - offset);
}

static void emit_size(const ws_tracer *t, ws_emitter *e, uint32_t memory, uint32_t size)
{
    if (address_type(t, memory) == WS_I64)
        ws_emit_i64(e, size);
    else
        ws_emit_i32(e, size);
}

static void emit_add(const ws_tracer *t, ws_emitter *e, uint32_t memory, uint32_t size)
{
    emit_size(t, e, memory, size);
    ws_emit(e, address_type(t, memory) == WS_I64 ? WS_OP_I64_ADD : WS_OP_I32_ADD);
}

/* Turns the address on the stack into one in the image. */
static void emit_to_image(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    emit_add(t, e, memory, skew_of(t, memory));
}

void ws_trace_add_mirrors(ws_tracer *t)
{
    const ws_module *module = t->module;
    t->images = ws_alloc(module->memories.len, sizeof *t->images);
    for (uint32_t i = 0; i < module->memories.len; i++) {
        ws_limits limits = module->memories.items[i];
        uint64_t extra = skew_of(t, i) ? 1 : 0;
        limits.min = first_pages(&limits) + extra;
        limits.has_max = false;
        limits.shared = false;
        t->images[i] = t->plan.foreign[WS_MEMORY][i] ? ws_add_memory(t->rw, limits) : i;
    }
    t->global_mirrors = ws_alloc(module->globals.len, sizeof *t->global_mirrors);
    for (uint32_t i = 0; i < module->globals.len; i++) {
        ws_type type = module->globals.items[i].type;
        bool wanted = t->plan.foreign[WS_GLOBAL][i] && !ws_type_is_ref(type);
        t->global_mirrors[i] = wanted ? ws_add_global(t->rw, type, 0) : WS_NONE;
    }
}

/* ---- The run-time's accessors. Each takes the memory, then an i64 address and an i32 length. */

enum { PARAM_MEMORY, PARAM_ADDRESS, PARAM_BYTES, PARAM_TO };

static void emit_address(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    ws_emit_get(e, PARAM_ADDRESS);
    if (address_type(t, memory) == WS_I32)
        ws_emit(e, WS_OP_I32_WRAP_I64);
}

static void emit_pages(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    ws_emit_index(e, WS_OP_MEMORY_SIZE, memory);
    if (address_type(t, memory) == WS_I32)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
}

static void emit_memory_bytes(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    emit_pages(t, e, memory);
    ws_emit_i64(e, WS_PAGE);
    ws_emit(e, WS_OP_I64_MUL);
}

static void emit_image_difference(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    emit_address(t, e, memory);
    ws_emit_mem(e, WS_OP_I64_LOAD, memory, 0);
    emit_address(t, e, memory);
    ws_emit_mem(e, WS_OP_I64_LOAD, t->images[memory], skew_of(t, memory));
    ws_emit(e, WS_OP_I64_XOR);
}

static void emit_image_update(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    if (!has_mirror(t, memory))
        return;
    emit_address(t, e, memory);
    emit_to_image(t, e, memory);
    emit_address(t, e, memory);
    ws_emit_get(e, PARAM_BYTES);
    if (address_type(t, memory) == WS_I64)
        ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit_index2(e, WS_OP_MEMORY_COPY, t->images[memory], memory);
}

static void emit_image_read(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    ws_emit_get(e, PARAM_TO);
    emit_address(t, e, memory);
    emit_to_image(t, e, memory);
    ws_emit_get(e, PARAM_BYTES);
    ws_emit_index2(e, WS_OP_MEMORY_COPY, t->probe->memory, t->images[memory]);
}

static const struct accessor {
    const char *name;
    void (*emit)(const ws_tracer *t, ws_emitter *e, uint32_t memory);
} accessors[] = {
    {"memory_bytes", emit_memory_bytes},
    {"image_difference", emit_image_difference},
    {"image_update", emit_image_update},
    {"image_read", emit_image_read},
};

static uint32_t add_accessor(const ws_tracer *t, const struct accessor *accessor, uint32_t type)
{
    uint32_t func = ws_add_func(t->rw, type, accessor->name);
    ws_emitter *e = ws_begin_func(t->rw, func);
    uint32_t count = (uint32_t)t->module->memories.len;
    for (uint32_t memory = 1; memory < count; memory++) {
        ws_emit_get(e, PARAM_MEMORY);
        ws_emit_op_i32(e, WS_OP_I32_EQ, memory);
        ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
        accessor->emit(t, e, memory);
        ws_emit(e, WS_OP_RETURN);
        ws_emit(e, WS_OP_END);
    }
    if (count)
        accessor->emit(t, e, 0);
    else
        ws_emit(e, WS_OP_UNREACHABLE);
    ws_end_func(e);
    return func;
}

uint32_t ws_trace_resolve(void *tracer, ws_probe *probe, ws_str name, uint32_t type)
{
    (void)probe;
    for (size_t i = 0; i < WS_COUNT_OF(accessors); i++)
        if (ws_str_is(name, accessors[i].name))
            return add_accessor(tracer, &accessors[i], type);
    return WS_NONE;
}

/* ---- Sizes and first contents. */

static void emit_size_check(const ws_tracer *t, ws_emitter *e, uint32_t memory)
{
    const ws_limits *limits = &t->module->memories.items[memory];
    uint32_t logged = ws_add_global(t->rw, WS_I64, limits->min);
    emit_pages(t, e, memory);
    ws_emit_index(e, WS_OP_GLOBAL_GET, logged);
    ws_emit(e, WS_OP_I64_NE);
    ws_emit_unlikely(e);
    if (!limits->shared) {
        ws_emit_index(e, WS_OP_MEMORY_SIZE, memory);
        emit_add(t, e, memory, skew_of(t, memory) ? 1 : 0);
        ws_emit_index(e, WS_OP_MEMORY_SIZE, t->images[memory]);
        ws_emit(e, limits->is64 ? WS_OP_I64_SUB : WS_OP_I32_SUB);
        ws_emit_index(e, WS_OP_MEMORY_GROW, t->images[memory]);
        ws_emit(e, WS_OP_DROP);
    }
    emit_pages(t, e, memory);
    ws_emit_index(e, WS_OP_GLOBAL_SET, logged);
    ws_emit_i32(e, WS_LOG_SIZE);
    ws_emit_i32(e, memory);
    ws_emit_call(e, t->rt.begin);
    ws_emit_index(e, WS_OP_GLOBAL_GET, logged);
    ws_emit_call(e, t->rt.put);
    ws_emit_call(e, t->rt.commit);
    ws_emit(e, WS_OP_END);
}

void ws_trace_add_sizes(ws_tracer *t)
{
    ws_emitter *e = NULL;
    t->sizes = WS_NONE;
    for (uint32_t memory = 0; memory < t->module->memories.len; memory++) {
        if (!has_mirror(t, memory))
            continue;
        if (!e) {
            t->sizes = ws_add_func(t->rw, ws_add_type(t->rw, WS_NO_TYPES, WS_NO_TYPES), "sizes");
            e = ws_begin_func(t->rw, t->sizes);
        }
        emit_size_check(t, e, memory);
    }
    if (e)
        ws_end_func(e);
}

void ws_trace_emit_sizes(const ws_tracer *t, ws_emitter *e)
{
    if (t->sizes != WS_NONE)
        ws_emit_call(e, t->sizes);
}

static void emit_initialiser(const ws_tracer *t, ws_emitter *e, ws_span init)
{
    ws_cursor c = ws_module_cursor(t->module, init);
    ws_branch_vec none = {0};
    while (ws_cursor_left(&c) > 1) {
        ws_insn insn;
        ws_insn_read(&c, &insn, &none);
        ws_emit_insn(e, &insn, NULL);
    }
}

void ws_trace_emit_mirror_start(const ws_tracer *t, ws_emitter *e)
{
    ws_trace_emit_sizes(t, e);
    WS_EACH (data, &t->module->datas) {
        if (data->mode != WS_ACTIVE || !has_mirror(t, data->memory))
            continue;
        emit_initialiser(t, e, data->offset);
        emit_to_image(t, e, data->memory);
        emit_initialiser(t, e, data->offset);
        emit_size(t, e, data->memory, data->bytes.size);
        ws_emit_index2(e, WS_OP_MEMORY_COPY, t->images[data->memory], data->memory);
    }
    for (uint32_t i = 0; i < t->module->globals.len; i++) {
        if (t->global_mirrors[i] == WS_NONE)
            continue;
        ws_emit_index(e, WS_OP_GLOBAL_GET, i);
        ws_emit_index(e, WS_OP_GLOBAL_SET, t->global_mirrors[i]);
    }
}

/* ---- Instructions. Their operands are parked in scratch locals, the address in slot 0. */

typedef struct raw_access {
    ws_op load, store;
    ws_type type;
} raw_access;

static const raw_access raw_by_width[] = {
    [1] = {WS_OP_I32_LOAD8_U, WS_OP_I32_STORE8, WS_I32},
    [2] = {WS_OP_I32_LOAD16_U, WS_OP_I32_STORE16, WS_I32},
    [4] = {WS_OP_I32_LOAD, WS_OP_I32_STORE, WS_I32},
    [8] = {WS_OP_I64_LOAD, WS_OP_I64_STORE, WS_I64},
    [16] = {WS_OP_V128_LOAD, WS_OP_V128_STORE, WS_V128},
};

static void emit_on_memory(ws_emitter *e, const ws_insn *insn, ws_types inputs)
{
    ws_trace_emit_unpark(e, inputs);
    ws_emit_original(e, insn);
}

/* For an instruction with a memarg. */
static void emit_on_image(const ws_tracer *t, ws_emitter *e, const ws_insn *insn, ws_types inputs)
{
    ws_insn copy = *insn;
    copy.index = t->images[insn->index];
    copy.value = image_offset(t, insn->index, insn->value);
    emit_on_memory(e, &copy, inputs);
}

static void emit_raw_on_image(const ws_tracer *t, ws_emitter *e, ws_op op, const ws_insn *insn)
{
    ws_emit_mem(e, op, t->images[insn->index], image_offset(t, insn->index, insn->value));
}

static void emit_stale(const ws_tracer *t, ws_emitter *e, const ws_insn *insn, ws_type address)
{
    ws_emit_i32(e, insn->offset);
    ws_emit_get_wide(e, ws_emit_scratch(e, address, 0), address);
    ws_emit_i64(e, insn->value);
    ws_emit_i32(e, insn->index * 32 + ws_insn_info(insn)->bytes);
    ws_emit_call(e, t->rt.stale);
}

/* Compares the bytes, and then loads them. */
static void emit_load(const ws_tracer *t, ws_emitter *e, const ws_insn *insn, ws_types inputs)
{
    const raw_access *raw = &raw_by_width[ws_insn_info(insn)->bytes];
    uint32_t memory = insn->index;
    uint32_t address = ws_emit_scratch(e, inputs.items[0], 0);
    ws_emit_get(e, address);
    ws_emit_mem(e, raw->load, memory, insn->value);
    ws_emit_get(e, address);
    emit_raw_on_image(t, e, raw->load, insn);
    ws_trace_emit_differ(e, raw->type);
    ws_emit_unlikely(e);
    emit_stale(t, e, insn, inputs.items[0]);
    ws_emit(e, WS_OP_END);
    /* A shared memory may have changed again, and the guest must get what the log says. */
    if (t->module->memories.items[memory].shared)
        emit_on_image(t, e, insn, inputs);
    else
        emit_on_memory(e, insn, inputs);
}

/* An integer can be compared as it is loaded, unless another thread may change it meanwhile. */
static void emit_integer_load(const ws_tracer *t, ws_emitter *e, const ws_insn *insn,
                              ws_types inputs, ws_type type)
{
    uint32_t value = ws_emit_scratch(e, type, 1);
    emit_on_memory(e, insn, inputs);
    ws_emit_tee(e, value);
    emit_on_image(t, e, insn, inputs);
    ws_trace_emit_differ(e, type);
    ws_emit_unlikely(e);
    emit_stale(t, e, insn, inputs.items[0]);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, value);
}

/* An atomic read happens once, so the mirror learns the old value from the instruction's result. */
static void emit_atomic(const ws_tracer *t, ws_emitter *e, const ws_insn *insn, ws_types inputs,
                        ws_type result_type)
{
    uint32_t width = ws_insn_info(insn)->bytes;
    const raw_access *raw = &raw_by_width[width];
    uint32_t address = ws_emit_scratch(e, inputs.items[0], 0);
    uint32_t result = ws_emit_scratch(e, result_type, 3);
    uint32_t bits = ws_emit_scratch(e, raw->type, 4);
    emit_on_memory(e, insn, inputs);
    ws_emit_at(e, insn->offset);
    ws_emit_tee(e, result);
    if (result_type != raw->type)
        ws_emit(e, WS_OP_I32_WRAP_I64);
    ws_emit_tee(e, bits);
    ws_emit_get(e, address);
    emit_raw_on_image(t, e, raw->load, insn);
    ws_trace_emit_differ(e, raw->type);
    ws_emit_unlikely(e);
    ws_emit_get(e, address);
    ws_emit_get(e, bits);
    emit_raw_on_image(t, e, raw->store, insn);
    ws_emit_i32(e, insn->offset);
    ws_emit_i32(e, insn->index);
    ws_emit_get_wide(e, address, inputs.items[0]);
    ws_emit_i64(e, insn->value);
    ws_emit(e, WS_OP_I64_ADD);
    ws_emit_i32(e, width);
    ws_emit_call(e, t->rt.image);
    ws_emit(e, WS_OP_END);
    if (ws_insn_info(insn)->access == WS_ACCESS_UPDATE) {
        emit_on_image(t, e, insn, inputs);
        ws_emit(e, WS_OP_DROP);
    }
    ws_emit_get(e, result);
}

static void emit_source_check(const ws_tracer *t, ws_emitter *e, const ws_insn *insn,
                              ws_types inputs)
{
    ws_emit_i32(e, insn->offset);
    ws_emit_i32(e, insn->index2);
    ws_emit_get_wide(e, ws_emit_scratch(e, inputs.items[1], 1), inputs.items[1]);
    ws_emit_get_wide(e, ws_emit_scratch(e, inputs.items[2], 2), inputs.items[2]);
    ws_emit_call(e, t->rt.source);
}

/* memory.copy, memory.fill or memory.init. A destination that has no mirror takes a copy again,
 * from the image, which is what the log says was copied. */
static void emit_bulk(const ws_tracer *t, ws_emitter *e, const ws_insn *insn, ws_types inputs)
{
    bool copies = insn->op == WS_OP_MEMORY_COPY;
    if (copies && has_mirror(t, insn->index2))
        emit_source_check(t, e, insn, inputs);
    emit_on_memory(e, insn, inputs);

    ws_insn again = *insn;
    uint32_t *destination = insn->op == WS_OP_MEMORY_INIT ? &again.index2 : &again.index;
    ws_emit_get(e, ws_emit_scratch(e, inputs.items[0], 0));
    emit_to_image(t, e, *destination);
    *destination = t->images[*destination];
    ws_emit_get(e, ws_emit_scratch(e, inputs.items[1], 1));
    if (copies) {
        emit_to_image(t, e, insn->index2);
        again.index2 = t->images[insn->index2];
    }
    ws_emit_get(e, ws_emit_scratch(e, inputs.items[2], 2));
    ws_emit_original(e, &again);
}

static void emit_store(const ws_tracer *t, ws_emitter *e, const ws_insn *insn, ws_types inputs)
{
    emit_on_memory(e, insn, inputs);
    emit_on_image(t, e, insn, inputs);
}

static void emit_global(const ws_tracer *t, ws_emitter *e, const ws_insn *insn)
{
    ws_type type = t->module->globals.items[insn->index].type;
    uint32_t mirror = t->global_mirrors[insn->index];
    uint32_t value = ws_emit_scratch(e, type, 0);
    if (insn->op == WS_OP_GLOBAL_SET) {
        ws_emit_tee(e, value);
        ws_emit_index(e, WS_OP_GLOBAL_SET, mirror);
        ws_emit_get(e, value);
        ws_emit_original(e, insn);
        return;
    }
    ws_emit_original(e, insn);
    ws_emit_tee(e, value);
    ws_emit_index(e, WS_OP_GLOBAL_GET, mirror);
    ws_trace_emit_differ(e, type);
    ws_emit_unlikely(e);
    ws_emit_i32(e, WS_LOG_GLOBAL);
    ws_emit_i32(e, insn->offset);
    ws_emit_call(e, t->rt.begin);
    ws_trace_emit_words(e, value, type, t->rt.put);
    ws_emit_call(e, t->rt.commit);
    ws_emit_get(e, value);
    ws_emit_index(e, WS_OP_GLOBAL_SET, mirror);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, value);
}

static bool touches_mirror(const ws_tracer *t, const ws_insn *insn)
{
    switch (insn->op) {
    case WS_OP_GLOBAL_GET:
    case WS_OP_GLOBAL_SET:
        return t->global_mirrors[insn->index] != WS_NONE;
    case WS_OP_MEMORY_COPY:
        return has_mirror(t, insn->index) || has_mirror(t, insn->index2);
    case WS_OP_MEMORY_INIT:
        return has_mirror(t, insn->index2);
    case WS_OP_MEMORY_FILL:
        return has_mirror(t, insn->index);
    default:
        return ws_insn_info(insn)->access != WS_ACCESS_NONE && has_mirror(t, insn->index) &&
               !ws_trace_logs_result(&t->plan, t->module, insn);
    }
}

bool ws_trace_emit_mirrored(const ws_tracer *t, ws_emitter *e, const ws_body *body,
                            const ws_insn *insn)
{
    if (!touches_mirror(t, insn))
        return false;
    const ws_op_info *info = ws_insn_info(insn);
    if (info->imm == WS_IMM_GLOBAL) {
        emit_global(t, e, insn);
        return true;
    }
    ws_types inputs = ws_insn_inputs(body, insn);
    ws_type result = insn->pushes ? ws_insn_outputs(body, insn).items[0] : WS_UNKNOWN;
    ws_trace_emit_park(e, inputs);
    if (ws_op_has(insn->op, WS_FLAG_BULK))
        emit_bulk(t, e, insn, inputs);
    else if (!insn->pushes)
        emit_store(t, e, insn, inputs);
    else if (info->feature == WS_FEATURE_THREADS)
        emit_atomic(t, e, insn, inputs, result);
    else if ((result == WS_I32 || result == WS_I64) &&
             !t->module->memories.items[insn->index].shared)
        emit_integer_load(t, e, insn, inputs, result);
    else
        emit_load(t, e, insn, inputs);
    return true;
}
