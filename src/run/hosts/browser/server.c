#include "run/hosts/browser/server.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "os/signals.h"
#include "symbols/path.h"

#define SCHEME "http://"

enum { LONGEST_REQUEST = 16 << 10, IDLE_SECONDS = 30 };

static ws_server the_server;

static const char *content_type(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html"},        {".htm", "text/html"},         {".js", "text/javascript"},
        {".mjs", "text/javascript"},   {".cjs", "text/javascript"},   {".css", "text/css"},
        {".wasm", "application/wasm"}, {".json", "application/json"}, {".svg", "image/svg+xml"},
        {".txt", "text/plain"},
    };
    for (size_t i = 0; i < WS_COUNT_OF(types); i++) {
        if (ws_str_ends(ws_str_of(path), types[i][0]))
            return types[i][1];
    }
    return "application/octet-stream"; /* a browser tells images and media by their contents */
}

char *ws_server_file(const ws_server *server, const char *url)
{
    size_t length = strlen(server->origin);
    if (strncmp(url, server->origin, length) != 0 || url[length] != '/')
        return NULL;
    ws_buf path = {0};
    ws_buf_put_text(&path, server->folder);
    ws_put_unescaped(&path, (ws_str){url + length, strcspn(url + length, "?#")}, '%');
    if (path.data[path.len - 1] == '/')
        ws_buf_put_text(&path, "index.html");
    struct stat status;
    bool found = ws_is_published(server->folder, ws_buf_text(&path)) &&
                 stat(ws_buf_text(&path), &status) == 0 && S_ISREG(status.st_mode);
    char *file = found ? ws_strdup(ws_buf_text(&path)) : NULL;
    ws_buf_free(&path);
    return file;
}

/* The file that a request asks for, or NULL. */
static char *requested_file(const char *request)
{
    static const char host_header[] = "\r\nHost: ";
    const char *target = strchr(request, ' '), *host = strstr(request, host_header);
    if (!target || !host)
        return NULL;
    host += strlen(host_header);
    char *url = ws_format(SCHEME "%.*s%.*s", (int)strcspn(host, "\r"), host,
                          (int)strcspn(target + 1, " "), target + 1);
    char *path = ws_server_file(&the_server, url);
    free(url);
    return path;
}

static void respond(int client, const char *request)
{
    char *path = requested_file(request);
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct stat status = {0};
    bool found = file >= 0 && fstat(file, &status) == 0;
    dprintf(client,
            "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %jd\r\nConnection: close\r\n"
            "Cache-Control: no-store\r\nCross-Origin-Opener-Policy: same-origin\r\n"
            "Cross-Origin-Embedder-Policy: credentialless\r\n\r\n",
            found ? "200 OK" : "404 Not Found", content_type(found ? path : ".txt"),
            (intmax_t)status.st_size);
    if (found && !ws_str_starts(ws_str_of(request), "HEAD ")) {
        while (sendfile(client, file, NULL, INT32_MAX) > 0)
            continue;
    }
    if (file >= 0)
        close(file);
    free(path);
}

/* Frees `argument`, which holds the connection's descriptor. */
static void *serve_client(void *argument)
{
    int client = *(int *)argument;
    free(argument);
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){IDLE_SECONDS},
               sizeof(struct timeval));
    char request[LONGEST_REQUEST + 1] = "";
    ssize_t got = 1;
    for (size_t size = 0; got > 0 && !strstr(request, "\r\n\r\n"); size += (size_t)got)
        got = read(client, request + size, LONGEST_REQUEST - size);
    if (got > 0)
        respond(client, request);
    close(client);
    return NULL;
}

static void *accept_clients(void *unused)
{
    for (;;) {
        int *client = ws_alloc(1, sizeof *client);
        pthread_t thread;
        *client = accept4(the_server.socket, NULL, NULL, SOCK_CLOEXEC);
        if (*client >= 0 && ws_start_helper_thread(&thread, serve_client, client)) {
            pthread_detach(thread);
            continue;
        }
        /* Out of threads or descriptors, until some clients have been served. */
        if (*client >= 0)
            close(*client);
        free(client);
        sleep(1);
    }
    return unused;
}

static bool listen_on_loopback(ws_server *server, ws_error *err)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    uint64_t secret;
    server->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server->socket < 0 || bind(server->socket, (struct sockaddr *)&address, size) != 0 ||
        listen(server->socket, SOMAXCONN) != 0 ||
        getsockname(server->socket, (struct sockaddr *)&address, &size) != 0 ||
        getentropy(&secret, sizeof secret) != 0)
        return ws_fail_errno(err, "cannot serve the page on loopback");
    server->origin =
        ws_format(SCHEME "w%016" PRIx64 ".localhost:%u", secret, ntohs(address.sin_port));
    return ws_start_helper_thread(&server->thread, accept_clients, NULL) ||
           ws_fail_as(err, WS_ERROR_SYSTEM, "cannot start a thread to serve the page");
}

const ws_server *ws_server_start(const char *page, ws_error *err)
{
    size_t length = access(page, F_OK) == 0 ? strlen(page) : strcspn(page, "?#");
    char *given = ws_format("%.*s", (int)length, page), *path = realpath(given, NULL);
    bool ok = path || ws_fail_errno(err, "%s", given);
    if (path) {
        const char *name = ws_path_base(path);
        the_server.folder = ws_format("%.*s", (int)WS_MAX(name - path - 1, 1), path);
        ok = listen_on_loopback(&the_server, err);
        ws_buf url = {0};
        ws_buf_printf(&url, "%s/", ok ? the_server.origin : "");
        for (; *name; name++)
            ws_buf_printf(&url, isalnum((uint8_t)*name) || strchr("-._", *name) ? "%c" : "%%%02X",
                          (uint8_t)*name);
        the_server.url = ws_format("%s%s", ws_buf_text(&url), page + length);
        ws_buf_free(&url);
    }
    free(given);
    free(path);
    return ok ? &the_server : NULL;
}
