#include "symbols/symbol_map.h"

#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "symbols/path.h"

/* Shorter names of imports and exports are a minifier's. */
enum { SHORTEST_REAL_NAME = 4 };

static bool read_lines(ws_str rest, ws_str *names, size_t count, ws_arena *arena, ws_error *err)
{
    ws_buf name = {0};
    ws_str line, field;
    size_t number = 0;
    uint64_t index, last = 0;
    bool ok = true, any = false;
    while (ok && ws_str_next_line(&rest, &line, &number)) {
        ws_str_split(&line, ':', &field);
        if (!line.len || !ws_str_to_u64(ws_str_trim(field), &index)) {
            ok = any ? ws_fail(err, "line %zu is not INDEX:NAME", number)
                     : ws_fail(err, "it is not a wasm module, a symbol map or a source map");
        } else if (index < count && names[index].len) {
            ok = ws_fail(err, "line %zu names function %" PRIu64 " again", number, index);
        } else {
            any = true;
            last = WS_MAX(last, index);
            name.len = 0;
            ws_put_unescaped(&name, ws_str_trim(line), '\\');
            if (index < count)
                names[index] = ws_str_of(ws_arena_str(arena, ws_str_of(ws_buf_text(&name))));
        }
    }
    ws_buf_free(&name);
    if (ok && !any)
        return ws_fail(err, "it is empty");
    if (ok && (!count || last != count - 1))
        return ws_fail(err, "its last function is number %" PRIu64 ", and the module's is %jd",
                       last, (intmax_t)count - 1);
    return ok;
}

typedef struct tally {
    const ws_str *names;
    ws_interner known;
    size_t agreeing, differing;
    ws_str example;
    uint32_t example_func;
} tally;

/* A wrapper or an alias may have another name, so one only differs if the map has it elsewhere. */
static void compare_name(tally *t, ws_str name, uint32_t func)
{
    ws_str mapped = t->names[func];
    if (name.len < SHORTEST_REAL_NAME || !mapped.len)
        return;
    if (memmem(mapped.data, mapped.len, name.data, name.len)) {
        t->agreeing++;
    } else if (ws_interner_find(&t->known, name) != WS_NONE && !t->differing++) {
        t->example = name;
        t->example_func = func;
    }
}

static bool agrees(const ws_str *names, const ws_module *module, ws_error *err)
{
    tally t = {.names = names};
    for (size_t i = 0; i < module->funcs.len; i++) {
        if (names[i].len)
            ws_intern(&t.known, names[i]);
    }
    WS_EACH (export, &module->exports) {
        if (export->kind == WS_FUNC)
            compare_name(&t, export->name, export->index);
    }
    WS_EACH (import, &module->imports) {
        if (import->kind == WS_FUNC)
            compare_name(&t, import->name, import->index);
    }
    ws_interner_free(&t.known);
    return t.differing * 4 <= t.agreeing ||
           ws_fail(err, "it calls function %u %.*s, and the module calls it %.*s", t.example_func,
                   WS_STR_ARGS(names[t.example_func]), WS_STR_ARGS(t.example));
}

const ws_str *ws_symbol_map_read(ws_bytes text, const ws_module *module, ws_arena *arena,
                                 ws_error *err)
{
    ws_str *names = WS_NEW(arena, ws_str, module->funcs.len + 1);
    ws_str all = {(const char *)text.data, text.len};
    return read_lines(all, names, module->funcs.len, arena, err) && agrees(names, module, err)
               ? names
               : NULL;
}
