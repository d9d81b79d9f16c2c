/* Collects the effects of the row that is being made. */
#include "replay/machine.h"

void ws_note(ws_machine *m, ws_effect effect)
{
    if (m->row)
        WS_PUSH(&m->row->effects, effect);
}

void ws_note_slots(ws_machine *m, ws_effect_kind kind, uint32_t first, ws_types types)
{
    for (uint32_t i = 0; m->row && m->options.slots && i < types.len; i++)
        ws_note(m, (ws_effect){.kind = kind,
                               .address = first + i,
                               .value = ws_slot_value(m->slots.items[first + i], types.items[i])});
}

void ws_note_growth(ws_machine *m, ws_effect_kind kind, uint32_t index, uint64_t from, uint64_t to,
                    bool host)
{
    ws_note(m, (ws_effect){.kind = kind,
                           .host = host,
                           .index = index,
                           .old = {WS_I64, from},
                           .value = {WS_I64, to}});
}

static void keep_bytes(ws_machine *m, const ws_effect *effect, size_t len)
{
    ws_buf_put(&m->row_bytes, m->memories[effect->index].bytes + effect->address + effect->skipped,
               len);
}

void ws_note_memory(ws_machine *m, ws_effect_kind kind, uint32_t memory, uint64_t address,
                    uint64_t size, bool host)
{
    if (!m->row || !size)
        return;
    ws_effect effect = {kind, host, memory, address, size};
    if (size > m->options.max_bytes && ws_watch_overlaps(&m->watch, memory, address, size))
        effect.skipped = WS_MAX(m->watch.begin, address) - address;
    size_t len = WS_MIN(size - effect.skipped, m->options.max_bytes);
    (kind == WS_EFFECT_MEMORY_READ ? &effect.after : &effect.before)->len = len;
    keep_bytes(m, &effect, len);
    ws_note(m, effect);
}

void ws_note_written(ws_machine *m)
{
    if (!m->row)
        return;
    ws_effect *effect = &WS_LAST(&m->row->effects);
    effect->after.len = effect->before.len;
    keep_bytes(m, effect, effect->after.len);
}

void ws_note_finish(ws_machine *m)
{
    const uint8_t *at = ws_buf_room(&m->row_bytes, 1) - m->row_bytes.len;
    WS_EACH (effect, &m->row->effects) {
        effect->before.data = at;
        at += effect->before.len;
        effect->after.data = at;
        at += effect->after.len;
    }
    m->row = NULL;
}
