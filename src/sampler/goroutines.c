/* A sample may come at any instruction, so the innermost frame may not be made yet, or be gone.
 * Each place that its return address can have is tried, and must lead through the frames that wasm
 * has to the bottom of the stack. */
#include "sampler/goroutines.h"

#include "os/ticker.h"

enum { WORD = WS_GO_WORD };

static ws_go_role role_of(const ws_goroutines *g, ws_go_call call)
{
    return ws_go_role_of(ws_symbols_go(g->symbols), call.func);
}

static bool leaves_stack(ws_go_role role)
{
    return role == WS_GO_SWITCHES || role == WS_GO_GROWS;
}

/* The position of the innermost frame that is on the goroutine's stack, or the number of frames. */
static size_t innermost(const ws_goroutines *g, const ws_go_calls *live)
{
    size_t found = live->len;
    for (size_t i = 0; i < live->len; i++) {
        ws_go_role role = role_of(g, live->items[i]);
        if (leaves_stack(role) || (role >= WS_GO_PLAIN && found == live->len))
            found = i;
    }
    return found;
}

/* From the slot of one live frame to that of the last. 0 if the stack has other frames. */
static uint64_t pass_live(const ws_goroutines *g, ws_go_memory memory, const ws_go_calls *live,
                          size_t from, uint64_t slot)
{
    const ws_go_table *go = ws_symbols_go(g->symbols);
    for (size_t i = from + 1; i < live->len && slot < memory.address + memory.bytes.len; i++) {
        ws_go_call caller = live->items[i];
        ws_go_role callee = role_of(g, live->items[i - 1]);
        if (callee >= WS_GO_PLAIN) {
            if (ws_go_is_jump(g->module, caller.func, caller.offset))
                continue;
            if (ws_go_func_at(go, ws_go_load(memory, slot)) != caller.func)
                return 0;
            slot += WORD;
        }
        slot += callee == WS_GO_GROWS ? 0 : ws_go_frame_size(go, caller.func);
    }
    return slot;
}

/* With no frame to start from, this takes the first word that leads to the bottom. It may be left
 * over from an earlier call, but soon joins the true chain. */
static void find_outer(ws_goroutines *g, ws_go_memory memory, uint64_t from)
{
    enum { DOUBTFUL = 4 };
    for (uint64_t slot = from; slot < memory.address + memory.bytes.len; slot += WORD) {
        if (ws_go_callers(g->symbols, memory, slot, SIZE_MAX, &g->outer) != WS_GO_WHOLE)
            continue;
        size_t kept = WS_MIN(g->outer.len - WS_MIN(g->outer.len / 2, (size_t)DOUBTFUL),
                             (size_t)WS_OUTER_FRAMES);
        for (size_t i = 0; i < kept; i++)
            g->outer.items[i] = g->outer.items[g->outer.len - kept + i];
        g->outer.len = kept;
        return;
    }
    g->outer.len = 0;
}

static bool follow(ws_goroutines *g, const ws_goroutine_copy *stack, const ws_go_calls *live,
                   bool live_is_cut, size_t from, uint64_t slot)
{
    if (!(slot = pass_live(g, stack->inner, live, from, slot)))
        return false;
    size_t room = WS_INNER_FRAMES + WS_OUTER_FRAMES;
    size_t most = live_is_cut ? 0 : room - WS_MIN(live->len, room);
    ws_go_walk walk = ws_go_callers(g->symbols, stack->inner, slot, most, &g->inner);
    if (walk != WS_GO_CUT)
        return walk == WS_GO_WHOLE;
    if (!stack->outer.bytes.len && g->inner.len < most)
        return false;
    g->cut = true;
    g->inner.len -= WS_MIN(g->inner.len, (size_t)WS_OUTER_FRAMES);
    if (stack->outer.bytes.len)
        find_outer(g, stack->outer, stack->outer.address);
    else
        find_outer(g, stack->inner, slot);
    return true;
}

bool ws_goroutines_find_callers(ws_goroutines *g, const ws_goroutine_copy *stack,
                                const ws_go_calls *live, bool live_is_cut)
{
    size_t from = innermost(g, live);
    g->inner.len = g->outer.len = 0;
    g->cut = false;
    if (live->len && role_of(g, WS_LAST(live)) == WS_GO_BOTTOM)
        return true;
    if (from == live->len || !stack->sp)
        return false;
    uint64_t sp = stack->sp;
    uint64_t in_body = sp + ws_go_frame_size(ws_symbols_go(g->symbols), live->items[from].func);
    uint64_t calling = in_body + WORD, starting = sp, returning = sp - WORD;
    /* Once the function that resumed has returned, nothing tells its stack from the next one's. */
    bool has_caller = from + 1 < live->len;
    uint64_t slots[] = {leaves_stack(role_of(g, live->items[from])) ? returning : 0, in_body,
                        calling, starting, has_caller ? returning : 0};
    for (size_t i = 0; i < WS_COUNT_OF(slots); i++) {
        if (slots[i] && follow(g, stack, live, live_is_cut, from, slots[i]))
            return true;
    }
    g->inner.len = 0;
    return false;
}

void ws_goroutines_free(ws_goroutines *g)
{
    ws_symbols_free(g->symbols);
    WS_FREE(&g->inner);
    WS_FREE(&g->outer);
}
