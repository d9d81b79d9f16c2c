#include "report/calls/wasi.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/calls/decoder.h"
#include "report/values.h"

enum { RIGHT_READ = 1 << 1, RIGHT_WRITE = 1 << 6, ITEMS_SHOWN = 4 };

static bool is_output(ws_wasi_kind kind)
{
    return kind >= WS_ARG_OUT_IOVECS;
}

static bool is_bytes(ws_wasi_kind kind)
{
    return kind == WS_ARG_PATH || kind == WS_ARG_IOVECS ||
           (kind >= WS_ARG_OUT_IOVECS && kind <= WS_ARG_OUT_PATH);
}

static bool captured(const ws_wasi_view *view, size_t param, ws_str *text, bool *cut)
{
    const ws_call *call = view->call;
    return ws_call_text(is_output(view->func->params[param].kind) ? &call->out : &call->in, param,
                        text, cut);
}

/* 0 past the end. */
static uint64_t field(ws_str bytes, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset + size <= bytes.len)
        memcpy(&value, bytes.data + offset, size);
    return value;
}

/* libc asks for some twenty rights at a time, and only two say anything. */
static void put_rights(ws_buf *out, uint64_t rights)
{
    uint64_t named =
        __builtin_popcountll(rights) <= 3 ? rights : rights & (RIGHT_READ | RIGHT_WRITE);
    if (named || !rights)
        ws_wasi_print(out, WS_ARG_RIGHTS, named, false);
    if (rights != named)
        ws_buf_printf(out, "%s%#" PRIx64, named ? "|" : "", rights & ~named);
}

static void put_subscription(ws_buf *out, ws_str item, bool unstable)
{
    size_t clock = unstable ? 24 : 16;
    uint64_t tag = field(item, 8, 1);
    if (tag) {
        ws_buf_printf(out, "%s %" PRIu64, tag == 1 ? "read" : "write", field(item, 16, 4));
        return;
    }
    ws_wasi_print(out, WS_ARG_CLOCK, field(item, clock, 4), unstable);
    ws_buf_printf(out, " %s %" PRIu64 " ns", field(item, clock + 24, 2) & 1 ? "at" : "in",
                  field(item, clock + 8, 8));
}

static void put_event(ws_buf *out, ws_str item)
{
    uint64_t error = field(item, 8, 2), tag = field(item, 10, 1);
    ws_buf_put_text(out, tag == 0 ? "clock" : tag == 1 ? "read" : "write");
    if (error) {
        ws_buf_put_u8(out, ' ');
        ws_wasi_print(out, WS_ARG_ERRNO, error, false);
    }
}

static void put_items(ws_buf *out, ws_wasi_kind kind, ws_str bytes, bool unstable)
{
    size_t size = ws_wasi_item_size(kind, unstable), count = bytes.len / size;
    ws_buf_put_u8(out, '[');
    for (size_t i = 0; i < WS_MIN(count, ITEMS_SHOWN); i++) {
        ws_str item = {bytes.data + i * size, size};
        ws_buf_put_text(out, i ? ", " : "");
        if (kind == WS_ARG_SUBSCRIPTIONS)
            put_subscription(out, item, unstable);
        else
            put_event(out, item);
    }
    ws_buf_put_text(out, count > ITEMS_SHOWN ? ", ...]" : "]");
}

static void put_structure(ws_buf *out, ws_wasi_kind kind, ws_str bytes, bool unstable)
{
    if (kind == WS_ARG_SUBSCRIPTIONS || kind == WS_ARG_OUT_EVENTS) {
        put_items(out, kind, bytes, unstable);
    } else if (kind == WS_ARG_OUT_FDSTAT) {
        ws_buf_put_u8(out, '{');
        ws_wasi_print(out, WS_ARG_FILETYPE, field(bytes, 0, 1), unstable);
        ws_buf_put_text(out, ", flags=");
        ws_wasi_print(out, WS_ARG_FDFLAGS, field(bytes, 2, 2), unstable);
        ws_buf_put_u8(out, '}');
    } else if (kind == WS_ARG_OUT_FILESTAT) {
        ws_buf_put_u8(out, '{');
        ws_wasi_print(out, WS_ARG_FILETYPE, field(bytes, 16, 1), unstable);
        ws_buf_printf(out, ", size=%" PRIu64 "}", field(bytes, unstable ? 24 : 32, 8));
    } else if (kind == WS_ARG_OUT_PRESTAT) {
        ws_buf_printf(out, "{name_len=%" PRIu64 "}", field(bytes, 4, 4));
    } else {
        ws_buf_printf(out, "%" PRIu64, field(bytes, 0, ws_wasi_item_size(kind, unstable)));
    }
}

static void put_param(ws_buf *out, const ws_wasi_view *view, size_t param)
{
    ws_wasi_kind kind = view->func->params[param].kind;
    ws_str text;
    bool cut;
    if (kind == WS_ARG_RIGHTS)
        put_rights(out, view->args[param]);
    else if (kind < WS_ARG_PATH || !captured(view, param, &text, &cut))
        ws_wasi_print(out, kind, view->args[param], view->unstable);
    else if (is_bytes(kind))
        ws_put_quoted(out, text, cut);
    else
        put_structure(out, kind, text, view->unstable);
}

/* Whether a parameter belongs among the inputs, or among the outputs. */
static bool is_shown(const ws_wasi_view *view, size_t param, bool outputs)
{
    const ws_wasi_param *params = view->func->params;
    ws_str text;
    bool cut;
    if (is_output(params[param].kind))
        return outputs && captured(view, param, &text, &cut);
    /* A whole string shows its own length. */
    return !outputs &&
           !(params[param].kind == WS_ARG_LENGTH && !is_output(params[param - 1].kind) &&
             captured(view, param - 1, &text, &cut) &&
             (!cut || params[param - 1].kind == WS_ARG_IOVECS));
}

static void put_params(ws_buf *out, const ws_wasi_view *view, bool outputs)
{
    const char *separator = outputs ? ", " : "";
    for (size_t param = 0; view->func->params[param].name; param++) {
        if (!is_shown(view, param, outputs))
            continue;
        ws_buf_printf(out, "%s%s=", separator, view->func->params[param].name);
        put_param(out, view, param);
        separator = ", ";
    }
}

uint32_t ws_call_errno(const ws_call *call)
{
    ws_cursor results = ws_cursor_of(call->out.values, 0);
    return ws_wasi_of(call->module->loaded->module, call->func, NULL) ? ws_cursor_u32(&results) : 0;
}

void ws_wasi_put_args(ws_buf *out, const ws_wasi_view *view)
{
    put_params(out, view, false);
}

void ws_wasi_put_results(ws_buf *out, const ws_wasi_view *view)
{
    ws_wasi_print(out, WS_ARG_ERRNO, ws_call_errno(view->call), view->unstable);
    put_params(out, view, true);
}

bool ws_wasi_json(ws_json *json, const ws_wasi_view *view)
{
    ws_buf shown = {0};
    bool any_cut = false;
    ws_json_array(json, "decoded");
    for (size_t param = 0; view->func->params[param].name; param++) {
        ws_wasi_kind kind = view->func->params[param].kind;
        ws_str text;
        bool cut = false, has_text = captured(view, param, &text, &cut);
        any_cut |= cut;
        shown.len = 0;
        if (has_text && is_bytes(kind))
            ws_buf_put(&shown, text.data, text.len);
        else if (has_text)
            put_param(&shown, view, param);
        else if (kind >= WS_ARG_CLOCK && kind < WS_ARG_PATH)
            ws_wasi_print(&shown, kind, view->args[param], view->unstable);
        if (has_text || shown.len)
            ws_json_str(json, NULL, (ws_str){ws_buf_text(&shown), shown.len});
        else
            ws_json_text(json, NULL, NULL);
    }
    ws_json_array_end(json);
    shown.len = 0;
    if (ws_call_errno(view->call)) {
        ws_wasi_print(&shown, WS_ARG_ERRNO, ws_call_errno(view->call), view->unstable);
        ws_json_text(json, "errno", ws_buf_text(&shown));
    }
    ws_buf_free(&shown);
    return any_cut;
}
