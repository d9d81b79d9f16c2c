/* The custom sections that the rewriter keeps up to date: names and branch hints.
 *
 * Engines ignore damage in these, so a damaged part is left out and is no error. */
#include "wasm/names.h"
#include "wasm/rewriter_state.h"

void ws_read_branch_hints(ws_rewriter *rw)
{
    const ws_module *module = rw->module;
    const ws_section *section = ws_module_custom(module, WS_BRANCH_HINTS);
    if (!section)
        return;
    ws_cursor c = ws_module_cursor(module, section->payload);
    for (uint32_t funcs = ws_cursor_count(&c); funcs && !c.error; funcs--) {
        uint32_t func = ws_cursor_uleb32(&c);
        for (uint32_t hints = ws_cursor_count(&c); hints && !c.error; hints--) {
            uint32_t at = ws_cursor_uleb32(&c);
            ws_bytes value = ws_cursor_sized(&c);
            if (func < module->funcs.len && at < module->funcs.items[func].body.size &&
                value.len == 1)
                *ws_map_at(&rw->hints, module->funcs.items[func].body.offset + at, NULL) =
                    value.data[0];
        }
    }
}

void ws_write_branch_hints(const ws_rewriter *rw, ws_buf *out)
{
    size_t count = 0;
    WS_EACH (func, &rw->funcs)
        count += func->code.hint_count > 0;
    if (count)
        ws_buf_put_uleb(out, count);
    for (size_t index = 0; index < rw->order[WS_FUNC].len; index++) {
        const ws_code *code = &rw->funcs.items[rw->order[WS_FUNC].items[index]].code;
        if (!code->hint_count)
            continue;
        ws_buf_put_uleb(out, index);
        ws_buf_put_uleb(out, code->hint_count);
        for (uint32_t i = 0; i < code->hint_count; i++) {
            ws_buf_put_uleb(out, code->locals.len + code->hints[i].at);
            ws_buf_put(out, (uint8_t[]){1, code->hints[i].likely}, 2);
        }
    }
}

/* An entry of a name map: its final index, and where its encoded value lies in `values`. */
typedef struct name_entry {
    uint32_t index;
    size_t start, end;
} name_entry;

typedef struct name_map {
    WS_VEC(name_entry) entries;
    ws_buf values;
} name_map;

static int by_index(const void *a, const void *b)
{
    return WS_ORDER(((const name_entry *)a)->index, ((const name_entry *)b)->index);
}

static void copy_name(ws_cursor *c, ws_buf *out)
{
    ws_bytes name = ws_cursor_sized(c);
    ws_buf_put_sized(out, name.data, name.len);
}

/* The names of one function's locals; or of its labels, which inserted blocks have shifted. */
static void copy_inner_names(ws_cursor *c, const ws_code *labelled, ws_buf *out)
{
    uint32_t count = ws_cursor_count(c);
    ws_buf_put_uleb(out, count);
    for (; count && !c->error; count--) {
        uint32_t index = ws_cursor_uleb32(c);
        if (labelled && index >= labelled->label_count)
            ws_cursor_fail(c, "unknown label");
        else
            ws_buf_put_uleb(out, labelled ? labelled->labels[index] : index);
        copy_name(c, out);
    }
}

static void read_name_map(const ws_rewriter *rw, ws_cursor *c, ws_name_kind names, ws_kind kind,
                          name_map *map)
{
    for (uint32_t count = ws_cursor_count(c); count && !c->error; count--) {
        uint32_t index = ws_cursor_uleb32(c);
        if (index >= ws_module_count(rw->module, kind))
            return;
        size_t start = map->values.len;
        if (names == WS_NAMES_LOCAL || names == WS_NAMES_LABEL)
            copy_inner_names(c, names == WS_NAMES_LABEL ? &rw->funcs.items[index].code : NULL,
                             &map->values);
        else
            copy_name(c, &map->values);
        if (!c->error)
            WS_PUSH(&map->entries,
                    (name_entry){ws_final_index(rw, kind, index), start, map->values.len});
    }
}

static void add_func_names(const ws_rewriter *rw, name_map *map)
{
    for (uint32_t func = 0; func < rw->funcs.len; func++) {
        ws_str name = ws_str_of(rw->funcs.items[func].name);
        size_t start = map->values.len;
        if (!name.len)
            continue;
        ws_buf_put_sized(&map->values, name.data, name.len);
        WS_PUSH(&map->entries,
                (name_entry){ws_final_index(rw, WS_FUNC, func), start, map->values.len});
    }
}

static void renumber_names(const ws_rewriter *rw, ws_bytes payload, ws_name_kind names,
                           ws_kind kind, ws_buf *out)
{
    name_map map = {0};
    ws_cursor c = ws_cursor_of(payload, 0);
    read_name_map(rw, &c, names, kind, &map);
    if (names == WS_NAMES_FUNC)
        add_func_names(rw, &map);
    WS_SORT(&map.entries, by_index);
    ws_buf body = {0};
    ws_buf_put_uleb(&body, map.entries.len);
    WS_EACH (entry, &map.entries) {
        ws_buf_put_uleb(&body, entry->index);
        ws_buf_put(&body, map.values.data + entry->start, entry->end - entry->start);
    }
    ws_buf_put_sized(out, body.data, body.len);
    ws_buf_free(&body);
    ws_buf_free(&map.values);
    WS_FREE(&map.entries);
}

void ws_write_names(const ws_rewriter *rw, ws_buf *out)
{
    const ws_section *section = ws_module_custom(rw->module, "name");
    ws_cursor c = ws_module_cursor(rw->module, section ? section->payload : (ws_span){0});
    for (int last = -1; ws_cursor_left(&c);) {
        uint8_t id = ws_cursor_u8(&c);
        ws_bytes payload = ws_cursor_sized(&c);
        if (c.error || id <= last)
            return;
        last = id;
        ws_buf_put_u8(out, id);
        if (id == WS_NAMES_FUNC || id == WS_NAMES_LOCAL || id == WS_NAMES_LABEL)
            renumber_names(rw, payload, id, WS_FUNC, out);
        else if (id == WS_NAMES_MEMORY || id == WS_NAMES_GLOBAL)
            renumber_names(rw, payload, id, id == WS_NAMES_MEMORY ? WS_MEMORY : WS_GLOBAL, out);
        else
            ws_buf_put_sized(out, payload.data, payload.len);
    }
}
