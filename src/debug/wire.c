#include "debug/wire.h"

#include <string.h>

enum { MAX_MESSAGE = 16 << 20 };

static bool fail_framing(ws_error *err)
{
    return ws_fail(err, "the input is not a message of the Debug Adapter Protocol") ||
           ws_advise(err, "`debug` is started by an editor; on a terminal, use `wasmscope query`");
}

bool ws_wire_read(ws_wire *wire, json_t **message, ws_error *err)
{
    char line[256];
    uint64_t size = 0;
    *message = NULL;
    for (;;) {
        if (!fgets(line, sizeof line, wire->in))
            return !size || fail_framing(err);
        ws_str value = ws_str_trim(ws_str_of(line)), name;
        if (!ws_str_split(&value, ':', &name))
            break;
        if (!value.len ||
            (ws_str_is(name, "Content-Length") && !ws_str_to_u64(ws_str_trim(value), &size)))
            return fail_framing(err);
    }
    if (!size || size > MAX_MESSAGE)
        return fail_framing(err);
    char *text = ws_alloc(size, 1);
    if (fread(text, 1, size, wire->in) == size)
        *message = json_loadb(text, size, 0, NULL);
    free(text);
    return *message || fail_framing(err);
}

static void begin(ws_wire *wire, ws_json *json, const char *type)
{
    ws_json_object(json, NULL);
    ws_json_u64(json, "seq", ++wire->sent);
    ws_json_text(json, "type", type);
}

/* A client that has gone shows as the end of the input. */
static void send_message(ws_wire *wire, ws_json *json, ws_buf *body)
{
    ws_json_object(json, "body");
    ws_buf_put_text(json->out, body ? ws_buf_text(body) : "");
    ws_json_object_end(json);
    ws_json_object_end(json);
    fprintf(wire->out, "Content-Length: %zu\r\n\r\n%s", json->out->len, ws_buf_text(json->out));
    fflush(wire->out);
    ws_buf_free(json->out);
}

void ws_wire_respond(ws_wire *wire, const json_t *request, ws_buf *body, const char *failure)
{
    ws_json json = {&(ws_buf){0}};
    begin(wire, &json, "response");
    ws_json_i64(&json, "request_seq", ws_number_in(request, "seq"));
    ws_json_text(&json, "command", ws_text_in(request, "command"));
    ws_json_bool(&json, "success", !failure);
    if (failure)
        ws_json_text(&json, "message", failure);
    send_message(wire, &json, failure ? NULL : body);
}

void ws_wire_event(ws_wire *wire, const char *event, ws_buf *body)
{
    ws_json json = {&(ws_buf){0}};
    begin(wire, &json, "event");
    ws_json_text(&json, "event", event);
    send_message(wire, &json, body);
}
