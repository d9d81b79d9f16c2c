/* The shadow: a bit for each byte of guest memory. */
#include "guest/heap/runtime.h"

enum { SHORT_FENCE = 256 };

static inline void set_bits(uint64_t *word, uint64_t mask, bool poisoned)
{
    *word = poisoned ? *word | mask : *word & ~mask;
}

/* The bits of a word that come before bit `count`, which may lie outside it. It has no branch,
 * since the sizes of blocks cannot be predicted. */
static inline uint64_t bits_before(int32_t count)
{
    return (((UINT64_C(1) << (count & 63)) - 1) | -(uint64_t)(count > 63)) & -(uint64_t)(count > 0);
}

HOT void shadow_set(uint32_t address, uint32_t bytes, bool poisoned)
{
    if (!bytes)
        return;
    uint32_t last = address + bytes - 1 < address ? UINT32_MAX : address + bytes - 1;
    uint64_t *word = (uint64_t *)WS_SHADOW + (address >> 6);
    uint64_t *last_word = (uint64_t *)WS_SHADOW + (last >> 6);
    uint64_t head = UINT64_MAX << (address & 63), tail = UINT64_MAX >> (63 - (last & 63));
    uint64_t apart = -(uint64_t)(word != last_word);
    set_bits(word++, head & (tail | apart), poisoned);
    set_bits(last_word, tail & (head | apart), poisoned);
    /* Testing first leaves clean pages untouched, and short runs free of a call to the engine. */
    for (uint64_t fill = poisoned ? UINT64_MAX : 0; word < last_word; word++)
        if (*word != fill)
            *word = fill;
}

HOT void shadow_fence(uint32_t from, uint32_t address, uint32_t bytes, uint32_t to)
{
    if (to - from > SHORT_FENCE || to < from) {
        shadow_set(from, address - from, true);
        shadow_set(address, bytes, false);
        shadow_set(address + bytes, to - address - bytes, true);
        return;
    }
    uint64_t *word = (uint64_t *)WS_SHADOW + (from >> 6), mask = UINT64_MAX << (from & 63);
    int32_t start = (int32_t)(address - (from & ~63u)), end = (int32_t)(to - (from & ~63u));
    do {
        uint64_t inside = bits_before(start + (int32_t)bytes) & ~bits_before(start);
        *word = (*word | (mask & bits_before(end))) & ~inside;
        word++;
        mask = UINT64_MAX;
        start -= 64;
    } while ((end -= 64) > 0);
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

HOT bool shadow_is_clean(uint32_t first, uint32_t last)
{
    const uint64_t *word = (const uint64_t *)WS_SHADOW + (first >> 6);
    const uint64_t *last_word = (const uint64_t *)WS_SHADOW + (last >> 6);
    uint64_t bits = *word & UINT64_MAX << (first & 63), tail = UINT64_MAX >> (63 - (last & 63));
    if (word == last_word)
        return !(bits & tail);
    for (word++; word + 4 <= last_word && !bits; word += 4)
        bits = word[0] | word[1] | word[2] | word[3];
    for (; word < last_word && !bits; word++)
        bits = *word;
    return !(bits | (*last_word & tail));
}
