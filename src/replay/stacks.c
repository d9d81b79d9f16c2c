/* Under JSPI the host changes stacks. The frames and slots of those that are suspended wait in one
 * array, which a checkpoint can copy: for each, a head, its frames, and then its slots. */
#include <string.h>

#include "replay/scripting.h"

typedef struct head {
    uint64_t stack;
    uint32_t frames, slots;
} head;

static size_t words_of(head h)
{
    return (sizeof h + h.frames * sizeof(ws_activation) + h.slots * sizeof(ws_slot)) /
           sizeof(uint64_t);
}

static void suspend(ws_machine *m)
{
    head h = {m->r.stack, (uint32_t)m->frames.len, m->r.top};
    size_t at = m->suspended.len;
    WS_RESIZE(&m->suspended, at + words_of(h));
    void *to = mempcpy(m->suspended.items + at, &h, sizeof h);
    to = mempcpy(to, m->frames.items, h.frames * sizeof(ws_activation));
    if (h.slots)
        memcpy(to, m->slots.items, h.slots * sizeof(ws_slot));
    m->frames.len = 0;
}

static void resume(ws_machine *m)
{
    head h;
    for (size_t at = 0; at < m->suspended.len; at += words_of(h)) {
        uint64_t *first = m->suspended.items + at;
        memcpy(&h, first, sizeof h);
        if (h.stack != m->r.stack)
            continue;
        const ws_activation *frames = (const void *)((const char *)first + sizeof h);
        for (uint32_t i = 0; i < h.frames; i++) {
            WS_PUSH(&m->frames, frames[i]);
            if (frames[i].kind == WS_IN_CODE)
                ws_machine_code(m, frames[i].func);
        }
        m->r.top = h.slots; /* the array has not shrunk since */
        if (h.slots)
            memcpy(m->slots.items, frames + h.frames, h.slots * sizeof(ws_slot));
        m->suspended.len -= words_of(h);
        memmove(first, first + words_of(h), (m->suspended.len - at) * sizeof *first);
        return;
    }
}

void ws_machine_switch(ws_machine *m)
{
    ws_script_refuse(m->scripting, "the host switched stacks (JSPI), which no module can do");
    if (m->frames.len)
        suspend(m);
    m->phase = WS_WAITING;
    m->r.stack = m->log.field;
    resume(m);
    ws_machine_next_record(m);
}
