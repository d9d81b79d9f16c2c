/* Instantiates a module in the decoder. */
#include <string.h>

#include "os/memory.h"
#include "replay/machine.h"

static uint64_t first_size(ws_machine *m, bool imported, const ws_limits *limits)
{
    ws_slot size = {limits->min};
    if (imported)
        ws_machine_read_value(m, WS_I64, &size, false);
    return size.bits;
}

static void make_storage(ws_machine *m)
{
    const ws_module *module = m->module;
    const uint32_t *imported = module->imported;
    for (uint32_t i = 0; i < module->memories.len; i++)
        ws_machine_resize_memory(
            m, i, first_size(m, i < imported[WS_MEMORY], &module->memories.items[i]));
    for (uint32_t i = 0; i < imported[WS_TABLE]; i++)
        ws_machine_resize_table(m, i, first_size(m, true, &module->tables.items[i].limits),
                                ws_pair(WS_REF_IS_UNKNOWN, 0));
    for (uint32_t i = 0; i < module->globals.len; i++) {
        if (i < imported[WS_GLOBAL])
            ws_machine_read_value(m, module->globals.items[i].type, &m->globals[i], false);
        else
            m->globals[i] = ws_machine_evaluate(m, module->globals.items[i].init);
    }
    for (uint32_t i = imported[WS_TABLE]; i < module->tables.len; i++) {
        const ws_table *table = &module->tables.items[i];
        ws_machine_resize_table(m, i, table->limits.min, ws_machine_evaluate(m, table->init).bits);
    }
}

static void apply_segments(ws_machine *m)
{
    const ws_module *module = m->module;
    for (size_t i = 0; i < module->elems.len && m->phase != WS_OVER; i++) {
        const ws_elem *elem = &module->elems.items[i];
        m->dropped[module->datas.len + i] = elem->mode != WS_PASSIVE;
        if (elem->mode != WS_ACTIVE)
            continue;
        uint64_t at = ws_machine_evaluate(m, elem->offset).bits;
        if (!ws_range_fits(at, elem->count, m->tables[elem->table].len))
            ws_machine_diverge(m, "an element segment does not fit its table");
        for (uint32_t item = 0; item < elem->count && m->phase != WS_OVER; item++)
            m->tables[elem->table].items[at + item] = ws_machine_elem(m, elem, item);
    }
    for (size_t i = 0; i < module->datas.len && m->phase != WS_OVER; i++) {
        const ws_data *data = &module->datas.items[i];
        m->dropped[i] = data->mode == WS_ACTIVE;
        if (data->mode != WS_ACTIVE)
            continue;
        uint64_t at = ws_machine_evaluate(m, data->offset).bits;
        ws_bytes bytes = ws_module_span(module, data->bytes);
        if (ws_range_fits(at, bytes.len, m->memories[data->memory].size))
            ws_machine_write(m, data->memory, at, bytes.len, bytes.data, 0, false);
        else
            ws_machine_diverge(m, "a data segment does not fit its memory");
    }
}

static void release_storage(ws_machine *m)
{
    for (size_t i = 0; i < m->module->memories.len; i++) {
        ws_free_mapping(m->memories[i].bytes, m->memories[i].size);
        ws_free_mapping(m->memories[i].words, m->memories[i].size / WS_WORD_BYTES);
        free(m->memories[i].blocks);
        m->memories[i] = (ws_image){0};
    }
    for (size_t i = 0; i < m->module->tables.len; i++)
        WS_FREE(&m->tables[i]);
}

void ws_machine_reset(ws_machine *m)
{
    release_storage(m);
    m->r = (ws_registers){0};
    m->frames.len = m->suspended.len = 0;
    m->phase = WS_WAITING;
    m->ending = WS_TRACE_GOING;
    m->trap = NULL;
    m->confirmed = false;
    ws_log_seek(&m->log, (ws_log_place){0});
    if (m->log.tag != WS_LOG_START) {
        /* With no record at all, the instance never started, or nothing of it was saved. */
        if (m->log.tag != WS_LOG_NONE)
            ws_machine_diverge(m, "the log has no start record");
        else
            ws_machine_follow_host(m);
        return;
    }
    ws_machine_next_record(m);
    make_storage(m);
    apply_segments(m);
}

/* No engine ticks eight times in a nanosecond. The floor is for hosts that have no clock. */
static uint64_t greatest_clock(const ws_recording *recording)
{
    uint64_t duration = WS_MIN(recording->end_time - recording->start_time, UINT64_C(1) << 50);
    return (UINT64_C(1) << 36) + 8 * duration;
}

bool ws_machine_open(ws_machine *m, ws_recording *recording, uint32_t instance,
                     const ws_loaded_module *loaded, ws_error *err)
{
    const ws_module *module = loaded->module;
    *m = (ws_machine){
        .module = module,
        .go = loaded->symbols && ws_symbols_go(loaded->symbols) ? loaded->symbols : NULL,
        .code = ws_alloc(module->funcs.len, sizeof *m->code),
        .globals = ws_alloc(module->globals.len, sizeof *m->globals),
        .memories = ws_alloc(module->memories.len, sizeof *m->memories),
        .tables = ws_alloc(module->tables.len, sizeof *m->tables),
        .dropped = ws_alloc(module->datas.len + module->elems.len, sizeof *m->dropped),
        .greatest_clock = greatest_clock(recording),
        .options = {.max_bytes = 1 << 20},
    };
    if (!ws_trace_plan_read(&m->plan, module, loaded->plan, err))
        return false;
    ws_log_open(&m->log, recording, instance);
    bool frozen = recording->reason && strcmp(recording->reason, "signal") == 0;
    m->log_is_whole = recording->instances.items[instance].ended && !frozen;
    WS_EACH (trap, &recording->traps)
        if (trap->fatal && (trap->instance == instance || trap->instance == WS_NONE))
            m->fatal_trap = trap->message;
    ws_machine_reserve(m, 1);
    ws_machine_reset(m);
    return true;
}

void ws_machine_close(ws_machine *m)
{
    release_storage(m);
    for (size_t func = 0; func < m->module->funcs.len; func++)
        ws_code_free(m->code[func]);
    free((void *)m->code);
    free(m->globals);
    free(m->memories);
    free(m->tables);
    free(m->dropped);
    WS_FREE(&m->slots);
    WS_FREE(&m->frames);
    WS_FREE(&m->suspended);
    ws_trace_plan_free(&m->plan);
    ws_body_free(&m->scratch);
    ws_arena_free(&m->arena);
    ws_log_close(&m->log);
    ws_buf_free(&m->row_bytes);
}
