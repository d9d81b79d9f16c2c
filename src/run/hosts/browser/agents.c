#include "run/hosts/browser/agents.h"

#include <inttypes.h>
#include <string.h>

#include "base/base64.h"
#include "os/clock.h"

/* Chromium lets a busy worker run for two more seconds, and a navigation may be slow. */
static const uint64_t DOOM_NS = 10000000000;

ws_target *ws_target_find(const ws_agents *agents, ws_str session)
{
    WS_EACH (target, &agents->targets) {
        if (ws_str_is(session, (*target)->session.text))
            return *target;
    }
    return NULL;
}

bool ws_target_is_under(const ws_target *target, const ws_target *ancestor)
{
    while (target && target != ancestor)
        target = target->parent;
    return target != NULL;
}

void ws_target_remove(ws_agents *agents, ws_target *target)
{
    /* A target is listed after its parent, so each goes before its parent does. */
    for (size_t i = agents->targets.len; i-- > 0;) {
        ws_target *other = agents->targets.items[i];
        if (!ws_target_is_under(other, target))
            continue;
        bool last = other == target;
        ws_agents_remove(agents, other, 0);
        ws_buf_free(&other->reply);
        free(other->label);
        free(other);
        ws_target **slot = agents->targets.items + i;
        memmove((void *)slot, (void *)(slot + 1), (--agents->targets.len - i) * sizeof *slot);
        if (last)
            return;
    }
}

ws_agent *ws_agent_find(const ws_agents *agents, const ws_target *target, uint64_t id)
{
    WS_EACH (agent, &agents->all) {
        if ((*agent)->target == target && (*agent)->id == id)
            return *agent;
    }
    return NULL;
}

ws_agent *ws_agent_add(ws_agents *agents, ws_target *target, uint64_t id)
{
    ws_agent *agent = ws_alloc(1, sizeof *agent);
    *agent = (ws_agent){target, id, ++agents->threads};
    WS_PUSH(&agents->all, agent);
    return agent;
}

/* A thread that stops as was expected has made its final save, though it could not know so. */
static void end_instances(const ws_agents *agents, const ws_agent *agent)
{
    if (!agent->doomed_at || ws_now() - agent->doomed_at > DOOM_NS)
        return;
    WS_EACH (entry, &agent->instances.entries) {
        ws_origin origin = {agents->process, agent->thread, (uint32_t)entry->key, entry->value};
        ws_writer_text(agents->writer, WS_CHUNK_INSTANCE_END, origin, "");
    }
}

void ws_agents_remove(ws_agents *agents, const ws_target *target, uint64_t id)
{
    for (size_t i = agents->all.len; i-- > 0;) {
        ws_agent *agent = agents->all.items[i];
        if (agent->target != target || (id && agent->id != id))
            continue;
        end_instances(agents, agent);
        ws_map_free(&agent->instances);
        ws_buf_free(&agent->upload);
        free(agent);
        agents->all.items[i] = WS_LAST(&agents->all);
        agents->all.len--;
    }
}

void ws_target_release(ws_agents *agents, ws_target *target)
{
    if (!target->reply.len || (!target->prompting && !*target->paused_request.text))
        return;
    ws_buf body = {0};
    if (target->prompting) {
        ws_devtools_send(&agents->pipe, &target->session, "Page.handleJavaScriptDialog",
                         "\"accept\":true,\"promptText\":\"%s\"", ws_buf_text(&target->reply));
    } else {
        ws_put_base64(&body, ws_buf_bytes(&target->reply));
        ws_devtools_send(&agents->pipe, &target->session, "Fetch.fulfillRequest",
                         "\"requestId\":\"%s\",\"responseCode\":200,\"responseHeaders\":[{\"name\":"
                         "\"Access-Control-Allow-Origin\",\"value\":\"*\"}],\"body\":\"%s\"",
                         target->paused_request.text, ws_buf_text(&body));
    }
    ws_buf_free(&body);
    ws_buf_free(&target->reply);
    target->prompting = false;
    target->paused_request = (ws_devtools_id){0};
}

/* A binding is assigned only if it is not there yet. The worker may be interrupted for one removal
 * while it is still adding the binding, which then stays, so the setter is tried twice. */
static void interrupt_with(ws_agents *agents, const ws_target *target, const char *message)
{
    static const char add[] = "Runtime.addBinding", remove[] = "Runtime.removeBinding";
    ws_devtools_send(&agents->pipe, &target->session, add, "\"name\":\"" WS_AGENT_MAIL "%s\"",
                     message);
    for (int i = 0; i < 4; i++)
        ws_devtools_send(&agents->pipe, &target->session, i % 2 ? add : remove,
                         "\"name\":\"" WS_AGENT_RECEIVE "\"");
    ws_devtools_send(&agents->pipe, &target->session, remove, "\"name\":\"" WS_AGENT_MAIL "%s\"",
                     message);
}

typedef enum urgency { WHEN_IDLE, AT_ONCE, AWAITED } urgency;

/* Frees `head`. */
static void deliver(ws_agents *agents, const ws_agent *agent, char *head, ws_bytes body,
                    urgency when)
{
    ws_target *target = agent->target;
    ws_buf text = {0};
    ws_put_base64(&text, (ws_bytes){(const uint8_t *)head, strlen(head)});
    ws_buf_put_u8(&text, '.');
    ws_put_base64(&text, body);
    free(head);
    if (target->has_documents && when == AWAITED) {
        ws_buf_free(&target->reply);
        target->reply = text;
        ws_target_release(agents, target);
        return;
    }
    if (target->has_documents || when == WHEN_IDLE) {
        ws_devtools_send(&agents->pipe, &target->session, "Runtime.evaluate",
                         "\"contextId\":%" PRIu64 ",\"silent\":true,\"expression\":"
                         "\"void(" WS_AGENT_RECEIVE "='%s')\"",
                         agent->id, ws_buf_text(&text));
    } else {
        interrupt_with(agents, target, ws_buf_text(&text));
    }
    ws_buf_free(&text);
}

void ws_agent_reply(ws_agents *agents, ws_request request, const char *members, ws_bytes body)
{
    WS_EACH (agent, &agents->all) {
        if (request.id && (*agent)->thread == request.thread)
            deliver(agents, *agent, ws_format("{\"id\":%" PRIu64 "%s}", request.id, members), body,
                    request.blocks ? AWAITED : WHEN_IDLE);
    }
}

void ws_agent_order(ws_agents *agents, ws_agent *agent, const char *op, const char *members)
{
    if (!agent->records || agent->ended)
        return;
    agent->asked = agents->serial;
    char *head = ws_format("{\"op\":\"%s\",\"serial\":%u%s}", op, agents->serial, members);
    deliver(agents, agent, head, (ws_bytes){0}, AT_ONCE);
}

bool ws_agents_obeyed(const ws_agents *agents, uint32_t serial, uint32_t except)
{
    WS_EACH (each, &agents->all) {
        const ws_agent *agent = *each;
        if (agent->thread != except && agent->asked >= serial && agent->obeyed < serial)
            return false;
    }
    return true;
}

void ws_agents_settle(ws_agents *agents)
{
    for (size_t i = agents->held.len; i-- > 0;) {
        ws_held_reply held = agents->held.items[i];
        if (ws_now() < held.deadline && !ws_agents_obeyed(agents, held.serial, held.request.thread))
            continue;
        char *members = ws_format(",\"number\":%u", held.number);
        ws_agent_reply(agents, held.request, members, (ws_bytes){0});
        free(members);
        agents->held.items[i] = WS_LAST(&agents->held);
        agents->held.len--;
    }
}

void ws_agents_free(ws_agents *agents)
{
    while (agents->targets.len)
        ws_target_remove(agents, WS_LAST(&agents->targets));
    WS_FREE(&agents->targets);
    WS_FREE(&agents->all);
    WS_FREE(&agents->held);
    ws_devtools_close(&agents->pipe);
}
