/* Logs each allocation of wasm GC or TinyGo, with a stack from frames that every call keeps.
 *
 * A global has the end of the frames in use. A function keeps its own end in a local and sets the
 * global around each call, so an exception that it catches needs no care. */
#include <string.h>

#include "format/collected.h"
#include "probes/collected/job.h"
#include "probes/kit/stacks.h"

/* The sizes of V8's objects, where it compresses pointers. */
enum { STRUCT_HEADER = 8, ARRAY_HEADER = 12, REFERENCE = 4, ALIGNMENT = 4 };

typedef struct shadow {
    const ws_probe *probe;
    uint32_t end;       /* global */
    uint32_t frames;    /* address */
    uint32_t allocated; /* function of the run-time */
    uint32_t allocator; /* TinyGo's, or WS_NONE */
} shadow;

bool ws_uses_wasm_gc(const ws_module *module)
{
    /* Such a module keeps its objects in its memory, and uses GC types only to talk to its host. */
    if (ws_module_export(module, WS_FUNC, "malloc") != WS_NONE)
        return false;
    bool has_objects = false;
    WS_EACH (type, &module->types)
        has_objects |= type->kind != WS_DEF_FUNC;
    return has_objects;
}

uint32_t ws_tinygo_allocator(const ws_probe *probe)
{
    const ws_module *module = probe->module;
    ws_symbols *symbols = probe->request->symbols;
    if (!symbols || !ws_symbols_named_count(symbols) || ws_symbols_go(symbols) ||
        !module->memories.len)
        return WS_NONE;
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        const ws_type_def *type = ws_func_type(module, func);
        if (type->params.len && type->params.items[0] == WS_I32 && type->results.len == 1 &&
            strcmp(ws_symbols_raw_name(symbols, func), "runtime.alloc") == 0)
            return func;
    }
    return WS_NONE;
}

static uint64_t field_bytes(ws_type type)
{
    if (type == WS_I8 || type == WS_I16)
        return type == WS_I8 ? 1 : 2;
    return ws_type_is_ref(type) ? REFERENCE : ws_type_size(type);
}

static uint64_t aligned(uint64_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* The size is on the stack. */
static void log_object(const shadow *s, ws_emitter *e, uint32_t end, uint32_t class,
                       uint32_t offset)
{
    ws_emit_i32(e, class);
    ws_emit_get(e, end);
    ws_emit_i32(e, offset);
    ws_emit_call(e, s->allocated);
}

static bool makes_struct(const ws_insn *insn)
{
    return insn->op == WS_OP_STRUCT_NEW || insn->op == WS_OP_STRUCT_NEW_DEFAULT;
}

static bool makes_array(const ws_insn *insn)
{
    return insn->op == WS_OP_ARRAY_NEW || insn->op == WS_OP_ARRAY_NEW_DEFAULT ||
           insn->op == WS_OP_ARRAY_NEW_FIXED || insn->op == WS_OP_ARRAY_NEW_DATA ||
           insn->op == WS_OP_ARRAY_NEW_ELEM;
}

static void write_struct(const shadow *s, ws_emitter *e, uint32_t end, const ws_insn *insn)
{
    const ws_type_def *type = &s->probe->module->types.items[insn->index];
    uint64_t bytes = STRUCT_HEADER;
    for (size_t i = 0; i < type->field_count; i++)
        bytes += field_bytes(type->fields[i].type);
    ws_emit_original(e, insn);
    ws_emit_i64(e, aligned(bytes));
    log_object(s, e, end, insn->index, insn->offset);
}

/* The length is the last operand, or else an immediate. */
static void write_array(const shadow *s, ws_emitter *e, uint32_t end, const ws_insn *insn)
{
    uint32_t length = ws_emit_scratch(e, WS_I32, 0);
    if (insn->op == WS_OP_ARRAY_NEW_FIXED) {
        ws_emit_i32(e, insn->index2);
        ws_emit_set(e, length);
    } else {
        ws_emit_tee(e, length);
    }
    ws_emit_original(e, insn);
    ws_emit_get_wide(e, length, WS_I32);
    ws_emit_i64(e, field_bytes(s->probe->module->types.items[insn->index].fields[0].type));
    ws_emit(e, WS_OP_I64_MUL);
    ws_emit_i64(e, ARRAY_HEADER + ALIGNMENT - 1);
    ws_emit(e, WS_OP_I64_ADD);
    ws_emit_i64(e, ~(uint64_t)(ALIGNMENT - 1));
    ws_emit(e, WS_OP_I64_AND);
    log_object(s, e, end, insn->index, insn->offset);
}

static void set_end(const shadow *s, ws_emitter *e, uint32_t end)
{
    ws_emit_get(e, end);
    ws_emit_index(e, WS_OP_GLOBAL_SET, s->end);
}

/* A stack that outgrows the frames starts again at the first, and so loses its outer part. */
static void write_call(const shadow *s, ws_emitter *e, uint32_t end, const ws_insn *insn)
{
    if (ws_op_has(insn->op, WS_FLAG_STOPS)) { /* a tail call */
        set_end(s, e, end);
        ws_emit_original(e, insn);
        return;
    }
    ws_emit_get(e, end);
    ws_emit_i64(e, insn->offset);
    ws_emit_mem(e, WS_OP_I64_STORE, s->probe->memory, 0);
    ws_emit_get(e, end);
    ws_emit_op_i32(e, WS_OP_I32_ADD, (uint32_t)sizeof(ws_shadow_frame) - s->frames);
    ws_emit_op_i32(e, WS_OP_I32_AND, sizeof(ws_shadow_frame[WS_SHADOW_FRAMES]) - 1);
    ws_emit_op_i32(e, WS_OP_I32_ADD, s->frames);
    ws_emit_index(e, WS_OP_GLOBAL_SET, s->end);
    ws_emit_original(e, insn);
    set_end(s, e, end);
}

static bool rewrite(void *context, ws_emitter *e, const ws_body *body, size_t worker, ws_error *err)
{
    (void)worker;
    (void)err;
    const shadow *s = context;
    uint32_t end = ws_emit_local(e, WS_I32);
    ws_emit_index(e, WS_OP_GLOBAL_GET, s->end);
    ws_emit_set(e, end);
    if (body->func == s->allocator) {
        ws_emit_get_wide(e, 0, WS_I32);
        log_object(s, e, end, 0, 0);
    }
    WS_EACH (insn, &body->insns) {
        if (!insn->dead && makes_struct(insn))
            write_struct(s, e, end, insn);
        else if (!insn->dead && makes_array(insn))
            write_array(s, e, end, insn);
        else if (!insn->dead && ws_op_has(insn->op, WS_FLAG_CALLS))
            write_call(s, e, end, insn);
        else
            ws_emit_original(e, insn);
    }
    return true;
}

bool ws_watch_with_shadow(ws_probe *probe, const ws_linked *runtime, ws_error *err)
{
    uint32_t frames = ws_linked_address(runtime, "shadow_frames");
    shadow s = {probe, ws_add_global(probe->rw, WS_I32, frames), frames,
                ws_linked_func(runtime, "shadow_allocated"), ws_tinygo_allocator(probe)};
    ws_offer_stack(probe, s.end, true);
    return ws_rewriter_bodies(probe->rw, rewrite, &s, err);
}
