#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*out_of_memory_handler)(void);

void ws_on_out_of_memory(void (*handler)(void))
{
    out_of_memory_handler = handler;
}

void ws_out_of_memory(void)
{
    if (out_of_memory_handler)
        out_of_memory_handler();
    abort();
}

static void *must(void *block)
{
    if (!block)
        ws_out_of_memory();
    return block;
}

void *ws_alloc(size_t count, size_t item_size)
{
    return must(calloc(count ? count : 1, item_size ? item_size : 1));
}

void *ws_realloc(void *items, size_t count, size_t item_size)
{
    return must(reallocarray(items, count ? count : 1, item_size ? item_size : 1));
}

char *ws_strdup(const char *text)
{
    return must(strdup(text));
}

char *ws_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must(length < 0 ? NULL : text);
}
