/* Drives the decoder: runs the inner loop, and deals with whatever makes it pause. */
#include "replay/machine.h"

bool ws_machine_next_access(const ws_machine *m, ws_access_range *range)
{
    const ws_code_op *op = ws_machine_op(m);
    const ws_op_info *info = &ws_ops[op->op];
    const ws_slot *top = m->slots.items + m->r.top;
    const ws_insn *insn =
        op->action >= WS_DO_VECTOR ? &ws_machine_running(m)->details.items[op->a].insn : NULL;
    if (op->op == WS_OP_MEMORY_COPY) {
        *range = (ws_access_range){insn->index2, top[-2].bits, top[-1].bits};
        return true;
    }
    if (info->access == WS_ACCESS_NONE)
        return false;
    unsigned pops = insn ? insn->pops : info->access == WS_ACCESS_READ ? 1 : 2;
    *range = (ws_access_range){.memory = insn ? insn->index : op->a, .size = info->bytes};
    if (__builtin_add_overflow((top - pops)->bits, insn ? insn->value : op->b, &range->address))
        range->address = UINT64_MAX;
    return true;
}

/* In a recursion, a site may run more than once at one clock: the address tells which run it was.
 */
static bool write_is_for(const ws_machine *m, const ws_access_range *range)
{
    ws_cursor c = m->log.rest;
    uint64_t memory = ws_cursor_uleb(&c);
    uint64_t address = ws_cursor_uleb(&c);
    return memory == range->memory && address - range->address < range->size;
}

static bool has_news(const ws_machine *m)
{
    return m->phase == WS_RUNNING && m->log.clock == m->r.clock &&
           m->news_site == ws_machine_op(m)->offset;
}

void ws_machine_take_news(ws_machine *m)
{
    if (!has_news(m))
        return;
    const ws_code_op *op = ws_machine_op(m);
    ws_access_range range;
    if (m->log.tag == WS_LOG_GLOBAL && op->action == WS_OP_GLOBAL_GET) {
        ws_slot value = {0};
        ws_machine_read_field(&m->log.rest, m->module->globals.items[op->a].type, &value, false);
        ws_machine_host_global(m, op->a, value);
        ws_machine_next_record(m);
    } else if (ws_machine_next_access(m, &range)) {
        /* A load has one record; a copy may have many. */
        bool more = true;
        while (more && has_news(m) && m->log.tag == WS_LOG_WRITE && write_is_for(m, &range)) {
            ws_machine_host_write(m);
            more = op->op == WS_OP_MEMORY_COPY;
        }
    }
}

static void take_nan(ws_machine *m)
{
    const ws_code_op *op = ws_machine_op(m) - 1;
    if (!ws_machine_is_next(m, WS_LOG_NAN) || m->log.field != op->offset) {
        /* The engine ran out of stack as it logged, or the log ends here. */
        if (m->log.tag == WS_LOG_VALUE || m->log.clock > m->r.clock)
            ws_machine_diverge(m, "an instruction produced a NaN whose bits the log does not have");
        return;
    }
    ws_type type = op->action == WS_DO_VECTOR ? WS_V128 : ws_trace_nan_type(op->op);
    ws_machine_read_field(&m->log.rest, type, &m->slots.items[m->r.top - 1], false);
    ws_machine_next_record(m);
}

static void check_values(ws_machine *m, const ws_code_detail *detail)
{
    const ws_slot *derived = m->slots.items + m->r.top - detail->outputs.len;
    for (size_t i = 0; i < detail->outputs.len; i++) {
        ws_slot logged = derived[i];
        if (m->log.tag != WS_LOG_VALUE && m->log.clock == m->r.clock && m->log.tag != WS_LOG_NONE &&
            m->log.tag != WS_LOG_STOP) {
            ws_machine_trap(m, "call stack exhausted");
            return;
        }
        if (!ws_machine_read_value(m, detail->outputs.items[i], &logged, true))
            return;
        if (logged.bits != derived[i].bits || logged.high != derived[i].high) {
            ws_machine_fail(m, "%s at offset 0x%x gave 0x%llx, but the replay derives 0x%llx",
                            ws_insn_info(&detail->insn)->text, detail->insn.offset,
                            (unsigned long long)logged.bits, (unsigned long long)derived[i].bits);
            return;
        }
    }
    WS_LAST(&m->frames).op++;
}

/* Runs the op that the inner loop leaves to others. */
static void run_other(ws_machine *m)
{
    ws_code *code = ws_machine_running(m);
    ws_code_op *op = &code->ops.items[WS_LAST(&m->frames).op];
    if (op->action == WS_DO_LEAVE) {
        if (m->row)
            ws_note_slots(m, WS_EFFECT_SLOT_READ, m->r.top - (uint32_t)code->results.len,
                          code->results);
        ws_machine_leave(m);
    } else if (op->action == WS_DO_TICK) {
        ws_machine_tick_failed(m);
    } else if (op->action == WS_DO_CHECK) {
        check_values(m, &code->details.items[op->a]);
    } else {
        if (op->action == WS_DO_STORAGE)
            ws_machine_take_news(m);
        if (m->phase == WS_OVER)
            return;
        op->hits++;
        m->r.step++;
        if (op->action == WS_DO_STORAGE)
            ws_machine_storage(m, &code->details.items[op->a]);
        else
            ws_machine_control(m, code, op);
    }
}

/* Traps, unless another thread has made the memory big enough. */
static void check_bounds(ws_machine *m)
{
    ws_access_range range = {0};
    ws_machine_next_access(m, &range);
    if (ws_machine_reaches(m, range.memory, range.address, range.size) || m->phase == WS_OVER)
        return;
    ws_machine_op(m)->hits++;
    ws_code_leave_run(ws_machine_op(m) + 1);
    m->r.step++;
    ws_machine_trap(m, "out of bounds memory access");
}

void ws_machine_handle(ws_machine *m, ws_pause pause)
{
    if (pause == WS_PAUSE_OTHER)
        run_other(m);
    else if (pause == WS_PAUSE_NAN)
        take_nan(m);
    else if (pause == WS_PAUSE_TRAP)
        ws_machine_trap(m, m->trap);
    else if (pause == WS_PAUSE_BOUNDS)
        check_bounds(m);
}

void ws_machine_settle(ws_machine *m)
{
    while (m->phase != WS_OVER) {
        if (m->phase != WS_RUNNING)
            ws_machine_follow_host(m);
        else if (ws_machine_stop_if_cut(m) || ws_code_is_step(ws_machine_op(m)))
            return;
        else
            ws_machine_handle(m, ws_machine_run(m, 0));
    }
}

void ws_machine_step(ws_machine *m)
{
    for (uint64_t step = m->r.step; m->r.step == step && m->phase == WS_RUNNING;) {
        if (ws_machine_op(m)->action >= WS_DO_CONTROL) {
            run_other(m);
            return;
        }
        uint32_t news_site = m->news_site;
        ws_watch watch = m->watch;
        m->news_site = 0;
        m->watch = (ws_watch){0};
        ws_pause pause = ws_machine_run(m, 1);
        m->news_site = news_site;
        m->watch = watch;
        /* Once the step is done, the ops after it are for ws_machine_settle. */
        if (m->r.step == step || pause == WS_PAUSE_NAN || pause == WS_PAUSE_TRAP)
            ws_machine_handle(m, pause);
    }
}

/* Whether the next op may write what is watched, or lead to the host's doing so. */
static bool may_hit_watch(const ws_machine *m, ws_pause pause)
{
    if (!m->watch.end)
        return false;
    const ws_code_op *op = ws_machine_op(m);
    if (pause != WS_PAUSE_OTHER)
        return pause == WS_PAUSE_WATCH || pause == WS_PAUSE_NEWS;
    if (!ws_code_is_step(op))
        return false;
    if (ws_machine_is_next(m, WS_LOG_WRITE) || ws_machine_is_next(m, WS_LOG_SIZE))
        return true;
    if (op->op != WS_OP_MEMORY_COPY && op->op != WS_OP_MEMORY_FILL && op->op != WS_OP_MEMORY_INIT)
        return false;
    const ws_slot *top = m->slots.items + m->r.top;
    return ws_watch_overlaps(&m->watch, m->watch.memory, top[-3].bits, top[-1].bits);
}

static bool in_watched_frame(const ws_machine *m)
{
    return m->frames.len <= m->watch.height ||
           (m->watch.funcs && m->watch.funcs[WS_LAST(&m->frames).func]);
}

bool ws_machine_advance(ws_machine *m, uint64_t until)
{
    while (m->r.step < until && m->phase != WS_OVER) {
        if (m->phase != WS_RUNNING) {
            ws_machine_follow_host(m);
            continue;
        }
        if (m->r.clock > m->clock_limit && ws_machine_stop_if_cut(m))
            break;
        if (in_watched_frame(m)) {
            ws_machine_settle(m);
            if (m->phase == WS_RUNNING && in_watched_frame(m))
                return false;
            continue;
        }
        ws_pause pause = ws_machine_run(m, until - m->r.step);
        if (pause == WS_PAUSE_HOOK && m->r.step < until && !ws_machine_stop_if_cut(m))
            return false;
        if (may_hit_watch(m, pause))
            return false;
        if (pause == WS_PAUSE_NEWS) {
            ws_machine_take_news(m);
            ws_machine_step(m);
        } else {
            ws_machine_handle(m, pause);
        }
    }
    ws_machine_settle(m);
    return true;
}
