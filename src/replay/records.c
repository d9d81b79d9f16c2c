/* Keeps the decoder in step with the log: what comes next, what the host did, and how it all ends.
 */
#include "replay/scripting.h"
#include "wasm/layout.h"

static bool has_all_records(const ws_log *log)
{
    return log->place.position >= log->progress.logged;
}

/* Whether the log is at its end, and the run was not. */
static bool is_cut(const ws_machine *m)
{
    return m->log.tag == WS_LOG_STOP ||
           (m->log.tag == WS_LOG_NONE && !(m->log_is_whole && has_all_records(&m->log)));
}

static void finish_at_end_of_log(ws_machine *m)
{
    ws_machine_finish(m, m->log.tag == WS_LOG_STOP ? WS_TRACE_STOPPED
                         : is_cut(m)               ? WS_TRACE_CUT
                                                   : WS_TRACE_FINISHED);
}

static void take_size(ws_machine *m)
{
    uint64_t memory = m->log.field;
    uint64_t pages = ws_cursor_uleb(&m->log.rest);
    if (memory >= m->module->memories.len) {
        ws_machine_diverge(m, "the log resizes a memory that the module does not have");
        return;
    }
    uint64_t before = m->memories[memory].size / WS_PAGE;
    if (pages > before && ws_machine_resize_memory(m, (uint32_t)memory, pages)) {
        ws_note_growth(m, WS_EFFECT_MEMORY_GROW, (uint32_t)memory, before, pages, true);
        ws_script_grow(m->scripting, WS_MEMORY, (uint32_t)memory, pages);
    }
    ws_log_advance(&m->log);
}

void ws_machine_look_ahead(ws_machine *m)
{
    const ws_log *log = &m->log;
    /* A thread learns late that another has grown the memory. */
    while (log->tag == WS_LOG_SIZE && m->phase != WS_OVER && log->field < m->module->memories.len &&
           m->module->memories.items[log->field].shared)
        take_size(m);

    bool has_news = log->tag == WS_LOG_WRITE || log->tag == WS_LOG_GLOBAL;
    m->news_site = has_news ? (uint32_t)log->field : 0;
    m->clock_limit = log->clock;
    if (log->tag == WS_LOG_VALUE || (log->tag == WS_LOG_NONE && has_all_records(log)))
        m->clock_limit = WS_MAX(log->clock, log->progress.clock);
    if (log->tag == WS_LOG_BROKEN || m->clock_limit > m->greatest_clock)
        ws_machine_diverge(m, "a record of the log is damaged");
    else if (log->tag > WS_LOG_VALUE && log->clock < m->r.clock)
        ws_machine_diverge(
            m, "the replay is already past the point at which the next record was written");
    /* Records may be missing from the clock of a cut, so nothing runs at that clock. */
    if (is_cut(m) && m->clock_limit)
        m->clock_limit--;
}

void ws_machine_next_record(ws_machine *m)
{
    ws_log_advance(&m->log);
    ws_machine_look_ahead(m);
}

void ws_machine_take_sizes(ws_machine *m)
{
    while (ws_machine_is_next(m, WS_LOG_SIZE) && m->phase != WS_OVER) {
        take_size(m);
        ws_machine_look_ahead(m);
    }
}

bool ws_machine_stop_if_cut(ws_machine *m)
{
    if (m->r.clock > m->clock_limit && is_cut(m))
        finish_at_end_of_log(m);
    return m->phase == WS_OVER;
}

static void set_word(ws_type type, uint64_t word, ws_slot *slot, bool known)
{
    if (!ws_type_is_ref(type))
        slot->bits = ws_type_size(type) == 4 ? (uint32_t)word : word;
    else if (!word)
        slot->bits = 0;
    else if (!known || !slot->bits || ws_ref_kind_of(slot->bits) == WS_REF_IS_UNKNOWN)
        slot->bits = ws_pair(WS_REF_IS_OBJECT, 0);
}

void ws_machine_read_field(ws_cursor *c, ws_type type, ws_slot *slot, bool known)
{
    set_word(type, ws_cursor_uleb(c), slot, known);
    if (type == WS_V128)
        slot->high = ws_cursor_uleb(c);
}

static bool is_at_end(const ws_log *log)
{
    return log->tag == WS_LOG_NONE || log->tag == WS_LOG_STOP;
}

bool ws_machine_read_value(ws_machine *m, ws_type type, ws_slot *slot, bool known)
{
    for (unsigned word = 0; word < ws_trace_words(type); word++) {
        if (is_at_end(&m->log))
            finish_at_end_of_log(m);
        else if (m->log.tag != WS_LOG_VALUE)
            ws_machine_diverge(m, "a value is missing");
        if (m->phase == WS_OVER)
            return false;
        if (word)
            slot->high = m->log.field;
        else
            set_word(type, m->log.field, slot, known);
        ws_machine_next_record(m);
    }
    return true;
}

bool ws_machine_succeeded(ws_machine *m)
{
    if (m->log.tag == WS_LOG_VALUE)
        return true;
    if (is_at_end(&m->log))
        finish_at_end_of_log(m);
    ws_machine_trap(m, ws_trap_unexplained);
    return false;
}

void ws_machine_host_write(ws_machine *m)
{
    ws_cursor *c = &m->log.rest;
    uint32_t memory = ws_cursor_uleb32(c);
    uint64_t address = ws_cursor_uleb(c);
    ws_bytes bytes = ws_cursor_sized(c);
    if (c->error || memory >= m->module->memories.len ||
        !ws_machine_reaches(m, memory, address, bytes.len)) {
        ws_machine_diverge(m, "a write by the host is outside the memory");
        return;
    }
    ws_script_write(m->scripting, memory, address, bytes);
    if (m->host_writes)
        m->host_writes(m, memory, address, bytes);
    ws_machine_write(m, memory, address, bytes.len, bytes.data, 0, true);
    ws_machine_next_record(m);
}

/* The run did not get past this tick. */
void ws_machine_tick_failed(ws_machine *m)
{
    bool log_is_ahead = m->log.tag == WS_LOG_VALUE && m->log.stream.size > m->log.progress.logged;
    if (is_at_end(&m->log) && (is_cut(m) || WS_LAST(&m->frames).op))
        finish_at_end_of_log(m);
    else if (log_is_ahead)
        ws_machine_finish(m, WS_TRACE_CUT);
    else if (WS_LAST(&m->frames).op == 0 && m->log.tag != WS_LOG_VALUE)
        ws_machine_trap(m, "call stack exhausted");
    else if (m->log.tag == WS_LOG_END && m->log.field == WS_ENDING_TRAP)
        ws_machine_trap(m, "interrupted");
    else
        ws_machine_diverge(
            m, "a loop runs more iterations in the replay than it did in the recorded run");
}

static uint64_t hash_globals(const ws_machine *m)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < m->module->globals.len; i++) {
        const ws_global *global = &m->module->globals.items[i];
        if (!global->is_mutable || ws_type_is_ref(global->type))
            continue;
        hash = ws_log_mix(hash, m->globals[i].bits);
        if (global->type == WS_V128)
            hash = ws_log_mix(hash, m->globals[i].high);
    }
    return hash;
}

uint64_t ws_machine_hash_memories(const ws_machine *m)
{
    static const uint64_t zeros[WS_BLOCK_BYTES / 8];
    uint64_t hash = 0;
    for (size_t i = 0; i < m->module->memories.len; i++) {
        const ws_image *image = &m->memories[i];
        uint64_t size = m->module->memories.items[i].shared ? 0 : image->size;
        for (uint64_t at = 0; at < size; at += WS_BLOCK_BYTES) {
            bool untouched = image->blocks[at >> WS_BLOCK_SHIFT] == WS_BLOCK_UNTOUCHED;
            const uint64_t *words = untouched ? zeros : (const void *)(image->bytes + at);
            for (size_t word = 0; word < WS_COUNT_OF(zeros); word++)
                hash = ws_log_mix(hash, words[word]);
        }
    }
    return hash;
}

void ws_machine_take_end(ws_machine *m)
{
    uint64_t globals = ws_cursor_uleb(&m->log.rest);
    uint64_t memories = ws_cursor_uleb(&m->log.rest);
    bool explained = m->trap && m->trap_step == m->r.step && m->trap != ws_trap_unexplained;
    if (m->log.field == WS_ENDING_TRAP && m->frames.len && !explained && m->fatal_trap)
        ws_machine_trap(m, m->fatal_trap);
    if (globals != hash_globals(m))
        ws_machine_diverge(m, "the replay's final globals are not the engine's");
    else if (memories != ws_machine_hash_memories(m))
        ws_machine_diverge(m, "the replay's final memory is not the engine's");
    m->confirmed = m->phase != WS_OVER;
    ws_machine_finish(m, WS_TRACE_FINISHED);
}

bool ws_machine_stop_at_end(ws_machine *m)
{
    if (is_at_end(&m->log)) {
        if (!is_cut(m) && m->r.clock != m->clock_limit)
            ws_machine_diverge(
                m, "the replay has ended, but the log says that the recorded run continued");
        finish_at_end_of_log(m);
        return true;
    }
    return false;
}
