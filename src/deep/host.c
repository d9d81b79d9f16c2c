/* What crosses between the module and its host. */
#include "deep/checker.h"
#include "recognize/toolchain.h"
#include "wasm/wasi.h"

enum { MOST_ARGUMENTS = 1 << 16, MOST_LOWERINGS = 1 << 20 };

static void expose_values(ws_checker *c, const uint8_t *cells, ws_types types)
{
    for (size_t i = 0; i < types.len; cells += ws_cell_size(types.items[i++])) {
        const ws_cell *cell = (const ws_cell *)cells;
        if (types.items[i] == WS_I32 || types.items[i] == WS_I64)
            ws_expose(c, (uint32_t)cell->bits, cell->first);
        if (types.items[i] == WS_I64 && !c->wide)
            ws_expose(c, cell->bits >> 32, cell->second);
    }
}

/* Some imports only pass their arguments on, and a component's are given unused parts of variants.
 */
static bool uses_its_arguments(const ws_checker *c, const ws_import *import)
{
    return !ws_is_minified(c->m.module) && !ws_str_starts(import->name, "invoke_") &&
           !ws_str_starts(import->name, "__wbindgen_") && !c->request->source.loaded->file_offset &&
           c->found->facts.memory_base == WS_NONE;
}

static void check_arguments(ws_checker *c, uint32_t func, ws_types params)
{
    const ws_import *import = &c->m.module->imports.items[c->m.module->funcs.items[func].import];
    const uint8_t *cells = ws_cells_of(c, ws_top_call(c));
    for (size_t i = 0; i < params.len; cells += ws_cell_size(params.items[i++])) {
        ws_shadow shadow = ((const ws_cell *)cells)->first;
        if (ws_undefined(shadow) == UINT32_MAX && uses_its_arguments(c, import))
            ws_deep_undefined(c, shadow, WS_USE_HOST, &(ws_deep_finding){.callee = import->name});
    }
}

void ws_host_called_unseen(ws_checker *c, const uint8_t *cells, ws_types params)
{
    if (ws_checks(c, WS_DEEP_FOREIGN))
        expose_values(c, cells, params);
    c->host_runs++;
}

void ws_host_called(ws_checker *c, uint32_t func, ws_types params)
{
    if (func != WS_NONE && c->wasi[func]) {
        ws_deep_check_wasi(c, c->wasi[func], func);
        return;
    }
    if (func != WS_NONE)
        check_arguments(c, func, params);
    ws_host_called_unseen(c, ws_cells_of(c, ws_top_call(c)), params);
}

static bool is_on_stack(const ws_checker *c, uint64_t address)
{
    return address >= ws_stack_pointer(c) && address + 4 <= c->size &&
           ws_bounds_hold(c->main_stack, address, 4);
}

/* Under a minified name, main shows itself by its arguments, which are on the stack. It is called
 * once. What argv points to is not in the trace until main reads it. */
static bool is_main(ws_checker *c, const ws_call *call)
{
    const ws_recognition *found = c->found;
    WS_EACH (func, &found->mains)
        if (*func == call->func->index)
            return true;
    if (!ws_set_has(&found->possible_mains, call->func->index))
        return false;
    if (c->main != WS_NONE) {
        if (c->main == call->func->index && !found->mains.len)
            c->results.plan.flags &= ~(uint32_t)WS_PLAN_PROGRAM;
        return false;
    }
    uint64_t argc = ws_cell_at(ws_cells_of(c, call), 0)->bits;
    uint64_t argv = ws_cell_at(ws_cells_of(c, call), WS_NARROW_CELL)->bits, last = argv + 4 * argc;
    bool has_arguments = argc - 1 < MOST_ARGUMENTS && is_on_stack(c, argv) && is_on_stack(c, last);
    if (!has_arguments && (found->possible_mains.len > 1 || argc || argv))
        return false;
    c->main = call->func->index;
    c->results.plan.flags |= WS_PLAN_PROGRAM;
    return true;
}

void ws_host_entered(ws_checker *c)
{
    ws_call *call = ws_top_call(c);
    call->flags |= WS_CALL_BY_HOST;
    call->entry_pointer = ws_stack_pointer(c);
    c->host_runs++;
    if (c->calls.len == 1)
        c->in_library_call = !is_main(c, call);
    /* Emscripten's glue puts main's arguments on the stack, and leaves them there. */
    if (!c->in_library_call)
        c->lowerings.len = 0;
}

void ws_host_resumed(ws_checker *c)
{
    const ws_call *call = ws_top_call(c);
    ws_types results = ws_func_type(c->m.module, call->func->index)->results;
    ws_shadow shadow = results.len == 1 ? ws_cell_at(ws_cells_of(c, call), 0)->first : 0;
    if (c->calls.len == 1 && ws_undefined(shadow) == UINT32_MAX &&
        c->found->facts.memory_base == WS_NONE)
        ws_deep_undefined(c, shadow, WS_USE_RESULT, NULL);
    if (!ws_checks(c, WS_DEEP_FOREIGN))
        return;
    expose_values(c, ws_cells_of(c, call), results);
    if (c->calls.len == 1 && c->newborn.len && c->request->leaks == WS_LEAKS_LOST)
        ws_deep_sort_newborn(c);
    /* What a call from within an import has made is not sought later. */
    c->newborn.len = 0;
}

/* ---- Calls that leave the stack pointer lower. One is no fault: stackAlloc works so. ---- */

static void report_stack_leak(ws_checker *c)
{
    ws_map bytes = {0};
    uint32_t pointer = ws_stack_pointer(c), culprit = 0;
    uint64_t most = 0;
    WS_EACH (each, &c->lowerings) {
        uint32_t to = each < &WS_LAST(&c->lowerings) ? each[1].from : pointer;
        uint64_t total = *ws_map_at(&bytes, each->func, NULL) += each->from - to;
        culprit = total >= most ? each->func : culprit;
        most = WS_MAX(most, total);
    }
    ws_map_free(&bytes);
    c->stack_leaked = true;
    ws_deep_report(c,
                   &(ws_deep_finding){{.kind = WS_STACK_LEAK,
                                       .action = WS_PUSHES,
                                       .address = pointer,
                                       .bytes = c->lowerings.items[0].from - pointer,
                                       .block = c->main_stack.start,
                                       .block_size = c->main_stack.size,
                                       .detail = {[WS_DETAIL_CALLS] = (uint32_t)c->lowerings.len}},
                                      ws_deep_child_stack(c, WS_ROOT_STACK,
                                                          c->funcs[culprit]->ops.items[0].site)});
}

static void forget_lowerings(ws_checker *c, uint32_t pointer)
{
    while (c->lowerings.len && WS_LAST(&c->lowerings).from <= pointer)
        c->lowerings.len--;
}

/* What a row of calls took was for the arguments of the next, so at the end they count as one. */
static void end_row(ws_checker *c)
{
    for (size_t i = 1; i < WS_MIN(c->lowered_in_a_row, c->lowerings.len); i++)
        c->lowerings.items[c->lowerings.len - i].excused = true;
    c->lowered_in_a_row = 0;
}

static void watch_stack_pointer(ws_checker *c, const ws_call *call, bool returned)
{
    uint32_t from = call->entry_pointer, pointer = ws_stack_pointer(c);
    if (!returned || pointer >= from)
        end_row(c);
    forget_lowerings(c, WS_MAX(from, pointer));
    bool same_stack =
        ws_bounds_hold(c->main_stack, from, 0) && ws_bounds_hold(c->main_stack, pointer, 0);
    if (pointer >= from || !same_stack || c->stack_leaked || c->lowerings.len == MOST_LOWERINGS)
        return;
    WS_PUSH(&c->lowerings, (ws_lowering){from, call->func->index});
    c->lowered_in_a_row += returned;
    uint32_t size = c->main_stack.size, lost = c->lowerings.items[0].from - pointer;
    if (ws_is_stack_leak((uint32_t)c->lowerings.len, lost, size))
        report_stack_leak(c);
}

/* The host may take any part of the stack that no call is using, and write to it. */
void ws_host_left(ws_checker *c, size_t position, bool returned)
{
    const ws_call *call = &c->calls.items[position];
    if (!ws_checks(c, WS_DEEP_FOREIGN))
        return;
    uint32_t top = call->entry_pointer, pointer = ws_stack_pointer(c);
    if (c->deepest < top && top <= c->size && ws_bounds_hold(c->main_stack, top, 0)) {
        ws_shadow_fill(c->words, c->deepest, top - c->deepest, 0);
        c->deepest = top;
    } else if (pointer < top && top <= c->size &&
               ws_bounds_hold(c->stack, pointer, top - pointer)) {
        ws_shadow_define(c->words, pointer, top - pointer);
    }
    if (!position)
        watch_stack_pointer(c, call, returned);
}

void ws_host_writes(ws_machine *m, uint32_t memory, uint64_t address, ws_bytes bytes)
{
    ws_checker *c = (ws_checker *)m;
    if (memory || !bytes.len || !ws_deep_fit_memory(c))
        return;
    ws_shadow_fill(c->words, address, bytes.len, 0);
    bool by_wasi = m->log.field == 0;
    uint32_t block = by_wasi ? 0 : ws_block_around(c, address);
    if (block)
        ws_expose_written(c, block);
    else if (!by_wasi && c->last_block && c->found->facts.memory_base == WS_NONE &&
             ws_set_has(&c->found->private_statics, (uint32_t)address & ~3u))
        ws_forget_blocks(c, WS_NOTE_REWOUND);
    if (!by_wasi)
        ws_check_stray_write(c, address, bytes);
}

void ws_host_finished(ws_checker *c)
{
    if (c->calls.len)
        end_row(c);
    forget_lowerings(c, ws_stack_pointer(c));
    size_t calls = 0;
    WS_EACH (each, &c->lowerings)
        calls += !each->excused;
    if (calls >= WS_LEAKING_AT_END && !c->stack_leaked)
        report_stack_leak(c);
}
