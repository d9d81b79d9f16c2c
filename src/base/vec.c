#include "base/vec.h"

#include <string.h>

void *ws_vec_grow(void *items, size_t *cap, size_t needed, size_t item_size)
{
    *cap = WS_MAX(needed, WS_MAX(*cap * 2, 8));
    return ws_realloc(items, *cap, item_size);
}

void *ws_vec_set_len(void *items, size_t *len, size_t *cap, size_t wanted, size_t item_size)
{
    if (wanted > *cap || !items)
        items = ws_vec_grow(items, cap, wanted, item_size);
    if (wanted > *len)
        memset((char *)items + *len * item_size, 0, (wanted - *len) * item_size);
    *len = wanted;
    return items;
}

int ws_compare_u64(const void *a, const void *b)
{
    return WS_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}
