/* The shadow: a bit for each byte of guest memory. */
#include "guest/heap/runtime.h"

static inline void set_bits(uint32_t *word, uint32_t mask, bool poisoned)
{
    *word = poisoned ? *word | mask : *word & ~mask;
}

HOT void shadow_set(uint32_t address, uint32_t bytes, bool poisoned)
{
    if (!bytes)
        return;
    uint32_t last = address + bytes - 1 < address ? UINT32_MAX : address + bytes - 1;
    uint32_t *word = (uint32_t *)WS_SHADOW + (address >> 5);
    uint32_t *last_word = (uint32_t *)WS_SHADOW + (last >> 5);
    uint32_t head = UINT32_MAX << (address & 31), tail = UINT32_MAX >> (31 - (last & 31));
    if (word == last_word) {
        set_bits(word, head & tail, poisoned);
        return;
    }
    set_bits(word++, head, poisoned);
    set_bits(last_word, tail, poisoned);
    /* Testing first leaves clean pages untouched, and short runs free of a call to the engine. */
    for (uint32_t fill = poisoned ? UINT32_MAX : 0; word < last_word; word++)
        if (*word != fill)
            *word = fill;
}

uint32_t shadow_clean(uint32_t address, uint32_t bytes)
{
    const uint64_t *word = (const uint64_t *)WS_SHADOW + (address >> 6);
    uint64_t bits = *word >> (address & 63);
    uint64_t clean = 0, next = 64 - (address & 63);
    for (; !bits; bits = *++word, clean = next, next += 64)
        if (next >= bytes)
            return bytes;
    clean += (uint64_t)__builtin_ctzll(bits);
    return clean < bytes ? (uint32_t)clean : bytes;
}
