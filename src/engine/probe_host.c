#include "engine/probe_host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/direct_clock.h"
#include "engine/saver.h"
#include "os/clock.h"

struct ws_probe_host {
    wasm_engine_t *engine;
    bool times_code;
    wasmtime_context_t *store;
    const ws_layout *layout;
    wasmtime_extern_t memory;
    ws_reservation *range; /* in place of `memory` */
    WS_VEC(wasmtime_extern_t) guest_memories;
    uint32_t base;
    wasmtime_instance_t instance;
    bool attached, halted;
    ws_u64_vec slots; /* filled by `put` */

    pthread_mutex_t lock; /* of what follows, and of each stream's directory entry */
    ws_saver saver;
    bool closed;
    uint64_t saves, ledgers_due; /* the second is a value of the first */
};

static uint8_t *probe_memory(const ws_probe_host *host, size_t *size)
{
    *size = host->range ? host->range->size : 0;
    if (host->range)
        return host->range->data;
    return host->layout->has_memory ? ws_wasmtime_memory_data(host->store, &host->memory, size)
                                    : NULL;
}

/* Saves the region whose directory entry is at `address`, and gives the entry as it was read. */
static bool save_region(ws_probe_host *host, uint64_t address, ws_region *region)
{
    size_t size;
    const uint8_t *memory = probe_memory(host, &size);
    if (address + sizeof *region > size)
        return false;
    memcpy(region, memory + address, sizeof *region);
    /* The guest stores a stream's bytes and then its `end`, so they are read in the other order. */
    atomic_thread_fence(memory_order_acquire);
    /* The guest may have grown the memory, and then the region. */
    memory = probe_memory(host, &size);
    if (region->begin > region->end || region->end > size)
        return false;
    ws_bytes bytes = {memory + region->begin, region->end - region->begin};
    if (!host->closed)
        (region->kind == WS_REGION_STREAM ? ws_save_stream : ws_save_snapshot)(
            &host->saver, region->id, region->position, bytes);
    return true;
}

bool ws_probe_host_drain(ws_probe_host *host, uint32_t address)
{
    ws_region region;
    pthread_mutex_lock(&host->lock);
    bool ok = save_region(host, address, &region);
    if (ok) {
        size_t size;
        region.position += region.end - region.begin;
        region.end = region.begin;
        memcpy(probe_memory(host, &size) + address, &region, sizeof region);
    }
    pthread_mutex_unlock(&host->lock);
    return ok;
}

ws_bytes ws_probe_host_pending(const ws_probe_host *host, uint32_t address)
{
    size_t size;
    const uint8_t *memory = probe_memory(host, &size);
    ws_region region;
    if (address + sizeof region > size)
        return (ws_bytes){0};
    memcpy(&region, memory + address, sizeof region);
    if (region.begin > region.end || region.end > size)
        return (ws_bytes){0};
    return (ws_bytes){memory + region.begin, region.end - region.begin};
}

void ws_probe_host_succeed(ws_probe_host *successor, ws_probe_host *host)
{
    pthread_mutex_lock(&host->lock);
    pthread_mutex_lock(&successor->lock);
    ws_saver unused = successor->saver;
    successor->saver = host->saver;
    successor->closed = host->closed;
    host->saver = unused;
    host->closed = true;
    host->attached = false;
    pthread_mutex_unlock(&successor->lock);
    pthread_mutex_unlock(&host->lock);
}

static wasm_trap_t *drain(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                          size_t count)
{
    (void)caller, (void)count;
    return ws_probe_host_drain(context, (uint32_t)values[0].i32)
               ? NULL
               : ws_wasmtime_trap("a probe's buffer lies outside the probe memory");
}

static wasm_trap_t *now(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                        size_t count)
{
    (void)context, (void)caller, (void)count;
    values[0].f64 = (double)ws_now();
    return NULL;
}

static wasm_trap_t *put(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                        size_t count)
{
    (void)caller, (void)count;
    ws_probe_host *host = context;
    if ((uint32_t)values[0].i32 < host->slots.len)
        host->slots.items[(uint32_t)values[0].i32] = (uint64_t)values[1].i64;
    return NULL;
}

static wasm_trap_t *halt(void *context, wasmtime_caller_t *caller, wasmtime_val_raw_t *values,
                         size_t count)
{
    (void)caller, (void)values, (void)count;
    ws_probe_host_halt(context);
    return ws_wasmtime_trap("halted");
}

static bool take_block(ws_probe_host *host, ws_error *err)
{
    uint64_t pages = host->layout->instance_pages, before = 0;
    wasmtime_error_t *error =
        host->memory.kind == WASMTIME_EXTERN_SHAREDMEMORY
            ? ws_wt.wasmtime_sharedmemory_grow(host->memory.of.sharedmemory, pages, &before)
            : ws_wt.wasmtime_memory_grow(host->store, &host->memory.of.memory, pages, &before);
    host->base = (uint32_t)(before * WS_PAGE);
    return !error || ws_wasmtime_fail(error, err);
}

static bool write_directory(const ws_probe_host *host, ws_error *err)
{
    size_t size;
    uint8_t *block = probe_memory(host, &size) + host->base;
    uint32_t count = (uint32_t)host->layout->regions.len;
    if (size - host->base < WS_PAGE || count > WS_MAX_REGIONS)
        return ws_fail(err, "the probe memory has no room for its directory");
    memcpy(block + WS_DIRECTORY, &count, sizeof count);
    for (size_t i = 0; i < count; i++) {
        ws_region region = host->layout->regions.items[i];
        region.begin += host->base;
        region.end += host->base;
        memcpy(block + WS_DIRECTORY_ENTRIES + i * sizeof region, &region, sizeof region);
    }
    return true;
}

static bool grow_range(ws_probe_host *host, ws_error *err)
{
    const ws_layout *layout = host->layout;
    bool ok = ws_reservation_grow(host->range, layout->memory.min * WS_PAGE);
    if (ok && layout->sharing == WS_SHARING_GUEST) {
        host->base = (uint32_t)host->range->size;
        ok =
            ws_reservation_grow(host->range, host->base + (size_t)layout->instance_pages * WS_PAGE);
    }
    return ok || ws_fail_errno(err, "cannot map the probe memory");
}

static bool make_memories(ws_probe_host *host, const ws_probe_host_options *options, ws_error *err)
{
    const ws_layout *layout = host->layout;
    WS_EACH (guest, &layout->guest_memories) {
        wasmtime_extern_t memory;
        if (!ws_wasmtime_memory(options->engine, host->store, guest->limits, &memory, err))
            return false;
        WS_PUSH(&host->guest_memories, memory);
    }
    if (!layout->has_memory)
        return true;
    if (host->range)
        return grow_range(host, err) && write_directory(host, err);
    bool shares = layout->sharing == WS_SHARING_GUEST;
    if (shares && options->sibling) {
        host->memory = options->sibling->memory;
        if (host->memory.kind == WASMTIME_EXTERN_SHAREDMEMORY)
            host->memory.of.sharedmemory =
                ws_wt.wasmtime_sharedmemory_clone(host->memory.of.sharedmemory);
    } else if (!ws_wasmtime_memory(options->engine, host->store, layout->memory, &host->memory,
                                   err)) {
        return false;
    }
    return (!shares || take_block(host, err)) && write_directory(host, err);
}

ws_probe_host *ws_probe_host_new(const ws_probe_host_options *options, ws_error *err)
{
    ws_probe_host *host = ws_alloc(1, sizeof *host);
    host->engine = options->engine;
    host->times_code = options->times_code;
    host->store = options->store;
    host->layout = options->layout;
    host->range = options->range;
    host->saver = (ws_saver){options->writer, options->spool, options->origin};
    pthread_mutex_init(&host->lock, NULL);
    if (!make_memories(host, options, err)) {
        ws_probe_host_free(host);
        return NULL;
    }
    host->closed = options->is_successor;
    if (host->closed)
        return host;
    ws_writer_text(options->writer, WS_CHUNK_INSTANCE, options->origin, "");
    WS_EACH (warning, &host->layout->warnings)
        ws_writer_warn(options->writer, "%s", *warning);
    return host;
}

void ws_probe_host_free(ws_probe_host *host)
{
    if (!host)
        return;
    ws_wt.wasmtime_extern_delete(&host->memory);
    WS_EACH (memory, &host->guest_memories)
        ws_wt.wasmtime_extern_delete(memory);
    WS_FREE(&host->guest_memories);
    WS_FREE(&host->slots);
    ws_saver_free(&host->saver);
    pthread_mutex_destroy(&host->lock);
    free(host);
}

static bool make_base(const ws_probe_host *host, wasmtime_extern_t *item)
{
    wasm_globaltype_t *type =
        ws_wt.wasm_globaltype_new(ws_wt.wasm_valtype_new(WASM_I32), WASM_CONST);
    wasmtime_val_t value = {.kind = WASMTIME_I32, .of.i32 = (int32_t)host->base};
    item->kind = WASMTIME_EXTERN_GLOBAL;
    wasmtime_error_t *error =
        ws_wt.wasmtime_global_new(host->store, type, &value, &item->of.global);
    ws_wt.wasm_globaltype_delete(type);
    if (error)
        ws_wt.wasmtime_error_delete(error);
    return !error;
}

static bool find_guest_memory(const ws_probe_host *host, ws_str name, wasmtime_extern_t *item)
{
    size_t prefix = strlen("guest");
    uint64_t index;
    if (!ws_str_starts(name, "guest") ||
        !ws_str_to_u64((ws_str){name.data + prefix, name.len - prefix}, &index))
        return false;
    for (size_t i = 0; i < host->guest_memories.len; i++) {
        if (host->layout->guest_memories.items[i].index == index) {
            *item = host->guest_memories.items[i];
            return true;
        }
    }
    return false;
}

static wasmtime_extern_t make_clock(ws_probe_host *host)
{
    wasmtime_extern_t plain =
        ws_wasmtime_func(host->store, WS_NO_TYPES, WS_TYPES(WS_F64), now, host);
    return host->times_code ? ws_direct_clock(host->engine, host->store, plain) : plain;
}

bool ws_probe_host_resolve(ws_probe_host *host, ws_str name, wasmtime_extern_t *item)
{
    wasmtime_context_t *store = host->store;
    if (ws_str_is(name, "memory") && host->layout->has_memory)
        *item = host->memory;
    else if (ws_str_is(name, "drain"))
        *item = ws_wasmtime_func(store, WS_TYPES(WS_I32), WS_NO_TYPES, drain, host);
    else if (ws_str_is(name, "now"))
        *item = make_clock(host);
    else if (ws_str_is(name, "put"))
        *item = ws_wasmtime_func(store, WS_TYPES(WS_I32, WS_I64), WS_NO_TYPES, put, host);
    else if (ws_str_is(name, "halt"))
        *item = ws_wasmtime_func(store, WS_NO_TYPES, WS_NO_TYPES, halt, host);
    else
        return ws_str_is(name, "base") ? make_base(host, item)
                                       : find_guest_memory(host, name, item);
    return true;
}

bool ws_probe_host_attach(ws_probe_host *host, const wasmtime_instance_t *instance,
                          wasmtime_func_t *start)
{
    host->instance = *instance;
    host->attached = true;
    return ws_wasmtime_export(host->store, instance, WS_EXPORT_START, start);
}

void ws_probe_host_halt(ws_probe_host *host)
{
    host->halted = true;
}

uint32_t ws_probe_host_base(const ws_probe_host *host)
{
    return host->base;
}

ws_origin ws_probe_host_origin(const ws_probe_host *host)
{
    return host->saver.origin;
}

bool ws_probe_host_is_open_to_threads(const ws_probe_host *host)
{
    return host->range || host->layout->memory.shared;
}

bool ws_probe_host_halted(const ws_probe_host *host)
{
    return host->halted;
}

static void save_regions(ws_probe_host *host, bool last)
{
    size_t size;
    const uint8_t *memory = probe_memory(host, &size);
    uint32_t count = 0;
    if (memory)
        memcpy(&count, memory + host->base + WS_DIRECTORY, sizeof count);
    pthread_mutex_lock(&host->lock);
    bool with_ledgers = ++host->saves >= host->ledgers_due || last;
    if (with_ledgers)
        host->ledgers_due = host->saves + host->saves / 4;
    for (size_t i = 0; i < WS_MIN(count, WS_MAX_REGIONS); i++) {
        ws_region region;
        uint64_t address = host->base + WS_DIRECTORY_ENTRIES + i * sizeof region;
        memcpy(&region, memory + address, sizeof region);
        if (with_ledgers || region.kind != WS_REGION_LEDGER)
            save_region(host, address, &region);
    }
    pthread_mutex_unlock(&host->lock);
}

void ws_probe_host_save(ws_probe_host *host)
{
    save_regions(host, false);
}

/* False if there is no such export. */
static bool call_export(ws_probe_host *host, const char *name, const wasmtime_val_t *argument)
{
    wasmtime_func_t func;
    if (!host->attached || !ws_wasmtime_export(host->store, &host->instance, name, &func))
        return false;
    wasm_trap_t *trap = NULL;
    wasmtime_error_t *error =
        ws_wt.wasmtime_func_call(host->store, &func, argument, argument != NULL, NULL, 0, &trap);
    if ((error || trap) && !host->halted)
        ws_writer_warn(host->saver.writer, "%s trapped, so the last results may be missing", name);
    if (error)
        ws_wt.wasmtime_error_delete(error);
    if (trap)
        ws_wt.wasm_trap_delete(trap);
    return true;
}

void ws_probe_host_finish(ws_probe_host *host, ws_ending ending)
{
    call_export(host, WS_EXPORT_FINISH,
                &(wasmtime_val_t){.kind = WASMTIME_I32, .of.i32 = (int32_t)ending});
    WS_RESIZE(&host->slots, host->layout->slots);
    if (call_export(host, WS_EXPORT_DUMP, NULL)) {
        ws_bytes bytes = {(const uint8_t *)host->slots.items, host->slots.len * sizeof(uint64_t)};
        pthread_mutex_lock(&host->lock);
        ws_save_snapshot(&host->saver, 0, 0, bytes);
        pthread_mutex_unlock(&host->lock);
    }
    ws_probe_host_close(host);
}

void ws_probe_host_close(ws_probe_host *host)
{
    save_regions(host, true);
    pthread_mutex_lock(&host->lock);
    if (!host->closed) {
        if (host->saver.spool)
            ws_spool_flush(host->saver.spool);
        ws_writer_text(host->saver.writer, WS_CHUNK_INSTANCE_END, host->saver.origin, "");
    }
    host->closed = true;
    pthread_mutex_unlock(&host->lock);
}
