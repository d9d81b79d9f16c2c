/* Puts the counters into one function. */
#include <assert.h>
#include <stddef.h>
#include <string.h>

#include "format/count.h"
#include "probes/count/count.h"
#include "wasm/limits.h"

typedef struct writer {
    const ws_count *count;
    ws_emitter *e;
    const ws_body *body;
    const ws_count_placement *placement;
    const ws_count_marks *marks;
    bool compact; /* calls a function for each bump */
    ws_count_frame frame;
    uint32_t next_length, next_indirect;
} writer;

static uint32_t counter_global(const writer *w, uint32_t counter)
{
    return w->count->first_global + w->count->plan.funcs[w->body->func].first_counter + counter;
}

/* From the calling context, or else from 0. */
static uint32_t counter_offset(const writer *w, uint32_t counter)
{
    const ws_count_plan *plan = &w->count->plan;
    if (plan->stacks)
        return (uint32_t)(sizeof(ws_count_context) + w->frame.sites * sizeof(ws_count_site) +
                          counter * sizeof(uint64_t));
    return plan->address + (plan->funcs[w->body->func].first_counter + counter) * 8;
}

/* Emits the base of a counter's address, and gives the offset from it. */
static uint32_t emit_counter_base(const writer *w, uint32_t counter)
{
    if (w->count->plan.stacks)
        ws_emit_get(w->e, w->frame.context);
    else
        ws_emit_i32(w->e, 0);
    return counter_offset(w, counter);
}

/* These two go around code that pushes an i64, and add it to the counter. */
static uint32_t begin_add(const writer *w, uint32_t counter)
{
    uint32_t memory = w->count->probe->memory;
    if (memory == WS_NONE) {
        ws_emit_index(w->e, WS_OP_GLOBAL_GET, counter_global(w, counter));
        return counter_global(w, counter);
    }
    emit_counter_base(w, counter);
    uint32_t offset = emit_counter_base(w, counter);
    ws_emit_mem(w->e, WS_OP_I64_LOAD, memory, offset);
    return offset;
}

static void end_add(const writer *w, uint32_t place)
{
    uint32_t memory = w->count->probe->memory;
    ws_emit(w->e, WS_OP_I64_ADD);
    if (memory == WS_NONE)
        ws_emit_index(w->e, WS_OP_GLOBAL_SET, place);
    else
        ws_emit_mem(w->e, WS_OP_I64_STORE, memory, place);
}

static void add_constant(const writer *w, uint32_t counter, uint64_t amount)
{
    uint32_t place = begin_add(w, counter);
    ws_emit_i64(w->e, amount);
    end_add(w, place);
}

static void add_one(const writer *w, uint32_t counter)
{
    uint32_t memory = w->count->probe->memory;
    if (w->compact) {
        ws_emit_i32(w->e, emit_counter_base(w, counter));
        ws_emit_call(w->e, w->count->bump);
    } else if (memory == WS_NONE) {
        add_constant(w, counter, 1);
    } else {
        ws_emit_increment(w->e, memory, w->count->plan.stacks ? w->frame.context : WS_NONE,
                          counter_offset(w, counter));
    }
}

static inline void bump(const writer *w, uint32_t counter)
{
    if (counter != WS_NONE)
        add_one(w, counter);
}

/* Copies the top operand to a scratch local. */
static uint32_t peek_operand(const writer *w, const ws_insn *insn, ws_type *type)
{
    *type = ws_insn_inputs(w->body, insn).items[insn->pops - 1];
    uint32_t local = ws_emit_scratch(w->e, *type, 0);
    ws_emit_tee(w->e, local);
    return local;
}

static void add_length(writer *w, const ws_insn *insn)
{
    ws_type type = WS_UNKNOWN;
    uint32_t length = peek_operand(w, insn, &type);
    uint32_t place = begin_add(w, w->next_length++);
    ws_emit_get(w->e, length);
    if (type == WS_I32)
        ws_emit(w->e, WS_OP_I64_EXTEND_I32_U);
    end_add(w, place);
}

static void count_target(writer *w, const ws_insn *insn)
{
    const ws_count_plan *plan = &w->count->plan;
    ws_emitter *e = w->e;
    uint32_t memory = w->count->probe->memory;
    uint32_t ways = plan->address + plan->counters * 8 +
                    w->next_indirect++ * WS_COUNT_WAYS * (uint32_t)sizeof(ws_count_way);
    ws_type type = WS_UNKNOWN;
    uint32_t operand = peek_operand(w, insn, &type);
    uint32_t index = ws_emit_scratch(e, WS_I32, 0), way = ws_emit_scratch(e, WS_I32, 1);
    ws_emit_get(e, operand);
    if (type == WS_I64) {
        ws_emit(e, WS_OP_I32_WRAP_I64);
        ws_emit_tee(e, index);
    }
    ws_emit_op_i32(e, WS_OP_I32_AND, WS_COUNT_WAYS - 1);
    ws_emit_op_i32(e, WS_OP_I32_MUL, sizeof(ws_count_way));
    ws_emit_tee(e, way);
    ws_emit_mem(e, WS_OP_I32_LOAD, memory, ways + offsetof(ws_count_way, index));
    ws_emit_get(e, index);
    ws_emit(e, WS_OP_I32_NE);
    ws_emit_unlikely(e);
    ws_emit_get(e, way);
    ws_emit_op_i32(e, WS_OP_I32_ADD, ways);
    ws_emit_get(e, index);
    ws_emit_call(e, w->count->retarget);
    ws_emit(e, WS_OP_END);
    ws_emit_get(e, way);
    ws_emit_get(e, way);
    ws_emit_mem(e, WS_OP_I64_LOAD, memory, ways + offsetof(ws_count_way, calls));
    ws_emit_i64(e, 1);
    end_add(w, ways + offsetof(ws_count_way, calls));
}

static void count_taken(const writer *w, const ws_insn *insn, uint32_t counter)
{
    ws_emitter *e = w->e;
    if (insn->op == WS_OP_BR_IF && insn->pops == 1) {
        ws_label target = ws_original_label(e, insn->index);
        ws_emit_original_hint(e, insn);
        ws_emit_block(e, WS_OP_IF, WS_BLOCK_VOID);
        bump(w, counter);
        ws_emit_br(e, WS_OP_BR, target);
        ws_emit(e, WS_OP_END);
        return;
    }
    /* A block cannot reach the values that the branch carries. */
    bump(w, counter);
    ws_emit_original(e, insn);
    add_constant(w, counter, UINT64_MAX);
}

/* The counter that a label of a br_table needs on its way, or WS_NONE. */
static uint32_t table_counter(const writer *w, const ws_insn *insn, uint32_t arm)
{
    uint32_t edge = w->placement->flow.table_edges.items[insn->list + arm];
    bool here = w->placement->flow.edges.items[edge].site_kind == WS_SITE_BRANCH;
    return here ? w->placement->counters.items[edge] : WS_NONE;
}

static uint32_t first_arm_like(const writer *w, const ws_insn *insn, uint32_t arm)
{
    const ws_flow *flow = &w->placement->flow;
    return flow->edges.items[flow->table_edges.items[insn->list + arm]].arm;
}

/* Sends each counted label through a block of its own. If the labels carry values, which those
 * blocks cannot reach, the original br_table follows. */
static void count_table(const writer *w, const ws_insn *insn)
{
    ws_emitter *e = w->e;
    const ws_branch *labels = &w->body->branches.items[insn->list];
    bool carries = insn->pops > 1;
    uint32_t selector = ws_emit_scratch(e, WS_I32, 0);
    ws_emit_set(e, selector);
    ws_label counted = carries ? ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID) : 0;

    ws_branch *routes = ws_alloc(insn->index, sizeof *routes);
    for (uint32_t arm = 0; arm < insn->index; arm++) {
        if (table_counter(w, insn, arm) == WS_NONE)
            routes[arm].target = carries ? counted : ws_original_label(e, labels[arm].depth);
        else if (first_arm_like(w, insn, arm) == arm)
            routes[arm].target = ws_emit_block(e, WS_OP_BLOCK, WS_BLOCK_VOID);
        else
            routes[arm] = routes[first_arm_like(w, insn, arm)];
    }
    for (uint32_t arm = 0; arm < insn->index; arm++)
        routes[arm].depth = ws_label_depth(e, routes[arm].target);
    ws_emit_get(e, selector);
    ws_emit_insn(e, &(ws_insn){.op = WS_OP_BR_TABLE, .index = insn->index}, routes);
    free(routes);

    for (uint32_t arm = insn->index; arm-- > 0;) {
        if (table_counter(w, insn, arm) == WS_NONE || first_arm_like(w, insn, arm) != arm)
            continue;
        ws_emit(e, WS_OP_END);
        bump(w, table_counter(w, insn, arm));
        ws_emit_br(e, WS_OP_BR, carries ? counted : ws_original_label(e, labels[arm].depth));
    }
    if (carries) {
        ws_emit(e, WS_OP_END);
        ws_emit_get(e, selector);
        ws_emit_original(e, insn);
    }
}

/* An engine may interrupt a loop at its head, and an exception must not pass for an earlier trap.
 */
static bool may_stop_at(const ws_insn *insn)
{
    return !insn->dead &&
           (ws_op_has(insn->op, WS_FLAG_TRAPS | WS_FLAG_CALLS) || insn->op == WS_OP_LOOP ||
            insn->op == WS_OP_THROW || insn->op == WS_OP_THROW_REF);
}

static inline void note_place(const writer *w, const ws_insn *insn)
{
    if (w->count->probe->place == WS_NONE || !may_stop_at(insn))
        return;
    ws_emit_i32(w->e, insn->offset);
    ws_emit_index(w->e, WS_OP_GLOBAL_SET, w->count->probe->place);
}

static void write_plain(const writer *w, const ws_insn *first, const ws_insn *end)
{
    for (const ws_insn *insn = first; w->count->probe->place != WS_NONE && insn < end; insn++) {
        if (may_stop_at(insn)) {
            ws_emit_plain(w->e, first, (size_t)(insn - first));
            note_place(w, first = insn);
        }
    }
    ws_emit_plain(w->e, first, (size_t)(end - first));
}

static void write_insn(writer *w, const ws_insn *insn, const ws_count_marks *marks)
{
    bump(w, marks->before);
    note_place(w, insn);
    if (ws_count_has_length(insn))
        add_length(w, insn);
    if (w->count->plan.indirects && ws_count_is_indirect(insn))
        count_target(w, insn);
    if (w->count->plan.stacks && !insn->dead)
        ws_count_frame_before(&w->frame, w->count, w->e, insn);

    if (marks->branch == WS_NONE) {
        ws_emit_original(w->e, insn);
    } else if (insn->op == WS_OP_END) {
        ws_emit(w->e, WS_OP_ELSE);
        bump(w, marks->branch);
        ws_emit_original(w->e, insn);
    } else if (insn->op == WS_OP_BR_TABLE) {
        count_table(w, insn);
    } else {
        count_taken(w, insn, marks->branch);
    }
    bump(w, marks->after);
}

static void write_body(writer *w)
{
    const ws_body *body = w->body;
    w->next_length = w->placement->counted;
    w->next_indirect = w->count->plan.funcs[body->func].first_indirect;
    /* Running out of stack in the probes at the entry must look like doing so in the prologue. */
    ws_emit_at(w->e, body->module->funcs.items[body->func].body.offset);
    if (w->count->plan.stacks) {
        uint32_t counters = w->placement->counted;
        WS_EACH (insn, &body->insns)
            counters += ws_count_has_length(insn);
        ws_count_frame_open(&w->frame, w->count, w->e, body, counters);
    }
    bump(w, w->placement->counters.items[0]);
    const ws_insn *insns = body->insns.items;
    uint32_t next = 0;
    WS_EACH (at, &body->landmarks) {
        write_plain(w, &insns[next], &insns[*at]);
        write_insn(w, &insns[*at], &w->marks[*at]);
        next = *at + 1;
    }
    if (w->count->plan.stacks)
        ws_count_frame_close(&w->frame, w->count, w->e);
}

/* Marks the instructions that the counted edges lie at, and lists those edges for the plan. */
static ws_bytes mark_edges(ws_count_worker *own, const ws_body *body)
{
    const ws_count_placement *placement = &own->placement;
    WS_RESIZE(&own->marks, body->insns.len);
    memset(own->marks.items, 0xff, own->marks.len * sizeof *own->marks.items);
    own->edges.len = 0;
    for (uint32_t i = 0, last = 0; i < placement->flow.edges.len; i++) {
        const ws_edge *edge = &placement->flow.edges.items[i];
        uint32_t counter = placement->counters.items[i];
        if (counter == WS_NONE)
            continue;
        assert(edge->site_kind != WS_SITE_NOWHERE);
        ws_count_marks *marks = &own->marks.items[edge->site];
        if (edge->site_kind == WS_SITE_BEFORE)
            marks->before = counter;
        else if (edge->site_kind == WS_SITE_AFTER)
            marks->after = counter;
        else if (edge->site_kind != WS_SITE_ENTRY)
            marks->branch = counter;
        ws_buf_put_uleb(&own->edges, i - last);
        last = i;
    }
    return (ws_bytes){ws_arena_copy(&own->arena, own->edges.data, own->edges.len, 1),
                      own->edges.len};
}

bool ws_count_rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker,
                      ws_error *err)
{
    enum { ROOM_FOR_LOCALS = 100000 };
    (void)err;
    ws_count *count = context;
    ws_count_worker *own = &count->workers[worker];
    ws_count_place(&own->placement, body, count->plan.returns);
    count->plan.funcs[body->func].edges = mark_edges(own, body);
    writer w = {.count = count,
                .e = e,
                .body = body,
                .placement = &own->placement,
                .marks = own->marks.items};
    write_body(&w);
    assert(w.next_length <= count->surveys[body->func].counters);
    if (ws_emit_size(e) > WS_ENGINE_BODY_BYTES - ROOM_FOR_LOCALS && count->bump != WS_NONE) {
        ws_emit_restart(e);
        w.compact = true;
        write_body(&w);
    }
    return true;
}
