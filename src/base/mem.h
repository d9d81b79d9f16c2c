/* Heap allocation that never returns NULL.
 *
 * Sizes that come from input are checked against that input before they get here, so a failure
 * means that the machine is out of memory and there is no useful way to go on. */
#ifndef WS_BASE_MEM_H
#define WS_BASE_MEM_H

#include <stddef.h>

#define WS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define WS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WS_MAX(a, b) ((a) > (b) ? (a) : (b))
#define WS_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

/* `count` zeroed items. Release with free(). */
void *ws_alloc(size_t count, size_t item_size) __attribute__((returns_nonnull));
/* Like realloc: new items are not zeroed. */
void *ws_realloc(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
char *ws_strdup(const char *text) __attribute__((returns_nonnull));
/* A formatted string. Release with free(). */
char *ws_format(const char *format, ...) WS_PRINTF(1, 2) __attribute__((returns_nonnull));

/* Runs the program's handler, which should not return, and then aborts. */
_Noreturn void ws_out_of_memory(void);
void ws_on_out_of_memory(void (*handler)(void));

#endif
