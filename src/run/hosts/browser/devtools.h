/* A connection to Chromium by the DevTools protocol, as --remote-debugging-pipe speaks it: JSON
 * messages, each ended by a NUL. */
#ifndef WS_RUN_HOSTS_BROWSER_DEVTOOLS_H
#define WS_RUN_HOSTS_BROWSER_DEVTOOLS_H

#include <jansson.h>

#include "base/buf.h"

/* Our commands are numbered from here, far above those of a client that shares the pipe. */
enum { WS_DEVTOOLS_FIRST_ID = 1 << 30 };

/* What stack traces and profiles call the script that we run in each page and worker. */
#define WS_AGENT_URL "wasmscope://agent"

/* The id of a session, a target or a browser context. */
typedef struct ws_devtools_id {
    char text[64];
} ws_devtools_id;

/* Zero it, and set the descriptors. */
typedef struct ws_devtools {
    int input, output;
    bool closed; /* by the other side */

    /* Private. */
    ws_buf received;
    size_t taken, searched;
    uint32_t sent;
} ws_devtools;

/* Reads once, so poll `input` first. */
void ws_devtools_read(ws_devtools *pipe);
/* The next whole message, which a NUL follows. It is valid until the next read. */
bool ws_devtools_next(ws_devtools *pipe, ws_str *message);
void ws_devtools_forward(ws_devtools *pipe, ws_str message);

/* Sends a command, and returns its number. `format` gives the members of its parameters. Without a
 * session, it goes to the browser itself. */
uint32_t ws_devtools_send(ws_devtools *pipe, const ws_devtools_id *session, const char *method,
                          const char *format, ...) WS_PRINTF(4, 5);
/* The same with no parameters. */
uint32_t ws_devtools_call(ws_devtools *pipe, const ws_devtools_id *session, const char *method);
void ws_devtools_close(ws_devtools *pipe);

/* These read the ends of one of the browser's messages, which is quicker than parsing it. The
 * number is 0 for an event, and the session is empty if there is none. */
uint32_t ws_devtools_number(ws_str message);
ws_str ws_devtools_session(ws_str message);

/* A member that is a string, or else "". `object` may be NULL. */
const char *ws_member_text(const json_t *object, const char *key);
/* A member that is a number from 0 up, or else 0. */
uint64_t ws_member_number(const json_t *object, const char *key);
ws_devtools_id ws_member_id(const json_t *object, const char *key);

#endif
