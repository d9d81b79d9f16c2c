/* Serves the folder of an HTML file on loopback, with the headers that threads need.
 *
 * It answers only to a random host name under .localhost, which the browser alone is told. So
 * neither another user of the machine nor another site can read the folder. */
#ifndef WS_RUN_HOSTS_BROWSER_SERVER_H
#define WS_RUN_HOSTS_BROWSER_SERVER_H

#include <pthread.h>

#include "base/error.h"

typedef struct ws_server {
    char *folder; /* absolute */
    char *url;    /* of the page */

    /* Private. */
    char *origin;
    int socket;
    pthread_t thread;
} ws_server;

/* `page` is a path, which a query may follow. A process has one server, which lasts until it ends.
 */
const ws_server *ws_server_start(const char *page, ws_error *err);

/* The path, to free(), of the file that the server gives for a URL; NULL if it gives none. */
char *ws_server_file(const ws_server *server, const char *url);

#endif
