/* What a probe run-time can reach. See probes/link.h.
 *
 * Pointers are addresses in the probe memory. memcpy and memset, as builtins, are single
 * instructions. Atomic builtins work on any memory, shared or not. A static with a value other than
 * zero gets it again from each instance that joins a probe memory. */
#ifndef WS_GUEST_ABI_H
#define WS_GUEST_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WS_GUEST_EXPORT __attribute__((visibility("default")))
#define WS_GUEST_IMPORT(name) __attribute__((import_module("env"), import_name(#name))) name

/* An entry of the region directory: ws_region of wasm/layout.h. */
typedef struct ws_guest_region {
    uint32_t id, kind;
    uint8_t *begin, *end;
    uint64_t position, reserved;
} ws_guest_region;

/* The host's services. */
void WS_GUEST_IMPORT(host_drain)(ws_guest_region *stream);
double WS_GUEST_IMPORT(host_now)(void);
_Noreturn void WS_GUEST_IMPORT(host_halt)(void);
/* The instance's base: 0 unless the probe memory is shared between instances. */
uint8_t *WS_GUEST_IMPORT(host_base)(void);

/* The first region that the pass lists, unless the probe memory is shared between instances. */
ws_guest_region *WS_GUEST_IMPORT(first_region)(void);
/* Moves a stream's cursor past bytes that have been written. */
void WS_GUEST_IMPORT(stream_publish)(ws_guest_region *stream, uint8_t *end);

/* The guest's memory 0, of 32 or 64 bits. An address out of bounds traps; with no memory at all,
 * guest_size gives 0. */
uint64_t WS_GUEST_IMPORT(guest_size)(void); /* in bytes */
uint32_t WS_GUEST_IMPORT(guest_load8)(uint64_t address);
uint32_t WS_GUEST_IMPORT(guest_load32)(uint64_t address);
uint64_t WS_GUEST_IMPORT(guest_load64)(uint64_t address);
void WS_GUEST_IMPORT(guest_store8)(uint64_t address, uint32_t value);
void WS_GUEST_IMPORT(guest_store32)(uint64_t address, uint32_t value);
void WS_GUEST_IMPORT(guest_store64)(uint64_t address, uint64_t value);
void WS_GUEST_IMPORT(guest_read)(void *to, uint64_t from, uint32_t bytes);
void WS_GUEST_IMPORT(guest_write)(uint64_t to, const void *from, uint32_t bytes);

/* Brings a byte of probe memory into the cache, since wasm has no prefetch. It may be NULL. */
static inline void ws_guest_touch(const void *address)
{
    (void)*(const volatile uint8_t *)address;
}

/* `pages` more zeroed pages of probe memory, or NULL if it cannot grow. */
static inline void *ws_guest_grow(uint32_t pages)
{
    size_t before = __builtin_wasm_memory_grow(0, pages);
    return before == SIZE_MAX ? NULL : (void *)(before << 16);
}

#endif
