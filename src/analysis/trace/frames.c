#include "analysis/trace/frames.h"

typedef struct reader {
    ws_live_stack *stack;
    ws_symbols *symbols;
    size_t left;
} reader;

static ws_values copy_values(ws_arena *arena, const ws_values *values)
{
    return (ws_values){ws_arena_copy(arena, values->items, values->len, sizeof(ws_value)),
                       values->len};
}

/* A set further on in an enclosing loop counts as one at that loop's start. */
static const uint32_t *find_set_distances(ws_arena *arena, const ws_body *body, uint32_t offset)
{
    uint32_t *distances = WS_NEW(arena, uint32_t, body->locals.len + 1);
    memset(distances, 0xff, body->locals.len * sizeof *distances);
    ws_u32_vec loops = {
        0}; /* for each open block, the innermost loop around it from before `offset` */
    WS_PUSH(&loops, 0);
    WS_EACH (insn, &body->insns) {
        uint32_t loop = WS_LAST(&loops), at = insn->offset < offset ? insn->offset : loop;
        if (!at)
            break;
        if (ws_op_has(insn->op, WS_FLAG_OPENS))
            WS_PUSH(&loops, insn->op == WS_OP_LOOP ? at : loop);
        else if ((insn->op == WS_OP_END || insn->op == WS_OP_DELEGATE) && loops.len > 1)
            loops.len--;
        else if (insn->op == WS_OP_LOCAL_SET || insn->op == WS_OP_LOCAL_TEE)
            distances[insn->index] = WS_MIN(distances[insn->index], offset - at);
    }
    WS_FREE(&loops);
    return distances;
}

static bool add_frame(void *context, const ws_trace_frame *frame)
{
    reader *r = context;
    ws_scope scope = ws_symbols_scope(r->symbols, frame->offset);
    scope.state = r->stack->outside.state;
    scope.state.locals = copy_values(&r->stack->arena, &frame->locals);
    scope.state.operands = copy_values(&r->stack->arena, &frame->operands);
    if (scope.variables)
        scope.state.set_distances =
            find_set_distances(&r->stack->arena, frame->body, frame->offset);
    ws_source_frames sources = {0};
    ws_symbols_frames(r->symbols, frame->offset, &sources);
    scope.inlined = (uint32_t)sources.len;
    WS_EACH (source, &sources) {
        scope.inlined--;
        WS_PUSH(&r->stack->frames, (ws_live_frame){*source, frame->offset, frame->began, scope});
    }
    WS_FREE(&sources);
    return --r->left > 0;
}

static reader start(ws_live_stack *stack, ws_trace *trace, size_t most)
{
    const ws_loaded_module *loaded = ws_trace_module(trace);
    ws_live_stack_free(stack);
    stack->outside = (ws_scope){ws_symbols_variables(loaded->symbols), UINT64_MAX};
    /* Before step 0, this applies what the host does ahead of the first entry. */
    ws_trace_here(trace, &(ws_trace_point){0});
    if (ws_trace_end(trace) != WS_TRACE_GOING && !ws_trace_position(trace))
        return (reader){stack, loaded->symbols, most};
    size_t count = loaded->module->globals.len;
    ws_value *globals = WS_NEW(&stack->arena, ws_value, count);
    for (uint32_t i = 0; i < count; i++)
        globals[i] = ws_trace_global(trace, i);
    stack->outside.state.globals = (ws_values){globals, count};
    if (loaded->module->memories.len)
        stack->outside.state.memory = ws_trace_memory(trace, 0);
    return (reader){stack, loaded->symbols, most};
}

void ws_live_stack_read(ws_live_stack *stack, ws_trace *trace, size_t most)
{
    reader r = start(stack, trace, most);
    ws_trace_each_frame(trace, add_frame, &r);
}

void ws_live_stack_of(ws_live_stack *stack, ws_trace *trace, const ws_trace_frame *frame)
{
    reader r = start(stack, trace, 1);
    add_frame(&r, frame);
}

void ws_live_stack_free(ws_live_stack *stack)
{
    WS_FREE(&stack->frames);
    ws_arena_free(&stack->arena);
}

bool ws_live_stack_evaluate(ws_live_stack *stack, const char *text, ws_object *object,
                            uint64_t *began, ws_error *err)
{
    for (size_t i = 0; i <= stack->frames.len; i++) {
        const ws_live_frame *frame = i < stack->frames.len ? &stack->frames.items[i] : NULL;
        ws_evaluation result;
        ws_error later;
        if (ws_evaluate(frame ? &frame->scope : &stack->outside, text, &stack->arena, &result,
                        i ? &later : err)) {
            *object = result.object;
            *began = frame && result.in_frame ? frame->began : 0;
            return true;
        }
    }
    return ws_fail_in(err, "`%s`", text);
}

bool ws_live_stack_put_name(const ws_live_stack *stack, ws_buf *out, uint64_t address,
                            uint64_t size)
{
    bool found = ws_variables_put_name(stack->outside.variables, out, address, size);
    ws_variable_vec locals = {0};
    for (size_t i = 0; !found && i < stack->frames.len; i++) {
        ws_scope_locals(&stack->frames.items[i].scope, &locals);
        WS_EACH (local, &locals) {
            const ws_object *object = &local->object;
            if (found || !object->in_memory || address - object->address >= object->type->size)
                continue;
            ws_buf_printf(out, "%s::%s", stack->frames.items[i].source.function, local->name);
            ws_put_path(out, object->type, address - object->address, size);
            found = true;
        }
    }
    WS_FREE(&locals);
    return found;
}
