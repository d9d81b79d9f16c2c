/* Frames on the guest's stack: their room, their fresh bytes, and the objects that end with them.
 */
#include "deep/checker.h"

/* A thread's stack or a coroutine's is a block of the heap. */
static void find_stack(ws_checker *c, uint32_t pointer)
{
    uint32_t id = ws_block_around(c, pointer - 1);
    const ws_deep_object *block = &c->objects.items[id];
    c->stack = ws_bounds_hold(c->main_stack, pointer, 0) ? c->main_stack
                                                         : (ws_bounds){block->start, block->size};
}

static void check_room(ws_checker *c, uint32_t from, uint32_t bytes)
{
    if (!ws_bounds_hold(c->stack, from, 0))
        find_stack(c, from);
    if (!c->stack.size || from - c->stack.start >= bytes)
        return;
    uint32_t low = bytes < from ? from - bytes : 0;
    c->overflowed = (ws_bounds){low, WS_MAX(WS_MAX(c->stack.start, c->null_end), low) - low};
    ws_deep_report(c, &(ws_deep_finding){{.kind = WS_STACK_OVERFLOW,
                                          .action = WS_PUSHES,
                                          .address = from - bytes,
                                          .bytes = bytes,
                                          .first_bad = from,
                                          .block = c->stack.start,
                                          .block_size = c->stack.size,
                                          .detail = {[WS_DETAIL_IN_HEAP] =
                                                         c->stack.start != c->main_stack.start}}});
}

/* Whether the new bytes are the stack's to make undefined. */
static bool take_room(ws_checker *c, uint32_t from, uint32_t bytes)
{
    uint32_t low = from - bytes;
    if (!ws_bounds_hold(c->stack, low, bytes))
        check_room(c, from, bytes);
    bool fits = c->stack.size ? ws_bounds_hold(c->stack, low, bytes) : !c->overflowed.size;
    if (fits && low < c->deepest && c->stack.start == c->main_stack.start)
        c->deepest = low;
    return fits && bytes <= from && from <= c->size && ws_checks(c, WS_DEEP_VALUES);
}

static uint32_t add_origin(ws_checker *c, const ws_deep_func *func, uint32_t place)
{
    uint32_t site = func->ops.items[0].site;
    return ws_object_add(c,
                         (ws_deep_object){.kind = WS_OBJECT_ORIGIN,
                                          .allocated = ws_deep_child_stack(c, WS_ROOT_STACK, site),
                                          .place = place,
                                          .func = func->index},
                         WS_ANYWHERE);
}

static uint32_t origin_of(ws_checker *c, ws_deep_func *func)
{
    return func->origin ? func->origin : (func->origin = add_origin(c, func, WS_NONE));
}

/* A slot that variables share cannot be put down to one of them. */
static void prepare_shadows(ws_checker *c, ws_deep_func *func)
{
    func->fresh = ws_alloc(func->frame_size / 4 + 1, sizeof *func->fresh);
    ws_shadow_fill(func->fresh, 0, func->frame_size, ws_all_undefined(origin_of(c, func)));
    for (uint32_t i = 0; i < func->places.len; i++) {
        const ws_place *place = &func->places.items[i];
        if (!place->shared && place->about.name)
            ws_shadow_fill(func->fresh, place->about.address, place->about.size,
                           ws_all_undefined(add_origin(c, func, i)));
    }
}

void ws_frame_begin(ws_checker *c, uint32_t base)
{
    ws_call *call = ws_top_call(c);
    ws_deep_func *func = call->func;
    call->frame = call->low = base;
    if (!take_room(c, base + func->frame_size, func->frame_size) || base % 4)
        return;
    if (!func->fresh)
        prepare_shadows(c, func);
    memcpy(c->words + base / 4, func->fresh, func->frame_size / 4 * sizeof *c->words);
}

static void own(ws_checker *c, ws_owned owned)
{
    WS_PUSH(&c->owned, owned);
    ws_top_call(c)->flags |= WS_CALL_OWNS;
}

static size_t first_owned(const ws_checker *c)
{
    size_t first = c->owned.len;
    while (first && c->owned.items[first - 1].call == c->calls.len - 1)
        first--;
    return first;
}

/* The epilogue gives back the allocas too, and their function then returns. */
static void release(ws_checker *c, uint32_t pointer)
{
    ws_call *call = ws_top_call(c);
    bool is_epilogue = call->frame && pointer > call->frame;
    if (!(call->flags & WS_CALL_ALLOCAS) || pointer <= call->low || is_epilogue)
        return;
    size_t first = first_owned(c), kept = first;
    for (size_t i = first; i < c->owned.len; i++) {
        ws_owned owned = c->owned.items[i];
        const ws_deep_object *object = &c->objects.items[owned.object];
        if (object->kind == WS_OBJECT_ALLOCA && object->start < pointer)
            ws_object_end(c, owned.object,
                          object->state == WS_FORGIVEN         ? WS_FORGIVEN
                          : call->pc[1].code == WS_CODE_RETURN ? WS_DEAD
                                                               : WS_ENDED);
        else
            c->owned.items[kept++] = owned;
    }
    c->owned.len = kept;
    call->low = pointer;
}

ws_shadow ws_frame_lower(ws_checker *c, uint32_t from, uint32_t bytes, uint32_t padding,
                         ws_lowering_kind kind)
{
    ws_call *call = ws_top_call(c);
    uint32_t unrounded = c->unrounded - (WS_STACK_ALIGN - 1);
    bool is_exact = c->unrounded && bytes - unrounded < WS_STACK_ALIGN;
    uint32_t size = is_exact ? unrounded : bytes;
    c->unrounded = 0;
    /* A function without a frame may have aligned it first. */
    uint32_t slack = kind == WS_LOWERS_FOR_ALLOCA && !call->low ? WS_PAGE : 0;
    bool is_stack_pointer = ws_stack_pointer(c) - from <= slack || from == call->low ||
                            (from == call->frame && kind != WS_LOWERS_BY_CONSTANT);
    if (!is_stack_pointer || !from || !bytes || (kind == WS_MAY_LOWER && bytes > from))
        return WS_PLAIN_VALUE;
    bytes += WS_MIN(padding, UINT32_MAX - bytes);
    bool is_fresh = take_room(c, from, bytes);
    if (kind == WS_LOWERS_BY_CONSTANT || !call->func->storage.described || !is_fresh) {
        if (is_fresh)
            ws_shadow_fill(c->words, from - bytes, bytes,
                           ws_all_undefined(origin_of(c, call->func)));
        if (kind != WS_LOWERS_BY_CONSTANT)
            call->low = from - bytes;
        return WS_PLAIN_VALUE;
    }
    release(c, from);
    call->low = from - bytes;
    const ws_stored *array =
        is_exact ? NULL : ws_alloca_variable(c, call->func, call->pc->site, size);
    size = array && array->size ? (uint32_t)array->size : size;
    uint32_t id =
        ws_object_add(c,
                      (ws_deep_object){call->low, size, ws_deep_stack(c), .site = call->pc->site,
                                       .func = call->func->index, .kind = WS_OBJECT_ALLOCA},
                      (ws_bounds){call->low, size});
    ws_shadow_fill(c->words, call->low, bytes, ws_all_undefined(id));
    own(c, (ws_owned){(uint32_t)c->calls.len - 1, id});
    call->flags |= WS_CALL_ALLOCAS;
    return id;
}

uint32_t ws_frame_derive(ws_checker *c, uint32_t index)
{
    ws_anchor *anchor = &c->anchors.items[index];
    if (anchor->binding == WS_DROPPED)
        return WS_PLAIN_VALUE;
    const ws_call *call = ws_top_call(c);
    uint32_t position = (uint32_t)c->calls.len - 1;
    uint32_t id =
        ws_object_add(c,
                      (ws_deep_object){call->frame, call->func->frame_size, .anchor = index,
                                       .call = position, .kind = WS_OBJECT_VARIABLE},
                      (ws_bounds){0});
    own(c, (ws_owned){position, id, anchor->holder, anchor->object});
    anchor->holder = position;
    anchor->object = id;
    ws_anchor_apply(c, id);
    return id;
}

void ws_frame_rescope(ws_checker *c, uint64_t out_of_scope)
{
    ws_top_call(c)->out_of_scope = out_of_scope;
    for (size_t i = first_owned(c); i < c->owned.len; i++) {
        const ws_deep_object *object = &c->objects.items[c->owned.items[i].object];
        if (object->kind == WS_OBJECT_VARIABLE && c->anchors.items[object->anchor].scoped)
            ws_anchor_apply(c, c->owned.items[i].object);
    }
}

/* An alloca that was not recognised has the provenance of what lay above it. */
void ws_frame_set_pointer(ws_checker *c, const ws_cell *pointer)
{
    ws_call *call = ws_top_call(c);
    uint32_t id = ws_provenance(pointer->first);
    if (pointer->bits >= call->low) {
        release(c, (uint32_t)pointer->bits);
        return;
    }
    if (c->objects.items[id].kind == WS_OBJECT_ALLOCA)
        ws_object_end(c, id, WS_FORGIVEN);
    call->func->has_allocas |= c->objects.items[id].kind == WS_OBJECT_VARIABLE;
}

static void disown(ws_checker *c, ws_owned owned, ws_object_state state)
{
    const ws_deep_object *object = &c->objects.items[owned.object];
    bool is_dropped = object->state == WS_FORGIVEN;
    if (object->kind == WS_OBJECT_VARIABLE) {
        ws_anchor *anchor = &c->anchors.items[object->anchor];
        anchor->holder = owned.holder;
        anchor->object = owned.previous;
        is_dropped = anchor->binding == WS_DROPPED;
    }
    ws_object_end(c, owned.object, is_dropped ? WS_FORGIVEN : state);
}

/* The next temporary in that slot gets new objects from the same anchors. */
void ws_frame_destroyed(ws_checker *c, uint32_t address)
{
    size_t first = first_owned(c), kept = first;
    for (size_t i = first; i < c->owned.len; i++) {
        ws_owned owned = c->owned.items[i];
        ws_deep_object *object = &c->objects.items[owned.object];
        const ws_anchor *anchor =
            object->kind == WS_OBJECT_VARIABLE ? &c->anchors.items[object->anchor] : NULL;
        if (anchor && !anchor->place && !anchor->rebound && object->start + anchor->at == address) {
            object->allocated = ws_deep_stack(c);
            disown(c, owned, WS_ENDED);
        } else {
            c->owned.items[kept++] = owned;
        }
    }
    c->owned.len = kept;
}

void ws_frames_end(ws_checker *c, size_t call, ws_object_state state)
{
    while (c->owned.len && WS_LAST(&c->owned).call >= call)
        disown(c, WS_POP(&c->owned), state);
}
