#include "symbols/ranges.h"

static int compare_ranges(const void *left, const void *right)
{
    const ws_range *a = left, *b = right;
    return a->low != b->low ? WS_ORDER(a->low, b->low) : WS_ORDER(a->value, b->value);
}

/* Gives [from, to) to the ranges that are open, the latest first, and closes those that end. */
static void sweep(ws_ranges *open, uint64_t from, uint64_t to, ws_ranges *flat)
{
    while (open->len && from < to) {
        ws_range top = WS_LAST(open);
        if (top.high > from) {
            WS_PUSH(flat, (ws_range){from, WS_MIN(top.high, to), top.value});
            from = WS_LAST(flat).high;
        }
        if (top.high <= to)
            open->len--;
    }
}

void ws_ranges_flatten(ws_ranges *ranges)
{
    WS_SORT(ranges, compare_ranges);
    ws_ranges open = {0}, flat = {0};
    for (size_t i = 0; i < ranges->len; i++) {
        uint64_t next = i + 1 < ranges->len ? ranges->items[i + 1].low : UINT64_MAX;
        WS_PUSH(&open, ranges->items[i]);
        sweep(&open, ranges->items[i].low, next, &flat);
    }
    WS_FREE(&open);
    WS_FREE(ranges);
    *ranges = flat;
}

const ws_range *ws_ranges_find(const ws_ranges *ranges, uint64_t address)
{
    size_t i = WS_COUNT_WHILE(range, ranges->items, ranges->len, range->high <= address);
    return i < ranges->len && ranges->items[i].low <= address ? &ranges->items[i] : NULL;
}
