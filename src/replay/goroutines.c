/* Go's calls outlast their frames on wasm's stack: see ws_go_role. */
#include "replay/machine.h"

static ws_go_role role_of(const ws_machine *m, const ws_activation *frame)
{
    return frame->kind == WS_IN_CODE ? ws_go_role_of(ws_symbols_go(m->go), frame->func)
                                     : WS_GO_FOREIGN;
}

static ws_go_memory memory_of(const ws_machine *m)
{
    return (ws_go_memory){0, {m->memories[0].bytes, m->memories[0].size}};
}

static uint64_t stack_top(const ws_machine *m, uint32_t goroutine)
{
    return ws_go_load(memory_of(m), (uint64_t)goroutine + WS_GO_STACK_TOP);
}

/* The frame of code that has called the one at a position, or NULL. */
static const ws_activation *caller_of(const ws_machine *m, size_t position)
{
    position -= position && m->frames.items[position - 1].kind == WS_IN_OWN;
    return position ? &m->frames.items[position - 1] : NULL;
}

static bool is_from_loop(const ws_machine *m, size_t position)
{
    const ws_activation *caller = caller_of(m, position);
    return caller && role_of(m, caller) == WS_GO_LOOP;
}

static uint64_t key_of(const ws_activation *frame)
{
    return ws_pair(frame->goroutine, frame->place + frame->func * 0x9e3779b1U);
}

bool ws_goroutine_enter(ws_machine *m, ws_activation *frame)
{
    ws_go_role role = role_of(m, frame);
    if (role < WS_GO_PLAIN)
        return false;
    bool resumes = (uint32_t)m->slots.items[frame->base].bits != 0;
    frame->goroutine = (uint32_t)m->globals[WS_GO_G].bits;
    frame->place = (uint32_t)(stack_top(m, frame->goroutine) - m->globals[WS_GO_SP].bits) -
                   (resumes ? ws_go_frame_size(ws_symbols_go(m->go), frame->func) : 0);

    /* Every entry is counted, but neither that nor a start on a larger stack is a call. */
    const ws_activation *caller = caller_of(m, m->frames.len);
    m->code[frame->func]->calls -= resumes && role != WS_GO_BOTTOM; /* which is only returned to */
    if (role == WS_GO_GROWS && caller && role_of(m, caller) == WS_GO_PLAIN)
        m->code[caller->func]->calls--;

    if (!m->contexts || !is_from_loop(m, m->frames.len))
        return false;
    const uint64_t *context = ws_map_find(&m->contexts->suspended, key_of(frame));
    frame->context = WS_NONE;
    frame->context = context ? (uint32_t)*context : ws_step_tree_enter(m->contexts, frame, WS_NONE);
    return true;
}

void ws_goroutine_leave(ws_machine *m)
{
    const ws_activation *frame = &WS_LAST(&m->frames);
    if (m->contexts && frame->goroutine && (uint32_t)m->slots.items[m->r.top - 1].bits)
        *ws_map_at(&m->contexts->suspended, key_of(frame), NULL) = frame->context;
}

size_t ws_goroutine_callers(ws_machine *m, size_t most, ws_go_calls *callers)
{
    callers->len = 0;
    for (size_t i = m->go ? m->frames.len : 0; i-- > 0;) {
        const ws_activation *frame = &m->frames.items[i];
        if (!frame->goroutine || !is_from_loop(m, i))
            continue;
        uint64_t slot = stack_top(m, frame->goroutine) - frame->place;
        if (role_of(m, frame) == WS_GO_BOTTOM ||
            ws_go_callers(m->go, memory_of(m), slot, most, callers) != WS_GO_BROKEN)
            return i;
        break; /* the stack is being moved, or is freed */
    }
    callers->len = 0;
    return 0;
}
