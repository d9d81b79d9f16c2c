#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_BLOCK = 4096, LARGEST_BLOCK = 1 << 20, ALIGN = alignof(max_align_t) };

struct ws_arena_block {
    struct ws_arena_block *older;
    alignas(max_align_t) char data[];
};

void *ws_arena_alloc(ws_arena *arena, size_t count, size_t item_size)
{
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        ws_out_of_memory();
    size = (size + ALIGN - 1) / ALIGN * ALIGN;
    if (!arena->block || size > arena->capacity - arena->used) {
        size_t usual = WS_MIN(WS_MAX(arena->capacity * 2, FIRST_BLOCK), LARGEST_BLOCK);
        size_t capacity = WS_MAX(size, usual);
        struct ws_arena_block *block = ws_alloc(1, sizeof *block + capacity);
        block->older = arena->block;
        *arena = (ws_arena){.block = block, .capacity = capacity};
    }
    void *items = arena->block->data + arena->used;
    arena->used += size;
    return items;
}

void *ws_arena_copy(ws_arena *arena, const void *items, size_t count, size_t item_size)
{
    void *copy = ws_arena_alloc(arena, count, item_size);
    if (count)
        memcpy(copy, items, count * item_size);
    return copy;
}

char *ws_arena_str(ws_arena *arena, ws_str text)
{
    char *copy = ws_arena_alloc(arena, text.len + 1, 1);
    if (text.len)
        memcpy(copy, text.data, text.len);
    return copy;
}

char *ws_arena_format(ws_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    size_t size = (size_t)WS_MAX(length, 0) + 1;
    char *text = ws_arena_alloc(arena, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void ws_arena_free(ws_arena *arena)
{
    while (arena->block) {
        struct ws_arena_block *older = arena->block->older;
        free(arena->block);
        arena->block = older;
    }
    *arena = (ws_arena){0};
}
