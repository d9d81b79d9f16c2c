/* What is known of a value beside its bits, and the memory that keeps it. */
#ifndef WS_DEEP_SHADOW_H
#define WS_DEEP_SHADOW_H

#include <stdbool.h>
#include <stdint.h>

#include "wasm/type.h"

/* Stands for 32 bits. Its high half has a 1 for each that is undefined. Its low half is an object:
 * the origin of those bits, or if there are none, what the value points into. */
typedef uint64_t ws_shadow;

enum {
    WS_PLAIN_VALUE,  /* a number, or a pointer whose provenance is not known */
    WS_UNSURE_VALUE, /* it was made from pointers, so a sum with it may point anywhere */
};

static inline uint32_t ws_undefined(ws_shadow shadow)
{
    return (uint32_t)(shadow >> 32);
}

static inline ws_shadow ws_shadow_of(uint32_t undefined, uint32_t origin)
{
    return undefined ? (uint64_t)undefined << 32 | origin : 0;
}

/* A local, an operand or a global. It has only as many members as its type needs. */
typedef struct ws_cell {
    uint64_t bits;
    ws_shadow first;
    ws_shadow second; /* from here on, of 64 bits or more */
    uint64_t high;    /* from here on, of a vector */
    ws_shadow third, fourth;
} ws_cell;

enum { WS_NARROW_CELL = 16, WS_WIDE_CELL = 32, WS_VECTOR_CELL = sizeof(ws_cell) };

static inline uint32_t ws_cell_size(ws_type type)
{
    return type == WS_V128                    ? WS_VECTOR_CELL
           : type == WS_I64 || type == WS_F64 ? WS_WIDE_CELL
                                              : WS_NARROW_CELL;
}

static inline uint32_t ws_cells_size(ws_types types)
{
    uint32_t size = 0;
    for (size_t i = 0; i < types.len; i++)
        size += ws_cell_size(types.items[i]);
    return size;
}

static inline ws_cell *ws_cell_at(uint8_t *cells, uint32_t offset)
{
    return (ws_cell *)(cells + offset);
}

/* `words` has a shadow for each aligned word of a memory. All ranges below lie within it. */

/* Of one to four bytes. */
static inline ws_shadow ws_shadow_load(const ws_shadow *words, uint64_t address, unsigned bytes)
{
    unsigned skipped = address & 3;
    ws_shadow first = words[address >> 2];
    if (bytes == 4 && !skipped)
        return first;
    ws_shadow next = skipped + bytes > 4 ? words[(address >> 2) + 1] : 0;
    if (!ws_undefined(first | next))
        return 0;
    uint32_t mask = UINT32_MAX >> (32 - 8 * bytes);
    uint32_t early = ws_undefined(first) >> 8 * skipped & mask;
    uint32_t late = (uint32_t)((uint64_t)ws_undefined(next) << (32 - 8 * skipped)) & mask;
    return ws_shadow_of(early | late, (uint32_t)(early ? first : next));
}

static inline void ws_shadow_merge(ws_shadow *word, uint32_t mask, uint32_t undefined,
                                   uint32_t origin)
{
    *word = ws_shadow_of((ws_undefined(*word) & ~mask) | (undefined & mask),
                         undefined & mask ? origin : (uint32_t)*word);
}

static inline void ws_shadow_store(ws_shadow *words, uint64_t address, unsigned bytes,
                                   ws_shadow shadow)
{
    unsigned skipped = address & 3;
    ws_shadow *word = words + (address >> 2);
    if (bytes == 4 && !skipped) {
        *word = shadow;
        return;
    }
    uint64_t mask = (uint64_t)(UINT32_MAX >> (32 - 8 * bytes)) << 8 * skipped;
    uint64_t undefined = (uint64_t)ws_undefined(shadow) << 8 * skipped;
    ws_shadow_merge(word, (uint32_t)mask, (uint32_t)undefined, (uint32_t)shadow);
    if (skipped + bytes > 4)
        ws_shadow_merge(word + 1, (uint32_t)(mask >> 32), (uint32_t)(undefined >> 32),
                        (uint32_t)shadow);
}

/* Gives each byte the shadow of the lowest byte of `shadow`. */
void ws_shadow_fill(ws_shadow *words, uint64_t address, uint64_t size, ws_shadow shadow);
void ws_shadow_copy(ws_shadow *words, uint64_t to, uint64_t from, uint64_t size);
/* Makes the bytes defined. The pointers among them keep their provenance. */
void ws_shadow_define(ws_shadow *words, uint64_t address, uint64_t size);
/* How many bytes from `address` are wholly defined. */
uint64_t ws_shadow_defined(const ws_shadow *words, uint64_t address, uint64_t size);

static inline ws_shadow ws_all_undefined(uint32_t origin)
{
    return ws_shadow_of(UINT32_MAX, origin);
}

#endif
