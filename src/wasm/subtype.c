/* The subtype relation: https://webassembly.github.io/spec/core/valid/matching.html */
#include "wasm/module.h"

/* A defined type's nearest abstract supertype; an abstract type itself. */
static uint32_t abstract_of(const ws_module *module, uint32_t heap)
{
    if (heap >= WS_HEAP_ABSTRACT)
        return heap;
    ws_def_kind kind = module->types.items[heap].kind;
    return kind == WS_DEF_FUNC    ? WS_HEAP_FUNC
           : kind == WS_DEF_ARRAY ? WS_HEAP_ARRAY
                                  : WS_HEAP_STRUCT;
}

uint32_t ws_heap_top(const ws_module *module, uint32_t heap)
{
    switch (abstract_of(module, heap)) {
    case WS_HEAP_FUNC:
    case WS_HEAP_NOFUNC:
        return WS_HEAP_FUNC;
    case WS_HEAP_EXTERN:
    case WS_HEAP_NOEXTERN:
        return WS_HEAP_EXTERN;
    case WS_HEAP_EXN:
    case WS_HEAP_NOEXN:
        return WS_HEAP_EXN;
    default:
        return WS_HEAP_ANY;
    }
}

static bool heap_matches(const ws_module *module, uint32_t sub, uint32_t super)
{
    if (sub == super || sub == WS_HEAP_UNKNOWN)
        return true;
    uint32_t top = ws_heap_top(module, sub);
    if (top != ws_heap_top(module, super))
        return false;
    if (super == top || sub >= WS_HEAP_NONE) /* the last four are the families' least types */
        return true;
    if (super == WS_HEAP_EQ)
        return sub != top;
    if (super >= WS_HEAP_ABSTRACT)
        return abstract_of(module, sub) == super;
    const ws_type_def *defs = module->types.items;
    for (; sub < WS_HEAP_ABSTRACT; sub = defs[sub].super) {
        if (defs[sub].canonical == defs[super].canonical)
            return true;
    }
    return false;
}

bool ws_type_matches(const ws_module *module, ws_type sub, ws_type super)
{
    if (sub == super || sub == WS_UNKNOWN)
        return true;
    if (!ws_type_is_ref(sub) || !ws_type_is_ref(super))
        return false;
    if (ws_type_is_nullable(sub) && !ws_type_is_nullable(super))
        return false;
    return heap_matches(module, ws_type_heap(sub), ws_type_heap(super));
}

bool ws_types_match(const ws_module *module, ws_types sub, ws_types super)
{
    if (sub.len != super.len)
        return false;
    for (size_t i = 0; i < sub.len; i++) {
        if (!ws_type_matches(module, sub.items[i], super.items[i]))
            return false;
    }
    return true;
}
