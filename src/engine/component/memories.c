#include "engine/component/memories.h"

#include <errno.h>
#include <string.h>

#include "os/clock.h"
#include "wasm/doorbell.h"

/* What a 64-bit memory can grow to, since ours never move. */
#define LARGEST_MEMORY (UINT64_C(1) << 37)

/* A range of addresses, for one memory or for the probe memories of several instances. */
typedef struct backing {
    ws_reservation range;
    size_t users;
} backing;

typedef struct memory {
    backing *backing;
    size_t size; /* as its instance sees it */
} memory;

typedef struct ws_doorbell {
    memory page;
    const ws_core_instance *instance;
    backing *probe_memory; /* NULL until the engine asks for it, as the next memory */
    ws_probe_host *host;
} doorbell;

static ws_mailbox *mailbox_of(const doorbell *bell)
{
    return (ws_mailbox *)bell->page.backing->range.data;
}

static wasmtime_error_t *out_of_memory(void)
{
    char *text = ws_format("cannot map a memory: %s", strerror(errno));
    wasmtime_error_t *error = ws_wt.wasmtime_error_new(text);
    free(text);
    return error;
}

static uint8_t *get_memory(void *context, size_t *size, size_t *capacity)
{
    const memory *m = context;
    *size = m->size;
    *capacity = m->backing->range.capacity;
    return m->backing->range.data;
}

static wasmtime_error_t *grow_memory(void *context, size_t size)
{
    memory *m = context;
    if (!ws_reservation_grow(&m->backing->range, size))
        return out_of_memory();
    m->size = size;
    return NULL;
}

static void free_memory(void *context)
{
    memory *m = context;
    if (!--m->backing->users) {
        ws_reservation_free(&m->backing->range);
        free(m->backing);
    }
    free(m);
}

static wasmtime_error_t *ring(void *context, size_t size)
{
    const doorbell *bell = context;
    ws_mailbox *mailbox = mailbox_of(bell);
    ws_reservation *range = &bell->probe_memory->range;
    size_t before = range->size;
    switch (size / WS_PAGE - 1) {
    case WS_RING_NOW:
        mailbox->now = (double)ws_now();
        break;
    case WS_RING_DRAIN:
        ws_probe_host_drain(bell->host, mailbox->word);
        break;
    case WS_RING_GROW:
        mailbox->word = ws_reservation_grow(range, before + (size_t)mailbox->word * WS_PAGE)
                            ? (uint32_t)(before / WS_PAGE)
                            : UINT32_MAX;
        break;
    default:
        ws_probe_host_halt(bell->host);
    }
    return NULL;
}

static const ws_engine_module *module_of(const ws_memories *memories,
                                         const ws_core_instance *instance)
{
    return &memories->program->options.modules[instance->part];
}

/* The engine makes core instances in the component's order. */
static const ws_core_instance *next_instrumented(ws_memories *memories)
{
    const ws_component *component = memories->program->options.component;
    while (memories->next_instance < component->instances.len) {
        const ws_core_instance *instance = &component->instances.items[memories->next_instance++];
        if (module_of(memories, instance)->layout)
            return instance;
    }
    return NULL;
}

/* An earlier instance whose probe memory this one is to have, or NULL. The instances of one module
 * are pooled where they may be, since a trap's stack does not tell them apart. */
static const doorbell *find_sibling(const ws_memories *memories, const doorbell *bell)
{
    ws_sharing sharing = module_of(memories, bell->instance)->layout->sharing;
    WS_EACH (other, &memories->doorbells) {
        const ws_core_instance *its = (*other)->instance;
        if (*other != bell && module_of(memories, its)->layout->sharing == sharing &&
            ((sharing == WS_SHARING_GUEST && its->memory == bell->instance->memory) ||
             (sharing == WS_SHARING_POOL && its->part == bell->instance->part)))
            return *other;
    }
    return NULL;
}

static backing *new_backing(size_t capacity, size_t guard)
{
    backing *made = ws_alloc(1, sizeof *made);
    if (ws_reserve(&made->range, capacity, guard))
        return made;
    free(made);
    return NULL;
}

static bool start_host(ws_memories *memories, doorbell *bell, const doorbell *sibling)
{
    ws_program *program = memories->program;
    const ws_engine_module *module = module_of(memories, bell->instance);
    if (sibling && module->layout->sharing == WS_SHARING_POOL) {
        bell->host = sibling->host;
        return true;
    }
    ws_origin origin = {program->origin.process, 0, (uint32_t)program->probe_count, module->id};
    ws_error ignored;
    bell->host = ws_probe_host_new(
        &(ws_probe_host_options){program->wasmtime, program->store, module->layout, program->writer,
                                 program->spool, origin, .range = &bell->probe_memory->range},
        &ignored);
    if (!bell->host)
        return false;
    mailbox_of(bell)->base = ws_probe_host_base(bell->host);
    program->probes[program->probe_count] = bell->host;
    program->probe_count++;
    return true;
}

static wasmtime_error_t *new_memory(void *context, const wasm_memorytype_t *type, size_t least,
                                    size_t most, size_t reserved, size_t guard,
                                    wasmtime_linear_memory_t *out)
{
    ws_memories *memories = context;
    doorbell *last = memories->doorbells.len ? WS_LAST(&memories->doorbells) : NULL;
    doorbell *owner = last && !last->probe_memory ? last : NULL;
    const ws_core_instance *instance =
        most == WS_DOORBELL_MAX_PAGES * WS_PAGE ? next_instrumented(memories) : NULL;
    if (!instance && ws_wt.wasmtime_memorytype_is64(type))
        reserved = WS_MAX(reserved, WS_MIN(most, LARGEST_MEMORY));
    const doorbell *sibling = owner ? find_sibling(memories, owner) : NULL;
    backing *where = sibling ? sibling->probe_memory : NULL;
    if (!where && !(where = new_backing(WS_MAX(reserved, least), guard)))
        return out_of_memory();
    where->users++;

    memory *m = ws_alloc(1, instance ? sizeof(doorbell) : sizeof(memory));
    *m = (memory){where, least};
    *out = (wasmtime_linear_memory_t){m, get_memory, instance ? ring : grow_memory, free_memory};
    if (owner)
        owner->probe_memory = where;
    if (!(owner ? start_host(memories, owner, sibling)
                : ws_reservation_grow(&where->range, least))) {
        free_memory(m);
        return out_of_memory();
    }
    if (instance) {
        ((doorbell *)m)->instance = instance;
        WS_PUSH(&memories->doorbells, (doorbell *)m);
    }
    return NULL;
}

wasmtime_memory_creator_t ws_memories_creator(ws_memories *memories)
{
    ws_program *program = memories->program;
    program->probes = ws_alloc(program->options.component->instances.len, sizeof(ws_probe_host *));
    return (wasmtime_memory_creator_t){memories, new_memory, NULL};
}

/* The C API hands out none of a component's core instances, and refuses any call into a component
 * that has trapped or exited. But the handle of a core instance is its number in the store, and
 * Wasmtime numbers them in order. So the handles between those of two instances of our own are the
 * component's. This holds for the one major version that ws_wasmtime_load accepts. */
wasmtime_instance_t ws_memories_mark(const ws_memories *memories)
{
    wasmtime_module_t *empty =
        ws_wasmtime_empty_module(memories->program->wasmtime, &(ws_error){0});
    wasmtime_instance_t instance = {0};
    ws_unwound unwound = {0};
    if (empty) {
        unwound.error = ws_wt.wasmtime_instance_new(memories->program->store, empty, NULL, 0,
                                                    &instance, &unwound.trap);
        ws_wt.wasmtime_module_delete(empty);
    }
    ws_unwound_free(&unwound);
    return instance;
}

void ws_memories_attach(const ws_memories *memories, wasmtime_instance_t mark)
{
    wasmtime_context_t *store = memories->program->store;
    uint32_t end = mark.store_id ? (uint32_t)ws_memories_mark(memories).__private : 0;
    for (uint32_t number = (uint32_t)mark.__private + 1; number < end; number++) {
        const wasmtime_instance_t instance = {mark.store_id, number};
        wasmtime_extern_t item;
        wasmtime_func_t start;
        size_t size;
        if (!ws_wt.wasmtime_instance_export_get(store, &instance, WS_EXPORT_DOORBELL,
                                                strlen(WS_EXPORT_DOORBELL), &item))
            continue;
        const void *page = ws_wasmtime_memory_data(store, &item, &size);
        WS_EACH (bell, &memories->doorbells) {
            if ((*bell)->host && mailbox_of(*bell) == page)
                ws_probe_host_attach((*bell)->host, &instance, &start);
        }
    }
}

void ws_memories_free(ws_memories *memories)
{
    WS_FREE(&memories->doorbells);
}
