#include "deep/shadow.h"

#include <string.h>

/* The bytes from `address` to the end of its word, or fewer. */
static unsigned piece_at(uint64_t address, uint64_t size)
{
    return (unsigned)WS_MIN(4 - (address & 3), size);
}

void ws_shadow_fill(ws_shadow *words, uint64_t address, uint64_t size, ws_shadow shadow)
{
    shadow = ws_shadow_of((ws_undefined(shadow) & 0xff) * 0x01010101, (uint32_t)shadow);
    uint64_t end = address + size;
    if (address & 3 && size) {
        unsigned piece = piece_at(address, size);
        ws_shadow_store(words, address, piece, shadow);
        address += piece;
    }
    if (end & 3 && address < end)
        ws_shadow_store(words, end & ~UINT64_C(3), end & 3, shadow);
    for (uint64_t word = (address + 3) >> 2; word < end >> 2; word++)
        words[word] = shadow;
}

static void copy_piece(ws_shadow *words, uint64_t to, uint64_t from, unsigned size)
{
    if (size)
        ws_shadow_store(words, to, size, ws_shadow_load(words, from, size));
}

void ws_shadow_copy(ws_shadow *words, uint64_t to, uint64_t from, uint64_t size)
{
    unsigned head = to & 3 ? piece_at(to, size) : 0, tail = (size - head) & 3;
    uint64_t count = (size - head) >> 2;
    bool backwards = to > from;
    if (backwards)
        copy_piece(words, to + size - tail, from + size - tail, tail);
    else
        copy_piece(words, to, from, head);
    ws_shadow *target = words + ((to + head) >> 2);
    if (!((to ^ from) & 3)) {
        memmove(target, words + ((from + head) >> 2), count * sizeof *words);
    } else {
        for (uint64_t done = 0; done < count; done++) {
            uint64_t i = backwards ? count - 1 - done : done;
            target[i] = ws_shadow_load(words, from + head + 4 * i, 4);
        }
    }
    if (backwards)
        copy_piece(words, to, from, head);
    else
        copy_piece(words, to + size - tail, from + size - tail, tail);
}

void ws_shadow_define(ws_shadow *words, uint64_t address, uint64_t size)
{
    for (unsigned piece; size; address += piece, size -= piece) {
        piece = piece_at(address, size);
        if (ws_undefined(words[address >> 2]))
            ws_shadow_store(words, address, piece, 0);
    }
}

uint64_t ws_shadow_defined(const ws_shadow *words, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0, piece; done < size; done += piece) {
        piece = piece_at(address + done, size - done);
        uint32_t undefined = ws_undefined(ws_shadow_load(words, address + done, (unsigned)piece));
        if (undefined)
            return done + (unsigned)__builtin_ctz(undefined) / 8;
    }
    return size;
}
