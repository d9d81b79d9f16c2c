/* Puts new core modules in the place of a component's own. Nothing else changes, since a component
 * refers to its contents by index and never by offset. */
#include "component/component.h"
#include "component/sections.h"

enum { SIZE_BYTES = 5 };

typedef struct splicer {
    const ws_bytes *modules;
    uint32_t *offsets;
    ws_buf *out;
    size_t part;
} splicer;

/* A size takes a fixed five bytes, so that it can be filled in afterwards. */
static void fill_size(ws_buf *out, size_t at)
{
    size_t size = out->len - at - SIZE_BYTES;
    for (size_t i = 0; i < SIZE_BYTES; i++, size >>= 7)
        out->data[at + i] = (uint8_t)((size & 0x7f) | (i + 1 < SIZE_BYTES ? 0x80 : 0));
}

static void splice(splicer *s, ws_cursor in) // NOLINT(misc-no-recursion): see WS_MAX_NESTING
{
    ws_buf_put(s->out, ws_cursor_bytes(&in, WS_PREAMBLE_SIZE).data, WS_PREAMBLE_SIZE);
    ws_cursor contents;
    for (uint8_t id; ws_next_section(&in, &id, &contents);) {
        static const uint8_t room[SIZE_BYTES];
        ws_buf_put_u8(s->out, id);
        size_t size_at = s->out->len;
        ws_buf_put(s->out, room, sizeof room);
        ws_bytes bytes = {contents.data, contents.len};
        if (id == WS_IN_MODULE) {
            bytes = s->modules[s->part].len ? s->modules[s->part] : bytes;
            s->offsets[s->part++] = (uint32_t)s->out->len;
        }
        if (id == WS_IN_COMPONENT)
            splice(s, contents);
        else
            ws_buf_put(s->out, bytes.data, bytes.len);
        fill_size(s->out, size_at);
    }
}

void ws_component_splice(const ws_component *component, const ws_bytes *modules, ws_buf *out,
                         uint32_t *offsets)
{
    splice(&(splicer){modules, offsets, out, 0}, ws_cursor_of(component->bytes, 0));
}
