#include "wasm/body.h"

#include <stdatomic.h>

#include "os/parallel.h"
#include "wasm/decode.h"
#include "wasm/limits.h"
#include "wasm/validate.h"

static void read_locals(ws_body *body, ws_cursor *c, ws_types params)
{
    body->locals.len = 0;
    for (size_t i = 0; i < params.len; i++)
        WS_PUSH(&body->locals, params.items[i]);
    for (uint32_t runs = ws_cursor_count(c); runs && !c->error; runs--) {
        uint32_t count = ws_cursor_uleb32(c);
        ws_type type = ws_decode_value_type(c, body->module->types.len);
        if (body->locals.len + count > WS_MAX_LOCALS)
            ws_cursor_fail(c, "more than our limit of 100,000 locals");
        for (; count && !c->error; count--)
            WS_PUSH(&body->locals, type);
    }
}

bool ws_body_read(ws_body *body, const ws_module *module, uint32_t func, ws_error *err)
{
    const ws_type_def *type = ws_func_type(module, func);
    ws_cursor c = ws_module_cursor(module, module->funcs.items[func].body);
    body->module = module;
    body->func = func;
    read_locals(body, &c, type->params);
    ws_validate_code(body, &c, type->params.len, type->results);
    if (ws_cursor_left(&c))
        ws_cursor_fail(&c, "code follows the last end");
    return !c.error || ws_fail(err, "offset 0x%zx: %s in function %u", c.error_at, c.error, func);
}

void ws_body_free(ws_body *body)
{
    ws_validator *v = body->validator;
    if (v) {
        WS_FREE(&v->stack);
        WS_FREE(&v->controls);
        WS_FREE(&v->unset);
        WS_FREE(&v->inits);
        ws_buf_free(&v->message);
        free(v);
    }
    WS_FREE(&body->locals);
    WS_FREE(&body->insns);
    WS_FREE(&body->branches);
    WS_FREE(&body->types);
    WS_FREE(&body->landmarks);
    *body = (ws_body){0};
}

uint32_t ws_body_find(const ws_body *body, uint32_t offset)
{
    size_t low = 0, high = body->insns.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const ws_insn *insn = &body->insns.items[middle];
        if (offset < insn->offset)
            high = middle;
        else if (offset - insn->offset >= insn->size)
            low = middle + 1;
        else
            return (uint32_t)middle;
    }
    return WS_NONE;
}

typedef struct walker {
    ws_body body;
    bool failed;
    ws_error error; /* of body.func */
} walker;

typedef struct walk {
    const ws_module *module;
    ws_body_reader *read;
    ws_body_visitor *visit;
    void *context;
    ws_u32_vec batches; /* the first function of each, then the number of functions */
    walker *walkers[WS_MAX_WORKERS];
    atomic_size_t failed_batch; /* later ones need not run */
} walk;

static void walk_batch(void *context, size_t batch, size_t worker)
{
    walk *w = context;
    if (batch > w->failed_batch)
        return;
    if (!w->walkers[worker])
        w->walkers[worker] = ws_alloc(1, sizeof(walker));
    walker *own = w->walkers[worker];
    for (uint32_t f = w->batches.items[batch]; f < w->batches.items[batch + 1] && !own->failed;
         f++) {
        own->failed = !w->read(&own->body, w->module, f, &own->error) ||
                      (w->visit && !w->visit(w->context, &own->body, worker, &own->error));
        if (own->failed)
            w->failed_batch = batch;
    }
}

bool ws_module_walk(const ws_module *module, ws_body_reader *read, ws_body_visitor *visit,
                    void *context, ws_error *err)
{
    enum { BATCH_BYTES = 64 << 10 };
    walk w = {.module = module,
              .read = read,
              .visit = visit,
              .context = context,
              .failed_batch = SIZE_MAX};
    size_t bytes = BATCH_BYTES;
    for (uint32_t f = module->imported[WS_FUNC]; f < module->funcs.len; f++) {
        if (bytes >= BATCH_BYTES) {
            WS_PUSH(&w.batches, f);
            bytes = 0;
        }
        bytes += module->funcs.items[f].body.size;
    }
    WS_PUSH(&w.batches, (uint32_t)module->funcs.len);
    ws_parallel(w.batches.len - 1, walk_batch, &w);

    uint32_t first_failure = WS_NONE;
    for (size_t i = 0; i < WS_MAX_WORKERS; i++) {
        walker *each = w.walkers[i];
        if (!each)
            continue;
        if (each->failed && each->body.func < first_failure) {
            first_failure = each->body.func;
            *err = each->error;
        }
        ws_body_free(&each->body);
        free(each);
    }
    WS_FREE(&w.batches);
    return first_failure == WS_NONE;
}
