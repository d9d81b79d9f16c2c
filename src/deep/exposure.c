/* A trace shows a write by JavaScript only if it changes a byte that the module then reads. So
 * bytes that seem undefined may have been set to what they held, if the host could know their
 * address. */
#include "deep/checker.h"

/* The host is taken to follow this many pointers, among the first words of what each leads to. */
enum { MOST_HOPS = 3, FIELD_WORDS = 64, MOST_STATICS = 4096 };
#define MOST_CLOSING_WORK (UINT64_C(1) << 28)

static void follow(ws_checker *c, uint64_t value, ws_shadow shadow, int hops);

static void follow_fields(ws_checker *c, uint64_t from, uint64_t to, int hops)
{
    from = (from + 3) & ~UINT64_C(3);
    to = WS_MIN(WS_MIN(to, from + sizeof(uint32_t) * FIELD_WORDS), c->size);
    for (uint64_t at = from; hops > 0 && at + 4 <= to; at += 4)
        if (!ws_undefined(c->words[at >> 2]))
            follow(c, ws_guest_word(c, at), c->words[at >> 2], hops - 1);
}

static void expose_block(ws_checker *c, uint32_t id)
{
    ws_deep_object *block = &c->objects.items[id];
    if (!block->exposed && block->state == WS_LIVE)
        ws_shadow_define(c->words, block->start, block->size);
    block->exposed = true;
}

/* The end of the frame that holds an address of the stack, or of what the host itself has there. */
static uint64_t end_of_frame(const ws_checker *c, uint32_t address)
{
    for (size_t i = c->calls.len; i-- > 0;) {
        const ws_call *call = &c->calls.items[i];
        uint64_t end = !call->func   ? 0
                       : call->frame ? (uint64_t)call->frame + call->func->frame_size
                                     : call->low;
        if (end > address)
            return end;
    }
    return (uint64_t)c->stack.start + c->stack.size;
}

static bool is_on_stack(const ws_checker *c, uint64_t address)
{
    uint64_t pointer = ws_stack_pointer(c);
    uint64_t top = c->stack.size ? (uint64_t)c->stack.start + c->stack.size : pointer + (1 << 20);
    return pointer && address >= pointer && address < WS_MIN(top, c->size);
}

static void follow(ws_checker *c, uint64_t value, ws_shadow shadow, int hops)
{
    uint32_t id = ws_provenance(shadow);
    if (is_on_stack(c, value)) {
        uint64_t end = WS_MIN(WS_MAX(end_of_frame(c, (uint32_t)value), value), c->size);
        bool is_new = ws_shadow_defined(c->words, value, end - value) < end - value;
        if (is_new || hops == MOST_HOPS) {
            follow_fields(c, value, end, hops);
            ws_shadow_define(c->words, value, end - value);
        } else if (id && hops == MOST_HOPS - 1) {
            follow_fields(c, value, end, 1);
        }
        return;
    }
    if (!id || c->objects.items[id].kind != WS_OBJECT_BLOCK)
        id = ws_block_around(c, value);
    if (id) {
        const ws_deep_object *block = &c->objects.items[id];
        bool is_new = !block->exposed;
        uint64_t end = (uint64_t)block->start + block->size;
        if (is_new || hops == MOST_HOPS) {
            c->objects.items[id].exposed = true;
            follow_fields(c, value, end, hops);
            c->objects.items[id].exposed = !is_new;
            expose_block(c, id);
        }
    } else if (hops == MOST_HOPS && value >= WS_MAX(c->null_end, 1) && value < c->size &&
               c->exposed_statics.entries.len < MOST_STATICS &&
               !c->owners[value >> WS_GRANULE_SHIFT]) {
        ws_map_at(&c->exposed_statics, value, NULL);
    }
}

void ws_expose(ws_checker *c, uint64_t value, ws_shadow shadow)
{
    follow(c, value, shadow, MOST_HOPS);
}

void ws_expose_written(ws_checker *c, uint32_t block)
{
    if (!c->objects.items[block].exposed)
        ws_map_at(&c->filled, c->objects.items[block].allocated, NULL);
    expose_block(c, block);
}

/* The module may have put new pointers into what the host already knew. */
static void follow_all(ws_checker *c)
{
    c->closed_at = c->host_runs;
    c->closing_work += c->objects.len + FIELD_WORDS * c->exposed_statics.entries.len;
    WS_EACH (entry, &c->exposed_statics.entries)
        follow_fields(c, entry->key, c->size, MOST_HOPS - 1);
    for (size_t id = WS_FIRST_OBJECT; id < c->objects.len; id++) {
        const ws_deep_object *block = &c->objects.items[id];
        if (block->kind == WS_OBJECT_BLOCK && block->state == WS_LIVE && block->exposed)
            follow_fields(c, block->start, (uint64_t)block->start + block->size, MOST_HOPS - 1);
    }
}

static bool host_may_have_set(ws_checker *c, uint32_t origin)
{
    const ws_deep_object *block = &c->objects.items[origin];
    if (block->kind != WS_OBJECT_BLOCK || !ws_checks(c, WS_DEEP_FOREIGN))
        return false;
    if (block->exposed || block->state != WS_LIVE || block->born == c->host_runs)
        return block->exposed;
    if (ws_map_find(&c->filled, block->allocated) || c->closing_work > MOST_CLOSING_WORK)
        expose_block(c, origin);
    else if (c->closed_at != c->host_runs)
        follow_all(c);
    return block->exposed;
}

/* Once a value has been reported, all that the function goes on to do with it would be too. */
static void define_locals(const ws_checker *c, const ws_call *call, uint32_t origin)
{
    WS_EACH (offset, &call->func->locals) {
        ws_cell *cell = ws_cell_at(ws_cells_of(c, call), *offset);
        if (ws_undefined(cell->first) && (uint32_t)cell->first == origin)
            cell->first = 0;
    }
}

void ws_deep_undefined(ws_checker *c, ws_shadow shadow, ws_use use, ws_deep_finding *finding)
{
    const ws_call *call = ws_top_call(c);
    bool in_allocator = c->asked.entry || (call->func && call->pc->code != WS_CODE_HOOK &&
                                           ws_is(c->found, call->func->index, WS_PART_INTERNAL));
    if (in_allocator || host_may_have_set(c, (uint32_t)shadow))
        return;
    ws_deep_finding plain = {0};
    finding = finding ? finding : &plain;
    finding->basic.kind = WS_UNINITIALISED;
    finding->basic.detail[0] = use;
    ws_deep_describe(c, finding, (uint32_t)shadow);
    ws_deep_report(c, finding);
    if (call->func)
        define_locals(c, call, (uint32_t)shadow);
}
