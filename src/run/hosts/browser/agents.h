/* The pages and workers that are watched, and how we reach the agent (js/browser) in each.
 *
 * A message, in either direction, is the base64 of a JSON head, a dot, and the base64 of a body.
 * The agent sends through a binding. A request has an `id`, which its reply repeats. An order of
 * ours has an `op` and a `serial`, and the agent answers it with the op "done".
 *
 * An idle thread is reached by evaluating a script. A busy or blocked one is harder, since enabling
 * the debugger would make all wasm run unoptimised:
 * - A worker is interrupted for any command that evaluates nothing. Runtime.addBinding is one, and
 *   it assigns to a global. So one binding's name holds the message, and a second binding, which
 * has the name of the agent's setter, makes the agent look for it.
 * - A document cannot be interrupted. To wait for a reply it makes a synchronous request, which we
 *   intercept, or where that fails it calls `prompt`, which we answer. */
#ifndef WS_RUN_HOSTS_BROWSER_AGENTS_H
#define WS_RUN_HOSTS_BROWSER_AGENTS_H

#include "base/map.h"
#include "recording/writer.h"
#include "run/hosts/browser/devtools.h"

/* As in js/browser/link.cjs. */
#define WS_AGENT_SEND "__wasmscopeSend"
#define WS_AGENT_RECEIVE "__wasmscopeReceive"
#define WS_AGENT_MAIL "__wasmscopeMail:"
#define WS_AGENT_WAIT_MARKER "application/x-wasmscope"

/* A page, a frame with a process of its own, a worker or a worklet. */
typedef struct ws_target {
    ws_devtools_id session, id, browser_context;
    struct ws_target *parent;
    bool has_documents;
    char *label;      /* for reports */
    uint64_t isolate; /* a hash of the id of its JavaScript engine, or 0 */
    uint32_t isolate_request;

    /* A blocked document's reply, and the means by which it waits, may arrive in either order. */
    ws_buf reply;
    ws_devtools_id paused_request;
    bool prompting;
} ws_target;

/* One global object, whose agent has spoken. A recording calls it a thread. */
typedef struct ws_agent {
    ws_target *target;
    uint64_t id; /* the browser's, within the target */
    uint32_t thread;
    bool records;           /* it has had an instance or is sampled, so it is given orders */
    bool ended;             /* it has been told to make its final save */
    uint32_t asked, obeyed; /* the serials of the latest orders */
    uint64_t doomed_at;     /* when it was last told to save because it may be about to stop */
    ws_map instances;       /* those without an end, each with its module */
    ws_buf upload;          /* the first pieces of a module */
} ws_agent;

/* A request, as much of it as its reply needs. */
typedef struct ws_request {
    uint32_t thread;
    uint64_t id;
    bool blocks;
} ws_request;

/* A reply that waits until an order has been carried out. */
typedef struct ws_held_reply {
    ws_request request;
    uint32_t serial, number;
    uint64_t deadline;
} ws_held_reply;

typedef struct ws_agents {
    ws_devtools pipe;
    ws_writer *writer;
    uint32_t process; /* in the recording */
    WS_VEC(ws_target *) targets;
    WS_VEC(ws_agent *) all;
    WS_VEC(ws_held_reply) held;
    uint32_t threads, serial;
} ws_agents;

ws_target *ws_target_find(const ws_agents *agents, ws_str session);
/* Whether `target` is `ancestor`, or was started by it. */
bool ws_target_is_under(const ws_target *target, const ws_target *ancestor);
/* Also removes the targets under it, and the agents of all. */
void ws_target_remove(ws_agents *agents, ws_target *target);
/* Gives a blocked document its reply, if both are there. */
void ws_target_release(ws_agents *agents, ws_target *target);

ws_agent *ws_agent_find(const ws_agents *agents, const ws_target *target, uint64_t id);
ws_agent *ws_agent_add(ws_agents *agents, ws_target *target, uint64_t id);
/* Removes the target's agent with that id, or all of them for an id of 0. */
void ws_agents_remove(ws_agents *agents, const ws_target *target, uint64_t id);

/* `members` are those of the head beside the id, each after a comma. */
void ws_agent_reply(ws_agents *agents, ws_request request, const char *members, ws_bytes body);
/* Sends an order with the current `serial`, unless the agent has nothing to save. */
void ws_agent_order(ws_agents *agents, ws_agent *agent, const char *op, const char *members);
/* Whether each thread but `except` has carried out the orders up to that one. */
bool ws_agents_obeyed(const ws_agents *agents, uint32_t serial, uint32_t except);
/* Sends the held replies whose time has come. */
void ws_agents_settle(ws_agents *agents);

void ws_agents_free(ws_agents *agents);

#endif
