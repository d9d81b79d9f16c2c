/* Takes checks out of counted loops. Before such a loop, all the bytes that its groups will sweep
 * are tested at once. If they are clean, a copy of the loop runs without those groups. Otherwise
 * the usual one runs, and finds the fault where it happens. */
#include "probes/heap/job.h"
#include "probes/kit/emit.h"

/* Fewer rounds are quicker with their own checks. The limits keep a sweep's length within an i32.
 */
enum { FEWEST_REPEATS = 5, MOST_REPEATS = 1 << 23, MOST_STEP = 128, MOST_BYTES = 256 };

/* Widens a sweep to take in another that runs beside it. */
static bool merge(ws_sweep *into, const ws_sweep *other)
{
    int64_t distance = (int32_t)(other->address.constant - into->address.constant);
    int64_t low = WS_MIN(0, distance), high = WS_MAX(into->bytes, distance + other->bytes);
    if (!ws_linear_is_parallel(&into->address, &other->address) ||
        into->after_exit != other->after_exit || high - low > MOST_BYTES)
        return false;
    into->address.constant += (uint32_t)low;
    into->bytes = (uint32_t)(high - low);
    into->writes |= other->writes;
    return true;
}

static bool add_sweep(ws_counted_loop *loop, const ws_group *g, ws_linear address)
{
    if (!address.known || address.step + MOST_STEP > 2 * MOST_STEP)
        return false;
    address.constant += (uint32_t)(g->first - g->base) + (uint32_t)g->low;
    ws_sweep sweep = {address, (uint32_t)(g->high - g->low), g->writes, g->position > loop->exit};
    for (uint32_t i = 0; i < loop->sweep_count; i++)
        if (merge(&loop->sweeps[i], &sweep))
            return true;
    if (loop->sweep_count == WS_MAX_SWEEPS)
        return false;
    loop->sweeps[loop->sweep_count++] = sweep;
    return true;
}

static void select_loop(const ws_heap_func *f, uint32_t position)
{
    ws_heap_worker *w = f->worker;
    ws_counted_loop loop;
    ws_linear addresses[WS_MAX_LOOP_INSNS];
    if (!ws_count_loop(f->body, position, &loop, addresses))
        return;
    uint32_t end = f->body->insns.items[position].target;
    for (uint32_t at = position; at < end && w->inlined.len; at++)
        if (w->inlined.items[at].step)
            return;
    for (uint32_t at = position; at < end; at++)
        if (w->checks.items[at].kind == WS_CHECK_GROUP) {
            ws_group *g = &w->groups.items[w->checks.items[at].index];
            g->swept = add_sweep(&loop, g, addresses[at - position]);
        }
    if (!loop.sweep_count)
        return;
    w->checks.items[position] = (ws_check){WS_CHECK_LOOP, .index = (uint32_t)w->loops.len};
    WS_PUSH(&w->loops, loop);
}

/* Another thread could free a block while the loop runs. */
void ws_select_sweeps(const ws_heap_func *f)
{
    if (f->pass->config.mode & (WS_MODE_THREADS | WS_MODE_WIDE) || f->parts & WS_PART_RUNTIME ||
        !f->worker->groups.len)
        return;
    for (uint32_t at = 0; at < f->body->insns.len; at++)
        if (f->body->insns.items[at].op == WS_OP_LOOP && !f->body->insns.items[at].dead)
            select_loop(f, at);
}

/* Pushes its value in the first round. */
static void emit_linear(ws_emitter *e, const ws_linear *a)
{
    ws_emit_i32(e, a->constant);
    for (const struct ws_term *term = a->terms; term < a->terms + a->count; term++) {
        ws_emit_get(e, term->local);
        if (term->factor != 1)
            ws_emit_op_i32(e, WS_OP_I32_MUL, term->factor);
        ws_emit(e, WS_OP_I32_ADD);
    }
}

/* Adds `step` times a local. */
static void emit_steps(ws_emitter *e, uint32_t step, uint32_t local)
{
    if (!step)
        return;
    ws_emit_get(e, local);
    ws_emit_op_i32(e, WS_OP_I32_MUL, step);
    ws_emit(e, WS_OP_I32_ADD);
}

/* Works out how often the loop repeats, and pushes whether that can be used. The figure may be
 * wrong where a value wraps around, so the proof is that the loop's own test fails in that round.
 */
static void emit_repeats(ws_emitter *e, const ws_counted_loop *loop, uint32_t repeats)
{
    uint32_t step = loop->low.step - loop->high.step;
    bool inclusive = loop->order == WS_OP_I32_LE_S || loop->order == WS_OP_I32_LE_U;
    emit_linear(e, &loop->high);
    emit_linear(e, &loop->low);
    ws_emit(e, WS_OP_I32_SUB);
    ws_emit_op_i32(e, WS_OP_I32_ADD, step - 1 + inclusive);
    ws_emit_op_i32(e, WS_OP_I32_DIV_U, step);
    ws_emit_tee(e, repeats);
    ws_emit_op_i32(e, WS_OP_I32_SUB, FEWEST_REPEATS);
    ws_emit_op_i32(e, WS_OP_I32_LT_U, MOST_REPEATS);
}

static void emit_goes_on(ws_emitter *e, const ws_counted_loop *loop, uint32_t repeats)
{
    emit_linear(e, &loop->low);
    emit_steps(e, loop->low.step, repeats);
    emit_linear(e, &loop->high);
    emit_steps(e, loop->high.step, repeats);
    ws_emit(e, loop->order);
}

static void emit_sweep(const ws_heap_func *f, const ws_sweep *sweep, uint32_t repeats)
{
    ws_linear from = sweep->address;
    bool falls = (int32_t)from.step < 0;
    uint32_t stride = falls ? -from.step : from.step, skipped = sweep->after_exit ? stride : 0;
    from.constant += falls ? skipped : 0;
    emit_linear(f->e, &from);
    emit_steps(f->e, falls ? from.step : 0, repeats);
    ws_emit_i32(f->e, sweep->bytes - skipped);
    emit_steps(f->e, stride, repeats);
    ws_emit_i32(f->e, sweep->writes ? f->pass->config.constants_start : 0);
    ws_emit_i32(f->e, sweep->writes ? f->pass->config.constants_end : 0);
    ws_emit_runtime(f->pass, f->e, "check_sweep");
}

void ws_emit_sweeps(const ws_heap_func *f, uint32_t position)
{
    const ws_counted_loop *loop = &f->worker->loops.items[f->worker->checks.items[position].index];
    ws_emitter *e = f->e;
    uint32_t repeats = ws_emit_scratch(e, WS_I32, 0);
    emit_repeats(e, loop, repeats);
    ws_emit_block(e, WS_OP_IF, WS_I32);
    emit_goes_on(e, loop, repeats);
    ws_emit(e, WS_OP_I32_EQZ);
    for (uint32_t i = 0; i < loop->sweep_count; i++) {
        emit_sweep(f, &loop->sweeps[i], repeats);
        ws_emit(e, WS_OP_I32_AND);
    }
    ws_emit(e, WS_OP_ELSE);
    ws_emit_i32(e, 0);
    ws_emit(e, WS_OP_END);
}
