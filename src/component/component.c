/* Finds a component's core modules. wiring.c does the rest of the decoding. */
#include "component/component.h"

#include <string.h>

#include "component/sections.h"
#include "component/wiring.h"
#include "wasm/limits.h"
#include "wasm/names.h"

enum { VERSION = 0x0d, LAYER = 1, MOST_PARTS = 1000 };

bool ws_is_component(ws_bytes bytes)
{
    return bytes.len >= WS_PREAMBLE_SIZE && !memcmp(bytes.data, "\0asm", 4) &&
           bytes.data[6] == LAYER && !bytes.data[7];
}

bool ws_part_fail(const ws_part *part, ws_error *err)
{
    static const char start[] = "offset 0x";
    if (!ws_str_starts(ws_str_of(err->message), start))
        return ws_fail_in(err, "the core module at offset 0x%x", part->offset);
    ws_error inner = *err;
    char *rest;
    unsigned long offset = strtoul(inner.message + strlen(start), &rest, 16);
    return ws_fail_as(err, inner.kind == WS_ERROR_WRONG_FILE ? WS_ERROR_INVALID : inner.kind,
                      "%s%lx%s", start, offset + part->offset, rest);
}

static bool add_part(ws_component *component, const ws_cursor *contents, ws_error *err)
{
    ws_part part = {.offset = (uint32_t)contents->origin};
    if (component->parts.len == MOST_PARTS)
        return ws_fail(err, "offset 0x%x: it has more core modules than our limit of %d",
                       part.offset, MOST_PARTS);
    part.module = ws_module_decode((ws_bytes){contents->data, contents->len}, err);
    if (!part.module)
        return ws_part_fail(&part, err);
    ws_cursor name = ws_names_subsection(part.module, WS_NAMES_MODULE);
    part.name = ws_cursor_name(&name);
    part.crossings = WS_NEW(&component->arena, ws_crossing, part.module->funcs.len);
    WS_PUSH(&component->parts, part);
    return true;
}

/* A fault in the framing fails the cursor, and any other `err`. */
static bool find_parts(ws_component *component, ws_cursor *in, // NOLINT(misc-no-recursion)
                       uint32_t depth, ws_error *err)
{
    if (!ws_is_component((ws_bytes){in->data, in->len}))
        ws_cursor_fail(in, "a nested component has no preamble");
    else if (depth > WS_MAX_NESTING)
        ws_cursor_fail(in, "components are nested too deeply");
    else if (in->data[4] != VERSION || in->data[5])
        return ws_fail_as(err, WS_ERROR_UNSUPPORTED,
                          "offset 0x%zx: the component is in version %u of the binary format, and "
                          "wasmscope reads version %d",
                          in->origin + 4, in->data[4] | (unsigned)in->data[5] << 8, VERSION) ||
               ws_advise(err, "rebuild it with a toolchain for WASI 0.2");
    ws_cursor_bytes(in, WS_PREAMBLE_SIZE);
    ws_cursor contents;
    for (uint8_t id; ws_next_section(in, &id, &contents); ws_leave_section(in, &contents)) {
        if (id == WS_IN_MODULE && !add_part(component, &contents, err))
            return false;
        if (id == WS_IN_COMPONENT && !find_parts(component, &contents, depth + 1, err))
            return false;
    }
    return true;
}

static bool decode(ws_component *component, ws_error *err)
{
    if (component->bytes.len > WS_MAX_MODULE_BYTES)
        return ws_fail(err, "offset 0x0: the component is larger than our limit of 2 GiB");
    ws_cursor in = ws_cursor_of(component->bytes, 0);
    if (!find_parts(component, &in, 0, err))
        return false;
    if (in.error)
        return ws_fail(err, "offset 0x%zx: %s", in.error_at, in.error);
    return ws_component_wire(component, err);
}

ws_component *ws_component_decode(ws_bytes bytes, ws_error *err)
{
    ws_component *component = ws_alloc(1, sizeof *component);
    component->bytes = bytes;
    if (decode(component, err))
        return component;
    ws_component_free(component);
    return NULL;
}

void ws_component_free(ws_component *component)
{
    if (!component)
        return;
    WS_EACH (part, &component->parts)
        ws_module_free(part->module);
    WS_FREE(&component->parts);
    WS_FREE(&component->instances);
    WS_FREE(&component->imports);
    WS_FREE(&component->exports);
    ws_arena_free(&component->arena);
    free(component);
}
