/* V8 writes "JS:*name script:line:column", where the mark gives the tier, and for wasm
 * "JS:name-index-tier". */
#include <string.h>

#include "symbols/jit.h"

static bool cut_prefix(ws_str *text, const char *prefix)
{
    if (!ws_str_starts(*text, prefix))
        return false;
    *text = (ws_str){text->data + strlen(prefix), text->len - strlen(prefix)};
    return true;
}

static bool cut_suffix(ws_str *text, const char *suffix)
{
    if (!ws_str_ends(*text, suffix))
        return false;
    text->len -= strlen(suffix);
    return true;
}

/* Cuts a separator and the number after it off the end. */
static bool cut_number(ws_str *text, char separator, uint32_t *number)
{
    const char *at = text->len ? memrchr(text->data, separator, text->len) : NULL;
    uint64_t value;
    if (!at ||
        !ws_str_to_u64((ws_str){at + 1, text->len - (size_t)(at + 1 - text->data)}, &value) ||
        value >= WS_NONE)
        return false;
    *number = (uint32_t)value;
    text->len = (size_t)(at - text->data);
    return true;
}

static bool parse_wasm(ws_str text, ws_jit_name *out)
{
    out->baseline = cut_suffix(&text, "-liftoff");
    if (!(out->baseline || cut_suffix(&text, "-turbofan")) || !cut_number(&text, '-', &out->index))
        return false;
    out->kind = WS_JIT_WASM;
    out->function = text;
    return true;
}

/* Both a function's name ("get size") and a path may hold spaces. */
static size_t script_start(ws_str text)
{
    static const char *const openings[] = {" /", " file:", " node:", " http", " data:", " ["};
    for (size_t i = 0; i < WS_COUNT_OF(openings); i++) {
        const char *at = memmem(text.data, text.len, openings[i], strlen(openings[i]));
        if (at)
            return (size_t)(at + 1 - text.data);
    }
    const char *space = memrchr(text.data, ' ', text.len);
    return space ? (size_t)(space + 1 - text.data) : text.len;
}

static void parse_script(ws_str text, ws_jit_name *out)
{
    /* Interpreted, baseline, Maglev, TurboFan; a quote follows for specialised code. */
    if (text.len && strchr("~^+*", text.data[0]))
        text = (ws_str){text.data + 1, text.len - 1};
    cut_prefix(&text, "'");
    out->kind = WS_JIT_SCRIPT;
    out->function = text;
    if (!cut_number(&text, ':', &out->column) || !cut_number(&text, ':', &out->line))
        return;
    size_t start = script_start(text);
    out->function = ws_str_trim((ws_str){text.data, start});
    out->script = (ws_str){text.data + start, text.len - start};
    cut_prefix(&out->script, "file://");
}

/* V8 adds a signature or a tier to these names, and gives them no script. */
static void note_wrapper(ws_jit_name *out)
{
    static const char *const labels[][2] = {{"js-to-wasm", "[js-to-wasm]"},
                                            {"wasm-to-js", "[wasm-to-js]"}};
    for (size_t i = 0; !out->script.len && i < WS_COUNT_OF(labels); i++) {
        if (ws_str_starts(out->function, labels[i][0]))
            *out = (ws_jit_name){WS_JIT_WRAPPER, ws_str_of(labels[i][1])};
    }
}

ws_jit_name ws_jit_parse_name(ws_str name)
{
    static const char *const tags[] = {
        "JS:", "Function:", "LazyCompile:", "InterpretedFunction:", "Script:", "Eval:"};
    ws_jit_name out = {.function = name};
    for (size_t i = 0; i < WS_COUNT_OF(tags); i++) {
        if (cut_prefix(&name, tags[i])) {
            if (!parse_wasm(name, &out))
                parse_script(name, &out);
            break;
        }
    }
    if (out.kind == WS_JIT_OTHER)
        cut_prefix(&out.function, "Stub:");
    if (out.kind != WS_JIT_WASM)
        note_wrapper(&out);
    return out;
}
