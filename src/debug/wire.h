/* The protocol's framing: a Content-Length header, a blank line, then JSON. */
#ifndef WS_DEBUG_WIRE_H
#define WS_DEBUG_WIRE_H

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"
#include "base/json.h"

typedef struct ws_wire {
    FILE *in, *out;
    uint64_t sent;
} ws_wire;

/* `*message` becomes NULL at the end of the input. Release it with json_decref. */
bool ws_wire_read(ws_wire *wire, json_t **message, ws_error *err);
/* A `body` holds an object's members, without the braces. With a `failure` it is not sent. */
void ws_wire_respond(ws_wire *wire, const json_t *request, ws_buf *body, const char *failure);
void ws_wire_event(ws_wire *wire, const char *event, ws_buf *body);

/* A member of an object, which may be NULL. One that is missing gives "" or 0. */
static inline const char *ws_text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline int64_t ws_number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

#endif
