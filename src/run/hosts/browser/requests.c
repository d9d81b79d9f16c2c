#include "run/hosts/browser/requests.h"

#include <inttypes.h>
#include <string.h>

#include "base/base64.h"
#include "base/cursor.h"
#include "os/clock.h"
#include "recording/samples.h"

enum {
    LONGEST_HEAD = 64 << 10,
    LONGEST_PAYLOAD = 24 << 20,
    LONGEST_MESSAGE = LONGEST_PAYLOAD / 3 * 4,
    LONGEST_TEXT = 4096,
    REPLY_PIECE = 16 << 20,
    /* How long a thread waits for the others. A busy page answers no order. */
    MARK_PATIENCE_NS = 250000000,
    TERMINATE_PATIENCE_NS = 2000000000,
};

typedef struct message {
    ws_requests *requests;
    ws_agents *agents;
    ws_agent *agent;
    const json_t *head;
    ws_bytes body;
    ws_request request;
} message;

static void put(const message *m, ws_chunk_head head, ws_bytes payload)
{
    head.origin.process = m->agents->process;
    head.origin.thread = m->agent->thread;
    head.time = WS_MIN(ws_member_number(m->head, "time"), ws_now());
    ws_writer_put(m->agents->writer, &head, payload);
}

static void start_recording(const message *m)
{
    if (m->agent->records)
        return;
    m->agent->records = true;
    ws_origin origin = {m->agents->process, m->agent->thread};
    ws_writer_text(m->agents->writer, WS_CHUNK_PROCESS_NAME, (ws_origin){origin.process},
                   "browser");
    ws_writer_text(m->agents->writer, WS_CHUNK_THREAD_NAME, origin, m->agent->target->label);
}

/* These describe the run, or name files that a report would open. */
static bool is_ours_to_write(uint32_t type)
{
    static const uint32_t types[] = {
        WS_CHUNK_RUN,  WS_CHUNK_END,         WS_CHUNK_MODULE,      WS_CHUNK_MODULE_INFO,
        WS_CHUNK_PLAN, WS_CHUNK_OFFSET_MAP,  WS_CHUNK_ATTACHMENT,  WS_CHUNK_SAMPLES,
        WS_CHUNK_MARK, WS_CHUNK_THREAD_NAME, WS_CHUNK_PROCESS_NAME};
    for (size_t i = 0; i < WS_COUNT_OF(types); i++) {
        if (type == types[i])
            return true;
    }
    return false;
}

static uint64_t module_of(const message *m)
{
    return strtoull(ws_member_text(m->head, "module"), NULL, 16);
}

/* Undoes js/browser/squeeze.cjs. */
static bool expand(ws_bytes squeezed, ws_buf *out)
{
    ws_cursor c = ws_cursor_of(squeezed, 0);
    for (out->len = 0;;) {
        ws_bytes plain = ws_cursor_sized(&c);
        ws_buf_put(out, plain.data, plain.len);
        if (c.pos == c.len)
            return !c.error;
        size_t length = ws_cursor_uleb32(&c), distance = ws_cursor_uleb32(&c);
        if (!distance || distance > out->len || out->len + length > LONGEST_PAYLOAD)
            return false;
        uint8_t *to = ws_buf_room(out, length);
        for (const uint8_t *from = to - distance, *end = to + length; to < end;)
            *to++ = *from++;
        out->len += length;
    }
}

static void on_put(const message *m)
{
    const uint8_t *type = (const uint8_t *)ws_member_text(m->head, "type");
    if (strlen((const char *)type) != 4)
        return;
    ws_chunk_head head = {
        .type =
            WS_FOURCC((uint32_t)type[0], (uint32_t)type[1], (uint32_t)type[2], (uint32_t)type[3]),
        .region = (uint32_t)ws_member_number(m->head, "region"),
        .origin = {.instance = (uint32_t)ws_member_number(m->head, "instance"),
                   .module = module_of(m)},
        .position = ws_member_number(m->head, "position"),
    };
    if (is_ours_to_write(head.type) ||
        (head.origin.module && !ws_map_find(&m->requests->modules.recorded, head.origin.module)))
        return;
    if (head.type == WS_CHUNK_INSTANCE) {
        start_recording(m);
        *ws_map_at(&m->agent->instances, head.origin.instance, NULL) = head.origin.module;
    } else if (head.type == WS_CHUNK_INSTANCE_END) {
        ws_map_remove(&m->agent->instances, head.origin.instance);
    }
    if (!json_is_true(json_object_get(m->head, "squeezed")))
        put(m, head, m->body);
    else if (expand(m->body, &m->requests->expanded))
        put(m, head, ws_buf_bytes(&m->requests->expanded));
}

static void refuse(const message *m, const char *why)
{
    ws_buf members = {0};
    ws_json_text(&(ws_json){&members, .comma = true}, "refusal", why);
    ws_agent_reply(m->agents, m->request, ws_buf_text(&members), (ws_bytes){0});
    ws_buf_free(&members);
}

static void reply_with_code(const message *m, uint64_t module, uint64_t offset)
{
    ws_bytes code = ws_page_module_code(&m->requests->modules, module);
    if (offset >= code.len) {
        refuse(m, "too many large modules were compiled at once");
        return;
    }
    char *members = ws_format(",\"module\":\"%" PRIx64 "\",\"size\":%zu", module, code.len);
    ws_bytes piece = {code.data + offset, WS_MIN(code.len - offset, (size_t)REPLY_PIECE)};
    ws_agent_reply(m->agents, m->request, members, piece);
    free(members);
}

static void on_piece(const message *m)
{
    if (m->agent->upload.len + m->body.len <= WS_LARGEST_PAGE_MODULE)
        ws_buf_put(&m->agent->upload, m->body.data, m->body.len);
}

static void on_module(const message *m)
{
    on_piece(m);
    uint64_t id;
    ws_error err;
    if (ws_page_module_add(&m->requests->modules, m->agents, m->agent->target,
                           ws_buf_bytes(&m->agent->upload), ws_member_text(m->head, "name"),
                           ws_member_text(m->head, "path"), &id, &err))
        reply_with_code(m, id, 0);
    else
        refuse(m, ws_explain(&err).text);
    ws_buf_free(&m->agent->upload);
}

static void on_rest(const message *m)
{
    reply_with_code(m, module_of(m), ws_member_number(m->head, "offset"));
}

static void on_locate(const message *m)
{
    ws_scripts_locate(&m->requests->scripts, m->agents, m->agent->target,
                      ws_member_text(m->head, "url"), (uint32_t)ws_member_number(m->head, "line"),
                      (uint32_t)ws_member_number(m->head, "column"));
}

static void on_ping(const message *m)
{
    ws_agent_reply(m->agents, m->request, "", (ws_bytes){0});
}

static void on_done(const message *m)
{
    m->agent->obeyed = (uint32_t)ws_member_number(m->head, "serial");
}

static void hold_reply(const message *m, uint32_t number, uint64_t patience)
{
    ws_held_reply held = {m->request, m->agents->serial, number, ws_now() + patience};
    WS_PUSH(&m->agents->held, held);
}

static void on_mark(const message *m)
{
    uint32_t number = ++m->requests->marks;
    put(m, (ws_chunk_head){WS_CHUNK_MARK, .position = number},
        (ws_bytes){m->body.data, WS_MIN(m->body.len, (size_t)LONGEST_TEXT)});
    char *members = ws_format(",\"number\":%u", number);
    m->agents->serial++;
    WS_EACH (other, &m->agents->all) {
        if (*other != m->agent)
            ws_agent_order(m->agents, *other, "mark", members);
    }
    free(members);
    hold_reply(m, number, MARK_PATIENCE_NS);
}

/* Tells the workers that the sender's target has started that they may be about to stop. */
static void doom_workers(const message *m, const char *op, const char *members)
{
    m->agents->serial++;
    WS_EACH (each, &m->agents->all) {
        ws_agent *other = *each;
        if (other->target->has_documents ||
            !ws_target_is_under(other->target->parent, m->agent->target))
            continue;
        other->doomed_at = ws_now();
        ws_agent_order(m->agents, other, op, members);
    }
}

static void on_terminate(const message *m)
{
    char *members = ws_format(",\"token\":%" PRIu64, ws_member_number(m->head, "token"));
    doom_workers(m, "terminate", members);
    free(members);
    hold_reply(m, 0, TERMINATE_PATIENCE_NS);
}

static void on_leaving(const message *m)
{
    m->agent->doomed_at = ws_now();
    /* Most workers belong to the outermost document, and outlive any frame in it. */
    doom_workers(m, json_is_true(json_object_get(m->head, "whole")) ? "leave" : "save", "");
}

static void on_close(const message *m)
{
    m->requests->closed = m->agent->target;
}

static void on_halt(const message *m)
{
    m->requests->halted = true;
}

static const struct {
    const char *op;
    void (*take)(const message *m);
} handlers[] = {
    {"put", on_put},         {"done", on_done},   {"piece", on_piece},
    {"module", on_module},   {"rest", on_rest},   {"ping", on_ping},
    {"mark", on_mark},       {"close", on_close}, {"terminate", on_terminate},
    {"leaving", on_leaving}, {"halt", on_halt},   {"sampling", start_recording},
    {"locate", on_locate},
};

void ws_requests_take(ws_requests *requests, ws_target *target, uint64_t context, ws_str text)
{
    ws_str head_text;
    if (text.len > LONGEST_MESSAGE || !ws_str_split(&text, '.', &head_text) ||
        head_text.len > LONGEST_HEAD)
        return;
    requests->head.len = requests->body.len = 0;
    ws_put_from_base64(&requests->head, head_text);
    ws_put_from_base64(&requests->body, text);
    json_t *head = json_loads(ws_buf_text(&requests->head), 0, NULL);
    const char *op = ws_member_text(head, "op");
    message m = {requests, requests->agents, ws_agent_find(requests->agents, target, context), head,
                 ws_buf_bytes(&requests->body)};
    if (!m.agent && strcmp(op, "hello") == 0)
        ws_agent_add(m.agents, target, context);
    for (size_t i = 0; m.agent && i < WS_COUNT_OF(handlers); i++) {
        if (strcmp(op, handlers[i].op) != 0)
            continue;
        m.request = (ws_request){m.agent->thread, ws_member_number(head, "id"),
                                 json_is_true(json_object_get(head, "blocks"))};
        handlers[i].take(&m);
    }
    json_decref(head);
}

bool ws_requests_await(const ws_requests *requests, uint32_t command)
{
    return ws_scripts_await(&requests->scripts, command) ||
           ws_served_debug_awaits(&requests->modules.searches, command);
}

void ws_requests_take_response(ws_requests *requests, uint32_t command, const json_t *response)
{
    if (ws_scripts_await(&requests->scripts, command))
        ws_scripts_take(&requests->scripts, requests->agents, command, response);
    else
        ws_served_debug_take(&requests->modules.searches, requests->agents, command, response);
}

bool ws_requests_are_loading(const ws_requests *requests)
{
    return ws_scripts_are_loading(&requests->scripts) || requests->modules.searches.len;
}

void ws_requests_free(ws_requests *requests)
{
    ws_page_modules_free(&requests->modules);
    ws_scripts_free(&requests->scripts);
    ws_buf_free(&requests->head);
    ws_buf_free(&requests->body);
    ws_buf_free(&requests->expanded);
}
