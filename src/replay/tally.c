#include "replay/tally.h"
#include "base/output.h"
#include "format/contexts.h"

static void put(ws_buf *out, ws_tally_kind kind, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    const uint64_t numbers[1 + WS_TALLY_FIELDS] = {kind, a, b, c, d};
    for (size_t i = 0; i < WS_COUNT_OF(numbers); i++)
        ws_buf_put_uleb(out, numbers[i]);
}

static void put_arm(ws_buf *out, const ws_code_op *op, uint32_t arm, uint64_t count)
{
    if (count)
        put(out, WS_TALLY_ARM, op->offset, arm, count, 0);
}

static void put_arms(ws_buf *out, const ws_code *code, const ws_code_op *op)
{
    if (op->op == WS_OP_BR_TABLE) {
        for (uint32_t arm = 0; arm <= op->b; arm++)
            put_arm(out, op, arm, code->targets.items[op->a + arm].taken);
    } else if (op->op == WS_OP_IF || ws_op_has(op->op, WS_FLAG_BRANCHES)) {
        uint64_t taken = op->op == WS_OP_IF ? op->hits - op->b : op->b;
        if (op->action == WS_DO_CONTROL)
            taken = code->targets.items[code->details.items[op->a].target].taken;
        put_arm(out, op, 0, taken);
        put_arm(out, op, 1, op->hits - taken);
    }
}

static void put_function(ws_buf *out, uint32_t func, ws_code *code)
{
    ws_code_sum_hits(code);
    put(out, WS_TALLY_FUNCTION, func, code->calls, 0, 0);
    WS_EACH (op, &code->ops) {
        if (!op->hits || !ws_code_is_step(op))
            continue;
        put(out, WS_TALLY_INSN, op->offset, ws_ops[op->op].prefix, ws_ops[op->op].code, op->hits);
        put_arms(out, code, op);
    }
}

static void decode(ws_trace *trace, ws_buf *out)
{
    ws_machine *m = &trace->m;
    ws_step_tree tree = {.tree = {.max_depth = WS_CONTEXT_DEPTH, .max_contexts = 1 << 21}};
    m->contexts = &tree;
    ws_trace_run(trace, UINT64_MAX);
    m->contexts = NULL;

    put(out, WS_TALLY_RUN, m->r.step, m->r.entries, m->ending,
        (m->confirmed ? 1U : 0U) | (ws_trace_trap(trace) ? 2U : 0U));
    for (uint32_t func = 0; func < m->module->funcs.len; func++)
        if (m->code[func])
            put_function(out, func, m->code[func]);
    WS_EACH (edge, &tree.edges.entries)
        put(out, WS_TALLY_EDGE, edge->key >> 32, (uint32_t)edge->key, edge->value, 0);
    for (size_t i = 0; i < tree.steps.len; i++) {
        const ws_context *context = &tree.tree.contexts.items[i];
        put(out, WS_TALLY_CONTEXT, context->parent + 1, context->func, tree.steps.items[i], 0);
    }
    if (tree.tree.full)
        put(out, WS_TALLY_OVERFLOW, 0, 0, 0, 0);
    if (tree.tree.folded)
        put(out, WS_TALLY_FOLDED, 0, 0, 0, 0);
    ws_context_tree_free(&tree.tree);
    WS_FREE(&tree.steps);
    ws_map_free(&tree.edges);
    ws_map_free(&tree.suspended);
}

/* The file is a hash, then the tally. */
static bool load(ws_trace *trace, const char *path, ws_buf *out)
{
    ws_error ignored;
    ws_file file;
    if (!ws_file_open(&file, path, &ignored))
        return false;
    ws_cursor c = ws_cursor_of(file.bytes, 0);
    uint64_t hash = ws_cursor_u64(&c);
    bool good = !c.error && hash == ws_hash(c.data + c.pos, ws_cursor_left(&c), 0);
    if (good) {
        ws_buf_put(out, c.data + c.pos, ws_cursor_left(&c));
        ws_cursor_uleb(&c);
        trace->m.r.step = ws_cursor_uleb(&c);
        trace->m.r.entries = ws_cursor_uleb(&c);
        trace->m.ending = (ws_trace_ending)ws_cursor_uleb(&c);
        trace->m.phase = WS_OVER;
    }
    ws_file_close(&file);
    return good;
}

static void save(const char *path, ws_bytes tally)
{
    ws_error ignored;
    ws_buf file = {0};
    ws_buf_put_u64(&file, ws_hash(tally.data, tally.len, 0));
    ws_buf_put(&file, tally.data, tally.len);
    ws_file_write(path, ws_buf_bytes(&file), 0600, &ignored);
    ws_buf_free(&file);
}

void ws_trace_tally(ws_trace *trace, ws_buf *out)
{
    char *path = ws_trace_may_be_long(trace) ? ws_trace_cache_path(trace, "tally") : NULL;
    if (!path || !load(trace, path, out)) {
        decode(trace, out);
        if (path && trace->m.r.step >= WS_INDEX_INTERVAL && trace->m.ending != WS_TRACE_FAILED)
            save(path, ws_buf_bytes(out));
    }
    free(path);
}
