/* Emits the checks that select.c chose. */
#include "probes/heap/job.h"
#include "probes/kit/emit.h"
#include "probes/wasi_layer.h"
#include "recognize/assemblyscript.h"

/* Scratch slots. Operands take those from PARKED up. No other file uses those of the windows. */
enum { ADDRESS, PARKED, WINDOWS = 64 };
enum { MAX_FOLDED = 1 << 16, SHORT_RANGE = 56 };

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

/* Gives a local that holds `base` + `by`. */
static uint32_t emit_address(const ws_heap_func *f, uint32_t base, uint64_t by)
{
    if (!by)
        return base;
    uint32_t address = ws_emit_scratch(f->e, f->pass->found.facts.address, ADDRESS);
    ws_emit_get(f->e, base);
    if (f->pass->found.facts.wide) {
        ws_emit_i64(f->e, by);
        ws_emit(f->e, WS_OP_I64_ADD);
    } else {
        ws_emit_op_i32(f->e, WS_OP_I32_ADD, (uint32_t)by);
    }
    ws_emit_set(f->e, address);
    return address;
}

/* How a source reads the shadow. With its base plus `added` as the address, bit N is for the byte
 * at that address + `folded` / 8 * 8 + N. So a small offset goes into the load's own. */
typedef struct reading {
    uint64_t added;
    uint32_t folded, bits;
    uint64_t origin; /* the byte of bit 0, in the terms of ws_group.first */
} reading;

static reading reading_of(const ws_heap_func *f, const ws_group *source)
{
    uint64_t low = (uint64_t)(int64_t)source->read_low;
    uint64_t by = f->body->insns.items[source->position].value + low;
    uint32_t span = (uint32_t)(source->read_high - source->read_low);
    uint32_t folded = by < MAX_FOLDED && span + by % 8 <= WS_MAX_SPAN ? (uint32_t)by : 0;
    return (reading){by - folded, folded, span + folded % 8, source->first + low - folded % 8};
}

static bool is_long(const reading *r)
{
    return r->bits > 25;
}

/* Pushes the shadow's bits from the multiple of 8 at or below the address. */
static void emit_shadow(const ws_heap_func *f, const reading *r, uint32_t address)
{
    ws_op load = is_long(r)    ? WS_OP_I64_LOAD
                 : r->bits > 9 ? WS_OP_I32_LOAD
                 : r->bits > 1 ? WS_OP_I32_LOAD16_U
                               : WS_OP_I32_LOAD8_U;
    ws_emit_get(f->e, address);
    ws_emit_narrow(f->pass, f->e);
    ws_emit_op_i32(f->e, WS_OP_I32_SHR_U, 3);
    ws_emit_mem(f->e, load, f->pass->probe->memory, WS_SHADOW + r->folded / 8);
}

static void emit_bits(const ws_heap_func *f, const reading *r, uint32_t address)
{
    emit_shadow(f, r, address);
    ws_emit_get(f->e, address);
    ws_emit_narrow(f->pass, f->e);
    ws_emit_op_i32(f->e, WS_OP_I32_AND, 7);
    if (is_long(r))
        ws_emit(f->e, WS_OP_I64_EXTEND_I32_U);
    ws_emit(f->e, is_long(r) ? WS_OP_I64_SHR_U : WS_OP_I32_SHR_U);
}

static void emit_nonzero(ws_emitter *e, const reading *r)
{
    if (is_long(r))
        ws_emit_op_i64(e, WS_OP_I64_NE, 0);
}

/* Turns the bits into whether any byte of the group is poisoned. */
static void emit_mask(const ws_heap_func *f, const reading *r, const ws_group *g)
{
    const ws_check *checks = f->worker->checks.items;
    uint64_t mask = 0;
    for (uint32_t at = g->position; at; at = checks[at].next)
        mask |= ((UINT64_C(1) << (checks[at].flags & WS_SITE_BYTES)) - 1)
                << ((int32_t)(g->first - r->origin) + checks[at].distance);
    if (is_long(r) && mask >> 32) {
        ws_emit_op_i64(f->e, WS_OP_I64_AND, mask);
        emit_nonzero(f->e, r);
        return;
    }
    if (is_long(r))
        ws_emit(f->e, WS_OP_I32_WRAP_I64);
    ws_emit_op_i32(f->e, WS_OP_I32_AND, (uint32_t)mask);
}

/* Constants may be read, so they are not poisoned. This adds to a condition whether the address in
 * a local, plus anything from `by` to `by` + `span`, is that of a constant. */
static void emit_or_constant(const ws_heap_job *pass, ws_emitter *e, uint32_t local, uint32_t by,
                             uint32_t span)
{
    const ws_heap_config *config = &pass->config;
    ws_emit_get(e, local);
    ws_emit_narrow(pass, e);
    ws_emit_op_i32(e, WS_OP_I32_ADD, by + span - config->constants_start);
    ws_emit_op_i32(e, WS_OP_I32_LT_U, config->constants_end - config->constants_start + span);
    ws_emit(e, WS_OP_I32_OR);
}

/* Floats and vectors are mostly in long arrays, far from any red zone. There, it is quicker to ask
 * first whether anything nearby is poisoned. Elsewhere that branch would often be mispredicted. */
static bool is_bulk_data(const ws_heap_func *f, const ws_insn *insn)
{
    ws_types data = insn->pushes ? ws_insn_outputs(f->body, insn) : ws_insn_inputs(f->body, insn);
    ws_type type = data.items[data.len - 1];
    return type == WS_F32 || type == WS_F64 || type == WS_V128;
}

/* Opens the code that runs if the condition holds, or if the group may store to a constant. */
static void emit_if_suspect(const ws_heap_func *f, const ws_group *g, uint32_t base)
{
    const ws_check *checks = f->worker->checks.items;
    if (g->writes && f->pass->config.constants_end) {
        int32_t low = INT32_MAX, high = INT32_MIN;
        for (uint32_t at = g->position; at; at = checks[at].next) {
            if (!(checks[at].flags & WS_SITE_WRITES))
                continue;
            low = WS_MIN(low, checks[at].distance);
            high = WS_MAX(high, checks[at].distance);
        }
        emit_or_constant(f->pass, f->e, base, (uint32_t)(g->first - g->base) + (uint32_t)low,
                         (uint32_t)(high - low));
    }
    ws_emit_unlikely(f->e);
}

/* Opens the code that runs if the group may be at fault, and gives the number of its blocks. */
static int emit_tests(const ws_heap_func *f, const ws_group *g, uint32_t base)
{
    const ws_group *source = &f->worker->groups.items[g->source];
    reading r = reading_of(f, source);
    bool rough = !source->window && is_bulk_data(f, &f->body->insns.items[g->position]);
    if (source == g) {
        uint32_t address = emit_address(f, base, r.added);
        if (rough) {
            emit_shadow(f, &r, address);
            emit_nonzero(f->e, &r);
            emit_if_suspect(f, g, base);
        }
        emit_bits(f, &r, address);
    }
    if (source->window)
        ws_emit_index(
            f->e, source == g ? WS_OP_LOCAL_TEE : WS_OP_LOCAL_GET,
            ws_emit_scratch(f->e, is_long(&r) ? WS_I64 : WS_I32, WINDOWS + source->window));
    emit_mask(f, &r, g);
    emit_if_suspect(f, g, base);
    return 1 + rough;
}

static void emit_slow_path(const ws_heap_func *f, const ws_group *g, uint32_t base)
{
    const ws_check *checks = f->worker->checks.items;
    const ws_insn *insns = f->body->insns.items;
    uint64_t by = insns[g->position].value + (uint64_t)(int64_t)g->low;
    uint32_t folded = by < MAX_FOLDED ? (uint32_t)by : 0;
    uint32_t address = emit_address(f, base, by - folded);
    for (uint32_t at = g->position; at; at = checks[at].next) {
        uint32_t distance = folded + (uint32_t)(checks[at].distance - g->low);
        ws_emit_get(f->e, address);
        ws_emit_top(f);
        ws_emit_i64(f->e,
                    access_code(ws_as_is_generated(&f->pass->found, f->body) ? 0 : insns[at].offset,
                                checks[at].flags | distance << WS_SITE_DISTANCE_SHIFT));
        ws_emit_call(f->e, f->pass->check_access);
    }
}

static void emit_group(const ws_heap_func *f, const ws_check *check)
{
    const ws_group *g = &f->worker->groups.items[check->index];
    const ws_insn *insn = &f->body->insns.items[g->position];
    if (g->swept && f->swept)
        return;
    uint32_t base = check->local;
    if (base == WS_NONE) {
        park(f, insn);
        base = parked(f, insn, 0);
    }
    int open = f->compact ? 0 : emit_tests(f, g, base);
    emit_slow_path(f, g, base);
    for (; open > 0; open--)
        ws_emit(f->e, WS_OP_END);
    if (check->local == WS_NONE)
        unpark(f, insn);
}

static void emit_range(const ws_heap_func *f, uint32_t address, uint32_t bytes, ws_type bytes_type,
                       uint64_t access)
{
    ws_emit_get(f->e, address);
    ws_emit_get(f->e, bytes);
    if (bytes_type != f->pass->found.facts.address)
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
                   access_code(insn->offset,
                               WS_SITE_WRITES |
                                   (insn->op == WS_OP_MEMORY_INIT ? WS_SITE_LOADS_DATA : 0u)));
    unpark(f, insn);
}

/* Pushes the run-time's first two arguments, and then the function's first parameters. */
static void emit_parameters(const ws_heap_func *f, uint32_t count)
{
    ws_emit_instance(f->pass, f->e, WS_AT_THREAD);
    ws_emit_top(f);
    for (uint32_t i = 0; i < count; i++) {
        ws_emit_get(f->e, i);
        ws_emit_narrow(f->pass, f->e);
    }
}

/* Pushes whether parameter `a` lies after parameter `b`, by less than the length. */
static void emit_starts_within(const ws_heap_func *f, uint32_t a, uint32_t b)
{
    bool wide = f->pass->found.facts.wide;
    ws_emit_get(f->e, a);
    ws_emit_get(f->e, b);
    ws_emit(f->e, wide ? WS_OP_I64_SUB : WS_OP_I32_SUB);
    ws_emit_get(f->e, 2);
    ws_emit(f->e, wide ? WS_OP_I64_LT_U : WS_OP_I32_LT_U);
}

void ws_emit_parameter_checks(const ws_heap_func *f)
{
    uint32_t site = f->body->insns.items[0].offset;
    ws_type address = f->pass->found.facts.address;
    if (f->parts & WS_PART_COPIES)
        emit_range(f, 1, 2, address, access_code(site, 0));
    if (f->parts & (WS_PART_COPIES | WS_PART_FILLS))
        emit_range(f, 0, 2, address, access_code(site, WS_SITE_WRITES));
    if (f->parts & WS_PART_STRCPY) {
        emit_parameters(f, 2);
        ws_emit_i32(f->e, site);
        ws_emit_runtime(f->pass, f->e, "check_strcpy");
    }
    if (!(f->parts & WS_PART_MEMCPY))
        return;
    /* Both hold for equal ranges, which compilers pass when a struct is assigned to itself. */
    emit_starts_within(f, 0, 1);
    emit_starts_within(f, 1, 0);
    ws_emit(f->e, WS_OP_I32_XOR);
    ws_emit_unlikely(f->e);
    emit_parameters(f, 3);
    ws_emit_i32(f->e, site);
    ws_emit_runtime(f->pass, f->e, "check_overlap");
    ws_emit(f->e, WS_OP_END);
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
    ws_emit_index(e, WS_OP_GLOBAL_GET, f->pass->stack_low);
    ws_emit(e, WS_OP_I32_SUB);
    emit_lowered_by(f, insn);
    ws_emit(e, WS_OP_I32_LT_U);
    ws_emit_unlikely(e);
    ws_emit_instance(f->pass, e, WS_AT_THREAD);
    ws_emit_top(f);
    ws_emit_get(e, parked(f, insn, 0));
    ws_emit_narrow(f->pass, e);
    emit_lowered_by(f, insn);
    ws_emit_i32(e, insn->offset);
    ws_emit_runtime(f->pass, e, "check_stack");
    ws_emit(e, WS_OP_END);
    unpark(f, insn);
}

/* After the stack pointer has been set. */
static void emit_stack_switch(const ws_heap_func *f)
{
    ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->pass->found.facts.stack_pointer);
    ws_emit_narrow(f->pass, f->e);
    ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->pass->stack_low);
    ws_emit(f->e, WS_OP_I32_SUB);
    ws_emit_index(f->e, WS_OP_GLOBAL_GET, f->pass->stack_size);
    ws_emit(f->e, WS_OP_I32_GT_U);
    ws_emit_unlikely(f->e);
    ws_emit_call(f->e, f->pass->switch_stack);
    ws_emit(f->e, WS_OP_END);
}

/* The run-time hears of a step on a header after it, and of the others before them. */
static void emit_inlined_step(const ws_heap_func *f, const ws_insn *insn, ws_inlined_site site)
{
    static const char *const hooks[] = {[WS_STEP_REQUEST] = "heap_inlined_request",
                                        [WS_STEP_SIZE] = "heap_inlined_size",
                                        [WS_STEP_HEADER] = "heap_inlined_header",
                                        [WS_STEP_FREE] = "heap_inlined_free"};
    bool on_header = site.step == WS_STEP_SIZE || site.step == WS_STEP_HEADER;
    if (on_header) {
        park(f, insn);
        unpark(f, insn);
        ws_emit_original(f->e, insn);
    }
    emit_parameters(f, 0);
    ws_emit_get(f->e, on_header ? parked(f, insn, 0) : site.local);
    ws_emit_narrow(f->pass, f->e);
    ws_emit_op_i32(f->e, WS_OP_I32_ADD, (on_header ? (uint32_t)insn->value : 0) + site.header);
    ws_emit_i32(f->e, insn->offset);
    ws_emit_i32(f->e, f->worker->inlined_family);
    ws_emit_runtime(f->pass, f->e, hooks[site.step]);
    if (!on_header)
        ws_emit_original(f->e, insn);
}

void ws_emit_checked(const ws_heap_func *f, uint32_t position)
{
    const ws_insn *insn = &f->body->insns.items[position];
    if (f->worker->inlined.len && f->worker->inlined.items[position].step) {
        emit_inlined_step(f, insn, f->worker->inlined.items[position]);
        return;
    }
    const ws_check *check = &f->worker->checks.items[position];
    if (check->kind == WS_CHECK_GROUP)
        emit_group(f, check);
    else if (check->kind == WS_CHECK_STACK)
        emit_stack_check(f, insn);
    else if (f->pass->check && !(f->parts & (WS_PART_COPIES | WS_PART_FILLS | WS_PART_RUNTIME)) &&
             (insn->op == WS_OP_MEMORY_COPY || insn->op == WS_OP_MEMORY_FILL ||
              insn->op == WS_OP_MEMORY_INIT))
        emit_bulk(f, insn);
    ws_emit_original(f->e, insn);
    if (check->kind == WS_CHECK_STACK_SWITCH)
        emit_stack_switch(f);
}

/* Most ranges are short and clean: those return after one look at the shadow. */
static void emit_short_range(const ws_heap_job *pass, ws_emitter *e)
{
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_SHR_U, 3);
    ws_emit_mem(e, WS_OP_I64_LOAD, pass->probe->memory, WS_SHADOW);
    ws_emit_get(e, 0);
    ws_emit_op_i32(e, WS_OP_I32_AND, 7);
    ws_emit(e, WS_OP_I64_EXTEND_I32_U);
    ws_emit(e, WS_OP_I64_SHR_U);
    ws_emit_i64(e, UINT64_C(1) << SHORT_RANGE);
    ws_emit(e, WS_OP_I64_OR);
    ws_emit(e, WS_OP_I64_CTZ);
    ws_emit(e, WS_OP_I32_WRAP_I64);
    ws_emit_get(e, 1);
    ws_emit(e, WS_OP_I32_LT_U);
    if (pass->config.constants_end) {
        ws_emit_get(e, 3);
        ws_emit_i64(e, (uint64_t)WS_SITE_WRITES << 32);
        ws_emit(e, WS_OP_I64_AND);
        ws_emit(e, WS_OP_I64_EQZ);
        ws_emit(e, WS_OP_I32_EQZ);
        ws_emit_i32(e, 0);
        emit_or_constant(pass, e, 0, 0, 0);
        ws_emit(e, WS_OP_I32_AND);
        ws_emit(e, WS_OP_I32_OR);
    }
    ws_emit(e, WS_OP_I32_EQZ);
    ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
    ws_emit(e, WS_OP_RETURN);
    ws_emit(e, WS_OP_END);
}

/* These keep each check's own code short. */
static void write_slow_paths(ws_heap_job *pass)
{
    ws_type address = pass->found.facts.address;
    ws_emitter *e = ws_begin_procedure(pass, WS_TYPES(address, WS_I32, WS_I64),
                                       "wasmscope.check_access", &pass->check_access);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, 1);
    ws_emit_get(e, 0);
    ws_emit_widen(pass, e);
    ws_emit_get(e, 2);
    ws_emit_runtime(pass, e, "check_access");
    ws_end_func(e);

    e = ws_begin_procedure(pass, WS_TYPES(address, address, WS_I32, WS_I64),
                           "wasmscope.check_range", &pass->check_range);
    if (!pass->found.facts.wide)
        emit_short_range(pass, e);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_get(e, 2);
    for (uint32_t i = 0; i < 2; i++) {
        ws_emit_get(e, i);
        ws_emit_widen(pass, e);
    }
    ws_emit_get(e, 3);
    ws_emit_runtime(pass, e, "check_range");
    ws_end_func(e);
}

static uint32_t write_buffer_check(const ws_heap_job *pass, uint32_t flags)
{
    uint32_t func;
    ws_emitter *e =
        ws_begin_procedure(pass, WS_TYPES(WS_I64, WS_I64, WS_I32), "wasmscope.check_buffer", &func);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->top);
    ws_emit_get(e, 0);
    ws_emit_get(e, 1);
    ws_emit_i64(e, (uint64_t)flags << 32);
    ws_emit_runtime(pass, e, "check_range");
    ws_end_func(e);
    return func;
}

/* libc allocates the arguments, and forgets them once main returns. */
static void keep_arguments(void *context, ws_emitter *e, const ws_wasi_call *call)
{
    const ws_heap_job *pass = context;
    if (call->wasi->id != WS_WASI_ARGS_GET && call->wasi->id != WS_WASI_ENVIRON_GET)
        return;
    for (uint32_t i = 0; i < 2; i++) {
        ws_emit_get(e, i);
        ws_emit_runtime(pass, e, "heap_root");
    }
}

/* Asks the run-time which stack the stack pointer is on. */
static void write_switch_stack(ws_heap_job *pass)
{
    pass->stack_low = ws_add_global(pass->probe->rw, WS_I32, 0);
    pass->stack_size = ws_add_global(pass->probe->rw, WS_I32, 0);
    ws_emitter *e =
        ws_begin_procedure(pass, WS_NO_TYPES, "wasmscope.switch_stack", &pass->switch_stack);
    uint32_t room = ws_emit_local(e, WS_I64);
    ws_emit_instance(pass, e, WS_AT_THREAD);
    ws_emit_index(e, WS_OP_GLOBAL_GET, pass->found.facts.stack_pointer);
    ws_emit_narrow(pass, e);
    ws_emit_runtime(pass, e, "heap_stack_moved");
    ws_emit_tee(e, room);
    ws_emit(e, WS_OP_I32_WRAP_I64);
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->stack_low);
    ws_emit_get(e, room);
    ws_emit_i64(e, 32);
    ws_emit(e, WS_OP_I64_SHR_U);
    ws_emit(e, WS_OP_I32_WRAP_I64);
    ws_emit_index(e, WS_OP_GLOBAL_SET, pass->stack_size);
    ws_end_func(e);
}

void ws_prepare_checks(ws_heap_job *pass)
{
    const ws_recognition *found = &pass->found;
    write_slow_paths(pass);
    if (found->facts.stack_pointer != WS_NONE &&
        (found->map.stack_top || found->facts.memory_base != WS_NONE))
        write_switch_stack(pass);
    if (ws_wasi_memory(pass->probe->module) != 0)
        return;
    ws_wasi_wrap(pass->probe,
                 &(ws_wasi_hooks){.reads = write_buffer_check(pass, 0),
                                  .may_write = write_buffer_check(pass, WS_SITE_WRITES),
                                  .wrote = WS_NONE,
                                  .before = keep_arguments,
                                  .context = pass});
}
