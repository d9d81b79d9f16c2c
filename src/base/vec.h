/* Typed growable arrays. A zeroed one is empty. The macros evaluate `vec` more than once. */
#ifndef WS_BASE_VEC_H
#define WS_BASE_VEC_H

#include <stdint.h>
#include <stdlib.h>

#include "base/mem.h"

/* No index: the answer of a lookup that found nothing. */
#define WS_NONE UINT32_MAX

#define WS_VEC(type)     \
    struct {             \
        type *items;     \
        size_t len, cap; \
    }

typedef WS_VEC(uint32_t) ws_u32_vec;
typedef WS_VEC(uint64_t) ws_u64_vec;
typedef WS_VEC(const char *) ws_text_vec;

void *ws_vec_grow(void *items, size_t *cap, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));
void *ws_vec_set_len(void *items, size_t *len, size_t *cap, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

/* Makes room for `count` items in all. */
#define WS_RESERVE(vec, count)                                                                   \
    ((count) > (vec)->cap ? (void)((vec)->items = ws_vec_grow((void *)(vec)->items, &(vec)->cap, \
                                                              (count), sizeof *(vec)->items))    \
                          : (void)0)
/* The value must not itself push to `vec`. */
#define WS_PUSH(vec, ...) \
    (WS_RESERVE(vec, (vec)->len + 1), (vec)->items[(vec)->len] = (__VA_ARGS__), (void)(vec)->len++)
/* Sets the length; new items are zeroed. */
#define WS_RESIZE(vec, count)                                                                      \
    ((void)((vec)->items = ws_vec_set_len((void *)(vec)->items, &(vec)->len, &(vec)->cap, (count), \
                                          sizeof *(vec)->items)))
#define WS_LAST(vec) ((vec)->items[(vec)->len - 1])
#define WS_POP(vec) ((vec)->items[--(vec)->len])
#define WS_SORT(vec, compare)                                                                \
    ((vec)->len > 1 ? qsort((void *)(vec)->items, (vec)->len, sizeof *(vec)->items, compare) \
                    : (void)0)
#define WS_FREE(vec) \
    (free((void *)(vec)->items), (vec)->items = NULL, (void)((vec)->len = (vec)->cap = 0))
/* Runs with `item` pointing at each in turn. The loop must not push to `vec`. */
#define WS_EACH(item, vec)                                                                         \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->len; \
         item++)

/* Binary search. `test` is an expression in `item`, which points at one of the `count` items; it
 * must hold for some first ones and for none after them. The value is the number of those. */
#define WS_COUNT_WHILE(item, items, count, test)                    \
    __extension__({                                                 \
        size_t ws_low = 0, ws_high = (count);                       \
        while (ws_low < ws_high) {                                  \
            size_t ws_middle = ws_low + (ws_high - ws_low) / 2;     \
            const __typeof__(*(items)) *item = &(items)[ws_middle]; \
            if (test)                                               \
                ws_low = ws_middle + 1;                             \
            else                                                    \
                ws_high = ws_middle;                                \
        }                                                           \
        ws_low;                                                     \
    })

int ws_compare_u64(const void *a, const void *b);

/* -1, 0 or 1, for comparison functions. */
#define WS_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
