/* A function's record lies at the end of its instance's, and points to the start. */
#include "engine/innards.h"

/* In the one major version that ws_wasmtime_load accepts. */
typedef struct func_ref {
    uintptr_t from_host, from_wasm, type;
    const uint8_t *instance;
} func_ref;

enum { LARGEST_RECORD = 64 << 20 };

static bool first_export(wasmtime_context_t *store, const wasmtime_instance_t *instance,
                         const ws_module *module, ws_kind kind, wasmtime_extern_t *item)
{
    WS_EACH (each, &module->exports) {
        if (each->kind == kind && each->index >= module->imported[kind])
            return ws_wt.wasmtime_instance_export_get(store, instance, each->name.data,
                                                      each->name.len, item);
    }
    return false;
}

bool ws_innards_find(ws_innards *innards, wasmtime_context_t *store,
                     const wasmtime_instance_t *instance, const ws_module *module)
{
    wasmtime_extern_t func, memory;
    if (!first_export(store, instance, module, WS_FUNC, &func) ||
        !first_export(store, instance, module, WS_MEMORY, &memory))
        return false;
    if (memory.kind != WASMTIME_EXTERN_MEMORY) {
        ws_wt.wasmtime_extern_delete(&memory);
        return false;
    }
    const func_ref *ref = ws_wt.wasmtime_func_to_raw(store, &func.of.func);
    size_t size = ref ? (uintptr_t)ref - (uintptr_t)ref->instance : 0;
    if (size > LARGEST_RECORD)
        return false;
    ws_bytes now = {ws_wt.wasmtime_memory_data(store, &memory.of.memory),
                    ws_wt.wasmtime_memory_data_size(store, &memory.of.memory)};
    for (size_t at = 0; at + sizeof now <= size; at += sizeof(uintptr_t)) {
        const ws_bytes *kept = (const void *)(ref->instance + at);
        if (kept->data == now.data && kept->len == now.len) {
            *innards = (ws_innards){kept, {ref->instance + at, size - at}};
            return true;
        }
    }
    return false;
}
