/* The slow path of the access checks. */
#include "deep/checker.h"

/* Emscripten keeps cookies in the first words, and a null pointer mostly leads to those. */
enum { LOW_FIELDS = 16, RETURN_AREA_END = 32 };

void ws_open_low_memory(ws_checker *c, uint32_t from, uint32_t to)
{
    for (uint32_t at = from; at < to && at < c->size; at += WS_GRANULE)
        if (c->owners[at >> WS_GRANULE_SHIFT] == WS_NULL_PAGE)
            c->owners[at >> WS_GRANULE_SHIFT] = 0;
}

/* A program may use the first page on purpose. Then its code names an address there, or its host
 * has put data there. */
static bool low_memory_is_used(ws_checker *c, const ws_deep_access *access)
{
    uint32_t from = c->found->map.has_return_area ? RETURN_AREA_END : LOW_FIELDS;
    uint32_t used_from =
        access->flags & WS_SITE_FIXED && access->address >= LOW_FIELDS ? LOW_FIELDS : WS_NONE;
    for (uint32_t at = from; !c->low_memory_written && at + 4 <= c->null_end && used_from; at += 4)
        used_from = ws_guest_word(c, at) ? 0 : used_from;
    c->low_memory_written |= (access->flags & WS_SITE_WRITES) != 0;
    ws_open_low_memory(c, used_from, c->null_end);
    return used_from != WS_NONE;
}

/* A stack that comes first ends in the null page, and one that has overflowed lies anywhere. */
static bool is_in_frame(const ws_checker *c, uint64_t address)
{
    bool above_pointer = address + WS_LEAF_ZONE >= ws_stack_pointer(c);
    if (address < (uint64_t)c->overflowed.start + c->overflowed.size)
        return above_pointer || address + WS_LEAF_ZONE >= c->overflowed.start;
    return above_pointer && address < c->null_end && c->main_stack.size &&
           c->main_stack.start < c->null_end;
}

static bool report(ws_checker *c, const ws_deep_access *access, ws_finding_kind kind, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    ws_deep_finding finding =
        ws_finding_of_access(access, kind, (ws_bounds){object->start, object->size});
    if (id)
        ws_deep_describe(c, &finding, id);
    ws_deep_report(c, &finding);
    return false;
}

static bool is_header_of_live_block(ws_checker *c, const ws_deep_access *access)
{
    return access->flags & WS_SITE_HEADER &&
           ws_header_was_read(c, access->address, access->flags & WS_SITE_SIZE);
}

static bool check_block(ws_checker *c, const ws_deep_access *access, uint32_t id)
{
    if (is_header_of_live_block(c, access) || access->flags & WS_SITE_ALLOCATOR)
        return true;
    const ws_deep_object *block = &c->objects.items[id];
    ws_bounds extent = {block->start, block->size};
    if (block->state == WS_LIVE)
        return ws_scans_within(access, extent) || report(c, access, WS_HEAP_OVERFLOW, id);
    /* The host may have stored the address of a new block over an equal, stale pointer. */
    uint32_t now = ws_block_around(c, access->address);
    if (now && c->objects.items[now].exposed && ws_checks(c, WS_DEEP_FOREIGN) &&
        c->objects.items[now].start == block->start) {
        ws_object_end(c, id, WS_FORGIVEN);
        return true;
    }
    return report(c, access, WS_USE_AFTER_FREE, id);
}

static bool check_alloca(ws_checker *c, const ws_deep_access *access, uint32_t id)
{
    const ws_deep_object *object = &c->objects.items[id];
    if (object->state != WS_LIVE)
        return report(c, access,
                      object->state == WS_ENDED ? WS_USE_AFTER_SCOPE : WS_USE_AFTER_RETURN, id);
    return ws_scans_within(access, (ws_bounds){object->start, object->size}) ||
           report(c, access, WS_STACK_BUFFER_OVERFLOW, id);
}

/* Without provenance, only what lies at the address can tell. */
static bool check_address(ws_checker *c, const ws_deep_access *access)
{
    if (access->address >= c->size)
        return true;
    uint32_t id = c->owners[access->address >> WS_GRANULE_SHIFT];
    if (ws_bounds_hold(c->bounds.items[id], access->address, access->size) || id < WS_NULL_PAGE ||
        is_in_frame(c, access->address))
        return true;
    if (id == WS_NULL_PAGE)
        return low_memory_is_used(c, access) || report(c, access, WS_NULL_ACCESS, 0);
    uint32_t last = ws_block_around(c, access->address + access->size - 1);
    if (last && ws_scans_within(access, c->bounds.items[last]))
        return true;
    const ws_deep_object *block = &c->objects.items[id];
    uint32_t next = ws_block_around(c, (access->address | (WS_GRANULE - 1)) + 1);
    bool is_outside = access->address - block->start >= block->size;
    return check_block(c, access, is_outside && next && block->state != WS_LIVE ? next : id);
}

static bool writes_constant(const ws_checker *c, const ws_deep_access *access)
{
    return (access->flags & (WS_SITE_WRITES | WS_SITE_LOADS_DATA)) == WS_SITE_WRITES &&
           access->address < (uint64_t)c->constants.start + c->constants.size &&
           access->address + access->size > c->constants.start && !is_in_frame(c, access->address);
}

static bool check_pointer(ws_checker *c, const ws_deep_access *access)
{
    uint32_t id = ws_provenance(access->pointer);
    if (access->flags & WS_SITE_MISSES)
        return ws_check_subscript(c, access);
    if (!id ||
        (c->bounds.items[id].size == UINT32_MAX && c->objects.items[id].kind != WS_OBJECT_BLOCK))
        return check_address(c, access);
    if (access->address <= UINT32_MAX &&
        ws_bounds_hold(c->bounds.items[id], access->address, access->size))
        return true;
    if (c->objects.items[id].kind == WS_OBJECT_BLOCK)
        return check_block(c, access, id);
    if (c->objects.items[id].kind == WS_OBJECT_ALLOCA)
        return check_alloca(c, access, id);
    ws_ruling ruling = ws_judge_variable(c, access, id);
    return ruling == WS_UNKNOWN_OBJECT ? check_address(c, access) : ruling == WS_ALLOWED;
}

bool ws_deep_check_access(ws_checker *c, const ws_deep_access *access)
{
    if (!access->size || c->asked.entry)
        return true;
    if (ws_undefined(access->pointer)) {
        ws_deep_undefined(c, access->pointer, WS_USE_ADDRESS, NULL);
        return false;
    }
    if (access->flags & WS_SITE_UNCHECKED)
        return true;
    return check_pointer(c, access) &&
           (!writes_constant(c, access) || report(c, access, WS_WRITE_TO_CONSTANT, 0));
}
