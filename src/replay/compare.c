#include "replay/compare.h"

#include <string.h>

#include "replay/cursor.h"

enum { STRIDE = 1 << 20 };

static bool same_bytes(ws_bytes a, ws_bytes b)
{
    return a.len == b.len && (!a.len || memcmp(a.data, b.data, a.len) == 0);
}

/* The bytes with which both logs begin. */
static uint64_t common_log(const ws_trace *a, const ws_trace *b)
{
    ws_stream streams[2];
    ws_stream_open(&streams[0], a->source.recording, a->source.instance, WS_TRACE_REGION_LOG);
    ws_stream_open(&streams[1], b->source.recording, b->source.instance, WS_TRACE_REGION_LOG);
    uint8_t left[4096], right[sizeof left];
    uint64_t common = 0;
    for (size_t same = sizeof left; same == sizeof left; common += same) {
        size_t len = ws_stream_read(&streams[0], left, sizeof left);
        len = ws_stream_read(&streams[1], right, len);
        for (same = 0; same < len && left[same] == right[same];)
            same++;
    }
    ws_stream_close(&streams[0]);
    ws_stream_close(&streams[1]);
    return common;
}

/* One module's steps follow from its log, so they are equal until a record that is not has been
 * used. Skips those without making rows. */
static void skip_common_steps(ws_trace *a, ws_trace *b)
{
    if (!same_bytes(a->m.module->bytes, b->m.module->bytes) ||
        !same_bytes(a->source.loaded->plan, b->source.loaded->plan))
        return;
    uint64_t common = common_log(a, b), step = 0;
    while (ws_trace_seek(a, step + STRIDE) && a->m.log.place.position <= common &&
           a->m.phase != WS_OVER)
        step += STRIDE;
    /* The other may end sooner, where its log is cut. */
    if (!ws_trace_seek(b, step) || b->m.phase == WS_OVER || b->m.log.place.position > common)
        ws_trace_seek(b, step = 0);
    ws_trace_seek(a, step);
}

/* What is known of a reference depends on the host. */
static bool same_value(ws_value a, ws_value b)
{
    if (ws_type_is_ref(a.type) && ws_type_is_ref(b.type) && a.bits && b.bits &&
        (ws_ref_kind_of(a.bits) >= WS_REF_IS_OBJECT || ws_ref_kind_of(b.bits) >= WS_REF_IS_OBJECT))
        return true;
    return a.bits == b.bits && a.high == b.high;
}

static bool same_values(const ws_values *a, const ws_values *b)
{
    for (size_t i = 0; i < a->len && a->len == b->len; i++)
        if (!same_value(a->items[i], b->items[i]))
            return false;
    return a->len == b->len;
}

static bool same_effects(const ws_row *a, const ws_row *b)
{
    for (size_t i = 0; i < a->effects.len && a->effects.len == b->effects.len; i++) {
        const ws_effect *x = &a->effects.items[i], *y = &b->effects.items[i];
        if (x->kind != y->kind || x->index != y->index || x->address != y->address ||
            x->size != y->size || !same_bytes(x->after, y->after) ||
            !same_value(x->value, y->value))
            return false;
    }
    return a->effects.len == b->effects.len;
}

static const char *difference(const ws_row *a, const ws_row *b)
{
    if (!a || !b)
        return a || b ? "length" : NULL;
    if (a->func != b->func || a->insn->op != b->insn->op || a->insn->index != b->insn->index ||
        a->insn->value != b->insn->value || a->call_id != b->call_id)
        return "instruction";
    if (!same_values(&a->inputs, &b->inputs))
        return "inputs";
    if (!a->trap != !b->trap)
        return "trap";
    if (!same_values(&a->outputs, &b->outputs))
        return "outputs";
    return same_effects(a, b) ? NULL : "effects";
}

ws_trace_split ws_trace_compare(ws_trace *a, ws_trace *b)
{
    skip_common_steps(a, b);
    ws_trace_split split;
    do {
        split.step = ws_trace_position(a);
        split.rows[0] = ws_trace_next(a);
        split.rows[1] = ws_trace_next(b);
        split.what = difference(split.rows[0], split.rows[1]);
    } while (!split.what && split.rows[0]);
    return split;
}
