/* stb [SIDE [ROUNDS]]: compresses a generated picture to PNG, reads it back, prints a checksum.
 * With ROUNDS, a line on stderr marks the start and the end of each, for bench/. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_THREAD_LOCALS
#include "stb_image.h"
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include "stb_image_write.h"

enum { CHANNELS = 3 };

/* Rings and gradients under a little noise, so that the compressor has both matches and misses. */
static void paint(unsigned char *pixel, int side)
{
    uint32_t noise = 1;
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
            noise = noise * 1664525 + 1013904223;
            *pixel++ = (unsigned char)((x * x + y * y) >> 7);
            *pixel++ = (unsigned char)((x ^ y) & 0xf0);
            *pixel++ = (unsigned char)((uint32_t)y + (noise >> 30));
        }
    }
}

static uint32_t round_trip(const unsigned char *pixels, int side)
{
    int size, width, height, channels;
    unsigned char *png = stbi_write_png_to_mem(pixels, 0, side, side, CHANNELS, &size);
    unsigned char *back = stbi_load_from_memory(png, size, &width, &height, &channels, CHANNELS);
    if (!back || memcmp(back, pixels, (size_t)(side * side * CHANNELS)) != 0)
        abort();
    uint32_t hash = 2166136261u;
    for (int i = 0; i < size; i++)
        hash = (hash ^ png[i]) * 16777619;
    free(back);
    free(png);
    return hash;
}

int main(int argc, char **argv)
{
    int side = argc > 1 ? atoi(argv[1]) : 64;
    int rounds = argc > 2 ? atoi(argv[2]) : 1;
    unsigned char *pixels = malloc((size_t)(side * side * CHANNELS));
    paint(pixels, side);
    uint32_t hash = 0;
    if (argc > 2)
        fputs("@lap\n", stderr);
    for (int i = 0; i < rounds; i++) {
        hash = round_trip(pixels, side);
        if (argc > 2)
            fputs("@lap\n", stderr);
    }
    printf("stb %08x\n", hash);
    free(pixels);
    return 0;
}
