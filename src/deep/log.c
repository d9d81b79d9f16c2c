/* What a deep check writes down: the heap's events, stacks and findings. */
#include "deep/checker.h"

enum { FLUSH_BYTES = 1 << 20, MOST_STACKS = 1 << 20 };

/* The chunks have the time of the instance's end, so that the run seems no longer than it was. */
void ws_deep_save(ws_checker *c, uint32_t region, uint64_t position, ws_bytes bytes)
{
    const ws_trace_source *source = &c->request->source;
    const ws_recorded_instance *instance = &source->recording->instances.items[source->instance];
    for (size_t at = 0; at < bytes.len; at += FLUSH_BYTES) {
        ws_chunk_head head = {WS_CHUNK_DATA, region, instance->origin, position + at,
                              instance->end_time};
        ws_writer_put(c->request->writer, &head,
                      (ws_bytes){bytes.data + at, WS_MIN(bytes.len - at, FLUSH_BYTES)});
    }
}

void ws_deep_flush(ws_checker *c)
{
    ws_deep_save(c, WS_DEEP_REGION_EVENTS, c->logged, ws_buf_bytes(&c->events));
    c->logged += c->events.len;
    c->events.len = 0;
}

void ws_deep_event(ws_checker *c, ws_heap_event_kind kind, uint32_t stack, uint32_t a, uint32_t b)
{
    ws_heap_event event = {stack << 8 | kind, a, b, 0};
    ws_buf_put(&c->events, &event, sizeof event);
    if (c->events.len >= FLUSH_BYTES)
        ws_deep_flush(c);
}

void ws_deep_note_heap(ws_checker *c, ws_heap_note note)
{
    bool added;
    ws_map_at(&c->notes, note, &added);
    if (added)
        ws_deep_event(c, WS_EVENT_NOTE, 0, note, 0);
}

uint32_t ws_deep_child_stack(ws_checker *c, uint32_t parent, uint32_t site)
{
    const uint64_t *known = ws_map_find(&c->stacks, ws_pair(parent, site));
    if (known)
        return (uint32_t)*known;
    /* The innermost frame says the most, and there are only so many sites. */
    if (c->stacks.entries.len >= MOST_STACKS && parent != WS_ROOT_STACK) {
        ws_deep_note_heap(c, WS_NOTE_STACKS_FULL);
        return ws_deep_child_stack(c, WS_ROOT_STACK, site);
    }
    uint32_t id = (uint32_t)c->stacks.entries.len + WS_ROOT_STACK + 1;
    *ws_map_at(&c->stacks, ws_pair(parent, site), NULL) = id;
    ws_deep_event(c, WS_EVENT_STACK, id, parent, site);
    return id;
}

static uint32_t stack_through(ws_checker *c, const ws_call *call)
{
    bool hidden = !call->func || ws_is(c->found, call->func->index,
                                       WS_PART_ENTRY | WS_PART_INTERNAL | WS_PART_TRANSPARENT);
    return hidden ? call->stack : ws_deep_child_stack(c, call->stack, call->pc->site);
}

uint32_t ws_deep_stack(ws_checker *c)
{
    if (!c->calls.len)
        return WS_ROOT_STACK;
    c->calls.items[0].stack = WS_ROOT_STACK;
    ws_call *top = ws_top_call(c), *call = top;
    while (!call->stack)
        call--;
    for (; call < top; call++)
        call[1].stack = stack_through(c, call);
    return stack_through(c, top);
}

/* A fault that shows as a function is entered, or in the host, is that of the call. */
static uint64_t present_step(const ws_checker *c)
{
    const ws_call *call = c->calls.len ? ws_top_call(c) : NULL;
    if (!call || !call->func || c->m.phase != WS_RUNNING)
        return c->m.r.step - (c->m.r.step > 0);
    bool is_past = call->pc->code == WS_CODE_HOOK || call->pc->code == WS_CODE_RETURN;
    uint64_t step = c->step_base + call->pc->step;
    return step - (is_past && step);
}

void ws_deep_report(ws_checker *c, ws_deep_finding *finding)
{
    if (c->halted)
        return;
    finding->stack = finding->stack ? finding->stack : ws_deep_stack(c);
    const uint64_t place[] = {ws_pair(finding->basic.kind, finding->stack),
                              ws_pair(finding->basic.allocated, finding->line),
                              (uintptr_t)finding->name.data};
    uint64_t key = ws_hash(place, sizeof place, 0);
    const uint64_t *known = ws_map_find(&c->reported, key);
    if (known) {
        c->results.findings.items[*known].count++;
        return;
    }
    /* A collector that scans the stack must not crowd out the other kinds. */
    size_t room = finding->basic.kind == WS_UNINITIALISED ? WS_HEAP_MAX_FINDINGS / 4 * 3
                                                          : WS_HEAP_MAX_FINDINGS;
    if (c->results.findings.len >= room) {
        ws_deep_note_heap(c, WS_NOTE_FINDINGS_FULL);
        return;
    }
    *ws_map_at(&c->reported, key, NULL) = c->results.findings.len;
    finding->count = 1;
    finding->step = present_step(c);
    WS_PUSH(&c->results.findings, *finding);
    c->halted = c->request->halts >> finding->basic.kind & 1;
    if (c->halted)
        ws_machine_finish(&c->m, WS_TRACE_STOPPED);
}

void ws_name_variable(ws_deep_finding *finding, const ws_stored *variable)
{
    finding->name = ws_str_of(variable->name ? variable->name : "");
    finding->file = ws_str_of(variable->declared.file ? variable->declared.file : "");
    finding->line = variable->declared.line;
}

static void name_alloca(ws_checker *c, ws_deep_finding *finding, const ws_deep_object *object)
{
    const ws_stored *array =
        ws_alloca_variable(c, c->funcs[object->func], object->site, object->size);
    ws_name_variable(finding, &(ws_stored){array ? array->name : NULL,
                                           ws_symbols_line(c->symbols, object->site)});
}

static void name_anchored(ws_checker *c, ws_deep_finding *finding, const ws_deep_object *object)
{
    const ws_anchor *anchor = &c->anchors.items[object->anchor];
    const ws_stored *variable = anchor->place ? &anchor->place->about : anchor->unplaced;
    uint32_t at = anchor->place ? (uint32_t)variable->address : variable ? anchor->at : anchor->low;
    if (variable)
        ws_name_variable(finding, variable);
    else
        finding->basic.allocated = ws_deep_child_stack(c, WS_ROOT_STACK, anchor->site);
    finding->basic.block = object->start + at;
    finding->basic.block_size = variable ? (uint32_t)variable->size : anchor->high - anchor->low;
}

/* Its size is not known. */
static void name_temporary(ws_deep_finding *finding, const ws_deep_object *object)
{
    finding->storage = WS_IN_TEMPORARY;
    finding->basic.freed = object->allocated;
    finding->basic.allocated = finding->basic.block = finding->basic.block_size = 0;
}

void ws_deep_describe(ws_checker *c, ws_deep_finding *finding, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    finding->basic.block = object->start;
    finding->basic.block_size = object->size;
    finding->basic.allocated = object->allocated;
    switch (object->kind) {
    case WS_OBJECT_BLOCK:
        finding->basic.freed =
            finding->basic.kind == WS_UNINITIALISED || object->state == WS_LIVE ? 0 : object->freed;
        break;
    case WS_OBJECT_ALLOCA:
        finding->storage = WS_IN_ALLOCA;
        name_alloca(c, finding, object);
        break;
    case WS_OBJECT_ORIGIN:
        finding->storage = WS_IN_FRAME;
        if (object->place == WS_NONE)
            break;
        ws_name_variable(finding, &c->funcs[object->func]->places.items[object->place].about);
        finding->basic.block_size =
            (uint32_t)c->funcs[object->func]->places.items[object->place].about.size;
        break;
    case WS_OBJECT_VARIABLE:
    case WS_OBJECT_STATIC:
        finding->storage = object->kind == WS_OBJECT_STATIC ? WS_IN_STATICS : WS_IN_FRAME;
        if (object->state == WS_ENDED)
            name_temporary(finding, object);
        else
            name_anchored(c, finding, object);
        break;
    default:
        break;
    }
}
