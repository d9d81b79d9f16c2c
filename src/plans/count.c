#include "plans/count.h"

enum { PLAN_VERSION = 1 };

void ws_count_plan_init(ws_count_plan *plan, const ws_module *module)
{
    *plan = (ws_count_plan){.tables_written = ws_alloc(module->tables.len, sizeof(bool)),
                            .returns = ws_alloc(module->funcs.len, sizeof(bool)),
                            .funcs = ws_alloc(module->funcs.len, sizeof(ws_count_func))};
}

void ws_count_plan_write(const ws_count_plan *plan, const ws_module *module, ws_buf *out)
{
    ws_buf_put_uleb(out, PLAN_VERSION);
    ws_buf_put_u8(out, plan->stacks);
    ws_buf_put_sized(out, plan->weights.data, plan->weights.len);
    ws_buf_put_uleb(out, plan->address);
    ws_buf_put_uleb(out, plan->counters);
    ws_buf_put_uleb(out, plan->indirects);
    ws_buf_put_uleb(out, plan->bases.len);
    WS_EACH (base, &plan->bases) {
        ws_buf_put_uleb(out, base->global);
        ws_buf_put_uleb(out, base->counter);
    }
    for (size_t i = 0; i < module->tables.len; i++)
        ws_buf_put_u8(out, plan->tables_written[i]);
    for (size_t i = module->imported[WS_FUNC]; i < module->funcs.len; i++) {
        const ws_count_func *func = &plan->funcs[i];
        ws_buf_put_u8(out, plan->returns[i]);
        ws_buf_put_uleb(out, func->first_counter);
        ws_buf_put_uleb(out, func->first_indirect);
        ws_buf_put_sized(out, func->edges.data, func->edges.len);
    }
}

bool ws_count_plan_read(ws_count_plan *plan, const ws_module *module, ws_bytes bytes)
{
    ws_count_plan_init(plan, module);
    ws_cursor c = ws_cursor_of(bytes, 0);
    if (ws_cursor_uleb(&c) != PLAN_VERSION)
        return false;
    plan->stacks = ws_cursor_u8(&c);
    ws_bytes weights = ws_cursor_sized(&c);
    plan->weights = (ws_str){(const char *)weights.data, weights.len};
    plan->address = ws_cursor_uleb32(&c);
    plan->counters = ws_cursor_uleb32(&c);
    plan->indirects = ws_cursor_uleb32(&c);
    for (uint32_t left = ws_cursor_count(&c); left; left--) {
        uint32_t global = ws_cursor_uleb32(&c);
        WS_PUSH(&plan->bases, (ws_count_base){global, ws_cursor_uleb32(&c)});
    }
    for (size_t i = 0; i < module->tables.len; i++)
        plan->tables_written[i] = ws_cursor_u8(&c);
    for (size_t i = module->imported[WS_FUNC]; i < module->funcs.len; i++) {
        ws_count_func *func = &plan->funcs[i];
        plan->returns[i] = ws_cursor_u8(&c);
        func->first_counter = ws_cursor_uleb32(&c);
        func->first_indirect = ws_cursor_uleb32(&c);
        func->edges = ws_cursor_sized(&c);
    }
    /* Each counter and each call stands for an instruction, which bounds what a reader allocates.
     */
    return !c.error && plan->counters <= 2 * module->bytes.len &&
           plan->indirects <= module->bytes.len;
}

void ws_count_plan_free(ws_count_plan *plan)
{
    WS_FREE(&plan->bases);
    free(plan->tables_written);
    free(plan->returns);
    free(plan->funcs);
}
