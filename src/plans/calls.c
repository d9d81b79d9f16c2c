#include "plans/calls.h"

/* A plan has the second version if it has WIT types, and the third if it keeps times apart. */
enum { PLAIN_VERSION = 1, WIT_VERSION, TIMES_APART_VERSION };
enum { TIMED = 1, GOROUTINES = 2 };

void ws_calls_plan_init(ws_calls_plan *plan, const ws_module *module)
{
    *plan = (ws_calls_plan){.traced = ws_alloc(module->funcs.len, sizeof *plan->traced),
                            .shown = ws_alloc(module->funcs.len, sizeof *plan->shown),
                            .wit = ws_alloc(module->funcs.len, sizeof(ws_wit_func *))};
}

void ws_calls_plan_write(const ws_calls_plan *plan, const ws_module *module, ws_buf *out)
{
    bool has_wit = false;
    for (size_t func = 0; func < module->funcs.len; func++)
        has_wit |= plan->wit[func] != NULL;
    ws_buf_put_uleb(out, has_wit             ? WIT_VERSION
                         : plan->times_apart ? TIMES_APART_VERSION
                                             : PLAIN_VERSION);
    ws_buf_put_uleb(out, (plan->timed ? TIMED : 0U) | (plan->goroutines ? GOROUTINES : 0U));
    ws_buf_put_uleb(out, plan->max_depth);
    for (size_t func = 0; func < module->funcs.len; func++) {
        if (!plan->traced[func])
            continue;
        ws_buf_put_uleb(out, func);
        ws_buf_put_sized(out, plan->shown[func].data, plan->shown[func].len);
        if (has_wit)
            ws_buf_put_u8(out, plan->wit[func] != NULL);
        if (plan->wit[func])
            ws_wit_write(out, plan->wit[func]);
    }
}

bool ws_calls_plan_read(ws_calls_plan *plan, const ws_module *module, ws_bytes bytes)
{
    ws_calls_plan_init(plan, module);
    ws_cursor c = ws_cursor_of(bytes, 0);
    uint64_t version = ws_cursor_uleb(&c);
    if (version < PLAIN_VERSION || version > TIMES_APART_VERSION)
        return false;
    plan->times_apart = version == TIMES_APART_VERSION;
    uint64_t flags = ws_cursor_uleb(&c);
    plan->timed = flags & TIMED;
    plan->goroutines = flags & GOROUTINES;
    plan->max_depth = ws_cursor_uleb32(&c);
    while (ws_cursor_left(&c)) {
        uint32_t func = ws_cursor_uleb32(&c);
        if (func >= module->funcs.len)
            return false;
        plan->traced[func] = true;
        plan->shown[func] = ws_cursor_name(&c);
        if (version == WIT_VERSION && ws_cursor_u8(&c))
            plan->wit[func] = ws_wit_read(&c, &plan->arena);
    }
    return !c.error;
}

void ws_calls_plan_free(ws_calls_plan *plan)
{
    free(plan->traced);
    free(plan->shown);
    free((void *)plan->wit);
    ws_arena_free(&plan->arena);
    *plan = (ws_calls_plan){0};
}

uint32_t ws_calls_values_size(ws_types types)
{
    uint32_t size = 0;
    for (size_t i = 0; i < types.len; i++)
        size += ws_calls_value_size(types.items[i]);
    return size;
}
