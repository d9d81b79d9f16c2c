/* A recording's chunks, for the run-times that write a recording. */
#ifndef WS_GUEST_CHUNK_H
#define WS_GUEST_CHUNK_H

#include "format/directory.h"
#include "guest/abi.h"

#define FOURCC(a, b, c, d) ((uint32_t)(a) | (b) << 8 | (c) << 16 | (uint32_t)(d) << 24)
#define CHUNK_MAGIC FOURCC(0xf7, 'W', 'S', 'C')

typedef struct __attribute__((packed)) chunk {
    uint32_t magic, checksum, type, flags, stored_size, size, process, thread, instance, region;
    uint64_t module, position, time;
    uint8_t payload[];
} chunk;

typedef uint32_t crc_table[4][256];

static inline void make_crc_table(crc_table table)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 32; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
            table[bit / 8][byte] = crc;
        }
    }
}

/* Fills in the checksum of a chunk whose `size` is set. */
static inline void seal_chunk(crc_table table, chunk *made)
{
    made->stored_size = made->size;
    const uint8_t *at = (const uint8_t *)made + 8, *end = made->payload + made->size;
    uint32_t crc = UINT32_MAX, word;
    for (; end - at >= 4; at += 4) {
        __builtin_memcpy(&word, at, 4);
        word ^= crc;
        crc = table[3][word & 255] ^ table[2][word >> 8 & 255] ^ table[1][word >> 16 & 255] ^
              table[0][word >> 24];
    }
    for (; at < end; at++)
        crc = table[0][(crc ^ *at) & 255] ^ crc >> 8;
    made->checksum = ~crc;
}

#endif
