#include "engine/baseline/lent_memories.h"

#include "os/memory.h"
#include "wasm/layout.h"

typedef struct ws_lent_memory {
    wasmtime_context_t *lender;
    wasmtime_extern_t item;
    uint8_t *data;
    size_t size, capacity;
} lent_memory;

bool ws_can_lend(const ws_limits *memory)
{
    return !memory->is64 && !memory->shared;
}

static uint8_t *get_memory(void *context, size_t *size, size_t *capacity)
{
    const lent_memory *m = context;
    *size = m->size;
    *capacity = m->capacity;
    return m->data;
}

static wasmtime_error_t *grow_memory(void *context, size_t size)
{
    lent_memory *m = context;
    uint64_t before;
    wasmtime_error_t *error = ws_wt.wasmtime_memory_grow(m->lender, &m->item.of.memory,
                                                         (size - m->size) / WS_PAGE, &before);
    if (!error)
        m->size = size;
    return error;
}

/* Both engines reserve the same range for a memory, with the same guards. */
static wasmtime_error_t *new_memory(void *context, const wasm_memorytype_t *type, size_t least,
                                    size_t most, size_t reserved, size_t guard,
                                    wasmtime_linear_memory_t *out)
{
    (void)least, (void)most, (void)guard;
    ws_lent_memories *memories = context;
    wasmtime_extern_t item = {.kind = WASMTIME_EXTERN_MEMORY};
    wasmtime_error_t *error = ws_wt.wasmtime_memory_new(memories->lender, type, &item.of.memory);
    if (error)
        return error;
    lent_memory *m = ws_alloc(1, sizeof *m);
    *m = (lent_memory){memories->lender, item, .capacity = reserved};
    m->data = ws_wasmtime_memory_data(m->lender, &item, &m->size);
    WS_PUSH(&memories->all, m);
    *out = (wasmtime_linear_memory_t){m, get_memory, grow_memory, NULL};
    return NULL;
}

wasmtime_memory_creator_t ws_lent_memories_creator(ws_lent_memories *memories)
{
    return (wasmtime_memory_creator_t){memories, new_memory, NULL};
}

const wasmtime_extern_t *ws_lent_memory_at(const ws_lent_memories *memories, const uint8_t *data)
{
    WS_EACH (m, &memories->all) {
        if ((*m)->data == data)
            return &(*m)->item;
    }
    return NULL;
}

void ws_lent_memories_discard(const ws_lent_memories *memories)
{
    WS_EACH (m, &memories->all)
        ws_discard_pages((*m)->data, (*m)->size);
}

void ws_lent_memories_free(ws_lent_memories *memories)
{
    WS_EACH (m, &memories->all)
        free(*m);
    WS_FREE(&memories->all);
}
