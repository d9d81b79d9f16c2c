#include "run/hosts/browser/devtools.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { READ_SIZE = 1 << 20, LONGEST_ENDING = 96 };

void ws_devtools_read(ws_devtools *pipe)
{
    ws_buf *received = &pipe->received;
    if (pipe->taken) {
        memmove(received->data, received->data + pipe->taken, received->len -= pipe->taken);
        pipe->searched -= pipe->taken;
        pipe->taken = 0;
    }
    ssize_t got = read(pipe->input, ws_buf_room(received, READ_SIZE), READ_SIZE);
    if (got > 0)
        received->len += (size_t)got;
    else if (got == 0 || (errno != EINTR && errno != EAGAIN))
        pipe->closed = true;
}

bool ws_devtools_next(ws_devtools *pipe, ws_str *message)
{
    const char *data = (const char *)pipe->received.data;
    size_t left = pipe->received.len - pipe->searched;
    const char *end = left ? memchr(data + pipe->searched, 0, left) : NULL;
    pipe->searched = end ? (size_t)(end + 1 - data) : pipe->received.len;
    if (!end)
        return false;
    *message = (ws_str){data + pipe->taken, pipe->searched - 1 - pipe->taken};
    pipe->taken = pipe->searched;
    return true;
}

/* A failure shows at the next read, after the messages that are still to be read. */
void ws_devtools_forward(ws_devtools *pipe, ws_str message)
{
    for (size_t at = 0; at <= message.len;) {
        ssize_t written = write(pipe->output, message.data + at, message.len + 1 - at);
        if (written >= 0)
            at += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){pipe->output, POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

uint32_t ws_devtools_send(ws_devtools *pipe, const ws_devtools_id *session, const char *method,
                          const char *format, ...)
{
    uint32_t number = WS_DEVTOOLS_FIRST_ID + pipe->sent++ % WS_DEVTOOLS_FIRST_ID;
    ws_buf text = {0};
    ws_buf_printf(&text, "{\"id\":%u,\"method\":\"%s\",", number, method);
    if (session)
        ws_buf_printf(&text, "\"sessionId\":\"%s\",", session->text);
    ws_buf_put_text(&text, "\"params\":{");
    va_list args;
    va_start(args, format);
    ws_buf_vprintf(&text, format, args);
    va_end(args);
    ws_buf_put_text(&text, "}}");
    ws_devtools_forward(pipe, (ws_str){ws_buf_text(&text), text.len});
    ws_buf_free(&text);
    return number;
}

uint32_t ws_devtools_call(ws_devtools *pipe, const ws_devtools_id *session, const char *method)
{
    return ws_devtools_send(pipe, session, method, " ");
}

void ws_devtools_close(ws_devtools *pipe)
{
    close(pipe->input);
    if (pipe->output != pipe->input)
        close(pipe->output);
    ws_buf_free(&pipe->received);
    *pipe = (ws_devtools){-1, -1, .closed = true};
}

uint32_t ws_devtools_number(ws_str message)
{
    static const char opening[] = "{\"id\":";
    if (!ws_str_starts(message, opening))
        return 0;
    long number = strtol(message.data + strlen(opening), NULL, 10);
    return number > 0 ? (uint32_t)number : 1;
}

ws_str ws_devtools_session(ws_str message)
{
    static const char key[] = ",\"sessionId\":\"";
    size_t size = WS_MIN(message.len, (size_t)LONGEST_ENDING);
    const char *end = message.data + message.len, *found = NULL;
    for (const char *at = end - size; (at = strstr(at, key)); at++)
        found = at + strlen(key);
    const char *quote = found ? strchr(found, '"') : NULL;
    return quote && quote + 2 == end ? (ws_str){found, (size_t)(quote - found)} : (ws_str){0};
}

const char *ws_member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

uint64_t ws_member_number(const json_t *object, const char *key)
{
    double number = json_number_value(json_object_get(object, key));
    return number > 0 && number < (double)INT64_MAX ? (uint64_t)number : 0;
}

ws_devtools_id ws_member_id(const json_t *object, const char *key)
{
    ws_devtools_id id;
    (void)snprintf(id.text, sizeof id.text, "%s", ws_member_text(object, key));
    return id;
}
