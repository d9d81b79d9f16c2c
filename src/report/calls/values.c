/* A call's arguments and results, as text and as JSON. */
#include <inttypes.h>
#include <string.h>

#include "analysis/calls/decoder.h"
#include "report/calls/text.h"
#include "report/calls/wasi.h"
#include "report/calls/wit.h"
#include "report/values.h"

/* Walks the arguments or the results. */
typedef struct walk {
    const ws_call *call;
    const ws_call_values *side;
    ws_types types;
    size_t first; /* the slot of types.items[0] */
    size_t next, offset;

    size_t slot;
    ws_value value;
} walk;

static const ws_type_def *type_of(const ws_call *call)
{
    return ws_func_type(call->module->loaded->module, call->func);
}

static walk walk_args(const ws_call *call)
{
    return (walk){call, &call->in, type_of(call)->params};
}

static walk walk_results(const ws_call *call)
{
    return (walk){call, &call->out, type_of(call)->results, type_of(call)->params.len};
}

static bool step(walk *w)
{
    if (w->next == w->types.len)
        return false;
    ws_type type = w->types.items[w->next];
    size_t size = ws_calls_value_size(type);
    if (w->offset + size > w->side->values.len)
        return false;
    uint64_t words[2] = {0};
    memcpy(words, w->side->values.data + w->offset, size);
    if (ws_type_is_ref(type))
        words[0] = words[0] ? 0 : ws_pair(WS_REF_IS_OBJECT, 0);
    w->value = (ws_value){type, words[0], words[1]};
    w->slot = w->first + w->next++;
    w->offset += size;
    return true;
}

const char *ws_call_name(const ws_call *call)
{
    return ws_symbols_name(call->module->loaded->symbols, call->func);
}

const char *ws_call_caller_name(const ws_call *call)
{
    uint32_t caller = ws_call_caller(call);
    return caller == WS_NONE ? NULL : ws_symbols_name(call->module->loaded->symbols, caller);
}

static bool is_wasi(const ws_call *call, ws_wasi_view *view)
{
    *view = (ws_wasi_view){.call = call};
    view->func = ws_wasi_of(call->module->loaded->module, call->func, &view->unstable);
    for (walk w = walk_args(call); view->func && step(&w);)
        view->args[w.slot] = w.value.bits;
    return view->func != NULL;
}

static bool looks_like_text(ws_str text, bool cut)
{
    enum { LONGEST_CHAR = 4 };
    uint32_t c = 0;
    for (size_t at = 0, size; at < text.len; at += size) {
        size = ws_utf8_char((ws_str){text.data + at, text.len - at}, &c);
        if (!size)
            return cut && at && text.len - at < LONGEST_CHAR;
        if (c < ' ' && c != '\n' && c != '\r' && c != '\t')
            return false;
    }
    return text.len > 0;
}

static ws_shown shown_as(const walk *w)
{
    bool integer = w->value.type == WS_I32 || w->value.type == WS_I64;
    return integer ? ws_calls_shown(&w->call->module->plan, w->call->func, w->slot)
                   : WS_SHOWN_PLAIN;
}

static bool text_of(const walk *w, ws_str *text, bool *cut)
{
    return ws_call_text(w->side, w->slot, text, cut) &&
           (shown_as(w) != WS_SHOWN_CHARS || looks_like_text(*text, *cut));
}

static void put_value(ws_buf *out, const walk *w)
{
    ws_shown shown = shown_as(w);
    uint64_t bits = w->value.bits;
    ws_str text;
    bool cut;
    if (text_of(w, &text, &cut))
        ws_put_quoted(out, text, cut);
    else if (shown == WS_SHOWN_SECRET)
        ws_buf_put_text(out, "...");
    else if (shown == WS_SHOWN_PLAIN)
        ws_put_value(out, w->value);
    else if (shown == WS_SHOWN_BOOL && bits <= 1)
        ws_buf_put_text(out, bits ? "true" : "false");
    else if (shown == WS_SHOWN_UNSIGNED || shown == WS_SHOWN_BOOL)
        ws_buf_printf(out, "%" PRIu64, bits);
    else
        ws_buf_printf(out, "0x%" PRIx64, bits);
}

static const ws_param *params_of(const ws_call *call)
{
    return ws_symbols_params(call->module->loaded->symbols, call->func);
}

void ws_call_put_args(ws_buf *out, const ws_call *call)
{
    ws_wasi_view wasi;
    if (is_wasi(call, &wasi)) {
        ws_wasi_put_args(out, &wasi);
        return;
    }
    if (ws_call_wit(call)) {
        ws_wit_put_args(out, call);
        return;
    }
    const ws_param *params = params_of(call);
    for (walk w = walk_args(call); step(&w);) {
        ws_buf_put_text(out, w.slot ? ", " : "");
        if (params && params[w.slot].name) {
            ws_buf_put_printable(out, ws_str_of(params[w.slot].name));
            ws_buf_put_u8(out, '=');
        }
        put_value(out, &w);
    }
}

void ws_call_put_results(ws_buf *out, const ws_call *call)
{
    ws_wasi_view wasi;
    if (ws_call_wit(call)) {
        ws_wit_put_result(out, call);
        return;
    }
    if (!call->out.values.len)

        return;
    if (is_wasi(call, &wasi)) {
        ws_wasi_put_results(out, &wasi);
        return;
    }
    walk w = walk_results(call);
    ws_buf_put_text(out, w.types.len > 1 ? "(" : "");
    while (step(&w)) {
        ws_buf_put_text(out, w.next > 1 ? ", " : "");
        put_value(out, &w);
    }
    ws_buf_put_text(out, w.types.len > 1 ? ")" : "");
}

static void json_bare(ws_json *json, const char *key, walk w)
{
    ws_json_array(json, key);
    while (step(&w)) {
        if (shown_as(&w) == WS_SHOWN_SECRET)
            ws_json_text(json, NULL, NULL);
        else
            ws_json_value(json, NULL, w.value);
    }
    ws_json_array_end(json);
}

/* An array beside `w`'s values, if any of them has a text: that text, or null. */
static bool json_texts(ws_json *json, const char *key, walk w)
{
    bool any_cut = false;
    if (!w.side->texts.len)
        return false;
    ws_json_array(json, key);
    while (step(&w)) {
        ws_str text;
        bool cut = false;
        if (text_of(&w, &text, &cut)) {
            ws_json_str(json, NULL, text);
            any_cut |= cut;
        } else {
            ws_json_text(json, NULL, NULL);
        }
    }
    ws_json_array_end(json);
    return any_cut;
}

void ws_call_json_values(ws_json *json, const ws_call *call)
{
    json_bare(json, "args", walk_args(call));
    json_bare(json, "results", walk_results(call));
    if (ws_call_wit(call)) {
        ws_wit_json(json, call);
        return;
    }
    ws_wasi_view wasi;
    bool wasi_call = is_wasi(call, &wasi);
    const ws_param *params = wasi_call ? NULL : params_of(call);
    if (wasi_call || params) {
        ws_json_array(json, "names");
        for (walk w = walk_args(call); step(&w);)
            ws_json_text(json, NULL, params ? params[w.slot].name : wasi.func->params[w.slot].name);
        ws_json_array_end(json);
    }
    bool cut = wasi_call ? ws_wasi_json(json, &wasi) : json_texts(json, "decoded", walk_args(call));
    if ((!wasi_call && json_texts(json, "decoded_results", walk_results(call))) || cut)
        ws_json_bool(json, "cut", true);
}
