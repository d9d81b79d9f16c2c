/* Instantiates a module in the decoder, and sizes its memories, tables and stack. */
#include <string.h>
#include <sys/mman.h>

#include "replay/machine.h"

/* Far above what an engine allows, and low enough that a hostile recording cannot exhaust us. */
enum { MAX_PAGES = 1 << 20, MAX_TABLE = 1 << 25, MAX_SLOTS = 1 << 26 };

ws_code *ws_machine_code(ws_machine *m, uint32_t func)
{
    if (m->code[func])
        return m->code[func];
    ws_error err;
    if (!ws_body_read(&m->scratch, m->module, func, &err)) {
        ws_machine_fail(m, "the recorded module is invalid: %s", err.message);
        return NULL;
    }
    return m->code[func] = ws_code_new(&m->scratch, &m->plan, &m->arena);
}

const ws_body *ws_machine_body(ws_machine *m, uint32_t func)
{
    ws_code *code = m->code[func];
    if (!code->body) {
        ws_error cannot_fail;
        code->body = ws_alloc(1, sizeof *code->body);
        ws_body_read(code->body, m->module, func, &cannot_fail);
    }
    return code->body;
}

bool ws_machine_reserve(ws_machine *m, uint64_t slots)
{
    if (slots <= m->slots.len)
        return true;
    if (slots > MAX_SLOTS) {
        ws_machine_fail(m, "the stack is deeper than any engine's");
        return false;
    }
    WS_RESIZE(&m->slots, slots);
    return true;
}

bool ws_machine_resize_memory(ws_machine *m, uint32_t memory, uint64_t pages)
{
    ws_image *image = &m->memories[memory];
    uint64_t size = pages * WS_PAGE;
    if (pages <= MAX_PAGES && size <= image->size)
        return true;
    void *bytes = MAP_FAILED;
    if (pages <= MAX_PAGES)
        bytes = image->bytes ? mremap(image->bytes, image->size, size, MREMAP_MAYMOVE)
                             : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED) {
        ws_machine_fail(m, "there is no room for a memory of %llu pages",
                        (unsigned long long)pages);
        return false;
    }
    image->blocks = ws_realloc(image->blocks, size >> WS_BLOCK_SHIFT, 1);
    memset(image->blocks + (image->size >> WS_BLOCK_SHIFT), WS_BLOCK_UNTOUCHED,
           (size - image->size) >> WS_BLOCK_SHIFT);
    image->bytes = bytes;
    image->size = size;
    return true;
}

bool ws_machine_resize_table(ws_machine *m, uint32_t table, uint64_t size, uint64_t ref)
{
    ws_u64_vec *entries = &m->tables[table];
    if (size <= entries->len)
        return true;
    uint64_t all = WS_MIN(size, (uint64_t)MAX_TABLE + 1);
    for (size_t i = 0; i < m->module->tables.len; i++)
        all += i == table ? 0 : m->tables[i].len;
    if (all > MAX_TABLE) {
        ws_machine_fail(m, "there is no room for a table of %llu entries",
                        (unsigned long long)size);
        return false;
    }
    while (entries->len < size)
        WS_PUSH(entries, ref);
    return true;
}

static uint64_t combine(ws_op op, uint64_t a, uint64_t b)
{
    uint64_t result = op == WS_OP_I32_ADD || op == WS_OP_I64_ADD   ? a + b
                      : op == WS_OP_I32_SUB || op == WS_OP_I64_SUB ? a - b
                                                                   : a * b;
    return ws_ops[op].signature[0] == 'i' ? (uint32_t)result : result;
}

/* An initialiser, which the module's decoder has validated. */
static ws_slot evaluate(const ws_machine *m, ws_span init)
{
    WS_VEC(ws_slot) stack = {0};
    ws_branch_vec none = {0};
    ws_slot top = {0};
    for (ws_cursor c = ws_module_cursor(m->module, init); ws_cursor_left(&c) > 1;) {
        ws_insn insn;
        ws_insn_read(&c, &insn, &none);
        const ws_op_info *info = ws_insn_info(&insn);
        if (insn.op == WS_OP_REF_I31) {
            top.bits = ws_pair(WS_REF_IS_I31, (uint32_t)top.bits & INT32_MAX);
        } else if (info->prefix == 0xfb && info->imm != WS_IMM_NONE) {
            /* Whatever follows an allocation can only wrap it, or convert it. */
            top.bits = ws_pair(WS_REF_IS_OBJECT, 0);
            break;
        } else if (info->prefix == 0 && info->imm == WS_IMM_NONE) {
            top.bits = combine(insn.op, stack.len ? WS_POP(&stack).bits : 0, top.bits);
        } else if (info->imm != WS_IMM_NONE) {
            WS_PUSH(&stack, top);
            top = (ws_slot){insn.value, ws_pair(insn.index2, insn.index)};
            if (insn.op == WS_OP_GLOBAL_GET)
                top = m->globals[insn.index];
            else if (insn.op == WS_OP_REF_FUNC)
                top.bits = ws_pair(WS_REF_IS_FUNC, insn.index);
            else if (insn.op == WS_OP_REF_NULL)
                top.bits = 0;
        }
    }
    WS_FREE(&stack);
    return top;
}

uint64_t ws_machine_elem(const ws_machine *m, const ws_elem *elem, uint32_t item)
{
    return elem->funcs[item] != WS_NONE ? ws_pair(WS_REF_IS_FUNC, elem->funcs[item])
                                        : evaluate(m, elem->exprs[item]).bits;
}

/* The sizes of what is imported come from the log. */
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
            m->globals[i] = evaluate(m, module->globals.items[i].init);
    }
    for (uint32_t i = imported[WS_TABLE]; i < module->tables.len; i++) {
        const ws_table *table = &module->tables.items[i];
        ws_machine_resize_table(m, i, table->limits.min, evaluate(m, table->init).bits);
    }
}

static bool fits(uint64_t at, uint64_t count, uint64_t size)
{
    return at <= size && count <= size - at;
}

static void apply_segments(ws_machine *m)
{
    const ws_module *module = m->module;
    for (size_t i = 0; i < module->elems.len && m->phase != WS_OVER; i++) {
        const ws_elem *elem = &module->elems.items[i];
        m->dropped[module->datas.len + i] = elem->mode != WS_PASSIVE;
        if (elem->mode != WS_ACTIVE)
            continue;
        uint64_t at = evaluate(m, elem->offset).bits;
        if (!fits(at, elem->count, m->tables[elem->table].len))
            ws_machine_diverge(m, "an element segment does not fit its table");
        for (uint32_t item = 0; item < elem->count && m->phase != WS_OVER; item++)
            m->tables[elem->table].items[at + item] = ws_machine_elem(m, elem, item);
    }
    for (size_t i = 0; i < module->datas.len && m->phase != WS_OVER; i++) {
        const ws_data *data = &module->datas.items[i];
        m->dropped[i] = data->mode == WS_ACTIVE;
        if (data->mode != WS_ACTIVE)
            continue;
        uint64_t at = evaluate(m, data->offset).bits;
        ws_bytes bytes = ws_module_span(module, data->bytes);
        if (fits(at, bytes.len, m->memories[data->memory].size))
            ws_machine_write(m, data->memory, at, bytes.len, bytes.data, 0, false);
        else
            ws_machine_diverge(m, "a data segment does not fit its memory");
    }
}

static void release_storage(ws_machine *m)
{
    for (size_t i = 0; i < m->module->memories.len; i++) {
        if (m->memories[i].bytes)
            munmap(m->memories[i].bytes, m->memories[i].size);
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
