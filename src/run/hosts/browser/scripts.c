#include "run/hosts/browser/scripts.h"

#include <string.h>

#include "base/base64.h"
#include "symbols/path.h"
#include "symbols/source_map.h"

enum { MOST_SCRIPTS = 1024, MOST_WAITING = 1 << 16, LARGEST_FILE = 128 << 20, PIECE = 4 << 20 };

typedef struct ws_script {
    const char *url;
    const ws_server *server;
    char *map_url; /* NULL while the script itself is loading */
    ws_devtools_id session, frame;
    uint32_t command; /* whose response is awaited, or 0 */
    ws_devtools_id stream;
    ws_buf text;
    ws_source_map *map;
    ws_u64_vec waiting; /* ws_pair(line, column) */
} script;

/* The length of "https://host:port"; 0 for any other kind of URL, or for one with credentials. */
static size_t origin_length(const char *url)
{
    size_t scheme = !strncmp(url, "http://", 7) ? 7 : !strncmp(url, "https://", 8) ? 8 : 0;
    size_t length = scheme + strcspn(url + scheme, "/?#@\\");
    return scheme && url[length] == '/' ? length : 0;
}

static ws_str without_query(const char *url)
{
    return (ws_str){url, strcspn(url, "?#")};
}

static void load(ws_agents *agents, script *s, const char *url)
{
    ws_buf members = {0};
    ws_json json = {.out = &members};
    ws_json_text(&json, "url", url);
    if (*s->frame.text)
        ws_json_text(&json, "frameId", s->frame.text);
    s->text.len = 0;
    *s->stream.text = 0;
    s->command =
        ws_devtools_send(&agents->pipe, &s->session, "Network.loadNetworkResource",
                         "%s,\"options\":{\"disableCache\":false,\"includeCredentials\":true}",
                         ws_buf_text(&members));
    ws_buf_free(&members);
}

static void record(ws_agents *agents, const script *s, uint32_t line, uint32_t column)
{
    ws_source_line source = ws_source_map_place(s->map, line, column);
    /* A package's map may lead out of node_modules, and its code would pass for the page's own. */
    if (!source.file || (strstr(s->url, "/node_modules/") && !strstr(source.file, "node_modules/")))
        return;
    ws_buf text = {0};
    ws_json json = {.out = &text};
    ws_json_object(&json, NULL);
    ws_json_str(&json, "file", without_query(s->url));
    ws_json_u64(&json, "line", line);
    ws_json_u64(&json, "column", column);
    ws_json_object(&json, "source");
    ws_json_str(&json, "file", without_query(source.file));
    ws_json_u64(&json, "line", source.line);
    ws_json_object_end(&json);
    ws_json_object_end(&json);
    ws_writer_text(agents->writer, WS_CHUNK_PLACE, (ws_origin){0}, ws_buf_text(&text));
    ws_buf_free(&text);
}

/* A script with no map that can be read keeps its own lines. */
static void settle(ws_agents *agents, script *s, const char *map_url)
{
    ws_error ignored;
    if (map_url) {
        /* Sources become paths from the site's root, which is often that of the project. */
        char *path = s->server ? ws_server_file(s->server, map_url) : NULL;
        if (!path)
            path =
                ws_format("%.*s", WS_STR_ARGS(without_query(map_url + origin_length(map_url) + 1)));
        ws_debug_file file = {WS_DEBUG_SOURCE_MAP, path, ws_buf_bytes(&s->text)};
        s->map = ws_source_map_read(&file, NULL, &ignored);
        free(path);
    }
    for (size_t i = 0; s->map && i < s->waiting.len; i++)
        record(agents, s, (uint32_t)(s->waiting.items[i] >> 32), (uint32_t)s->waiting.items[i]);
    s->command = 0;
    WS_FREE(&s->waiting);
    ws_buf_free(&s->text);
}

/* The URL in the script's last line, to free(); NULL if that line names no map. */
static char *map_link(ws_buf *text)
{
    static const char opening[] = "//# sourceMappingURL=";
    const char *start = ws_buf_text(text);
    ws_str code = ws_str_trim((ws_str){start, text->len});
    const char *end = code.data + code.len, *newline = memrchr(code.data, '\n', code.len);
    const char *link = strstr(newline ? newline : code.data, opening);
    if (!link)
        return NULL;
    link += strlen(opening);
    return ws_format("%.*s", (int)(end - link), link);
}

static char *resolve(const char *base, const char *link)
{
    if (ws_is_url(ws_str_of(link)))
        return ws_strdup(link);
    /* The browser resolves "." and "..". */
    ws_str start =
        *link == '/' ? (ws_str){base, origin_length(base)} : ws_path_dir(without_query(base));
    return ws_format("%.*s%s", WS_STR_ARGS(start), link);
}

static void follow_link(ws_agents *agents, script *s)
{
    char *link = map_link(&s->text);
    const char *digits = link && !strncmp(link, "data:", 5) ? strstr(link, ";base64,") : NULL;
    s->map_url = link && !digits ? resolve(s->url, link) : NULL;
    if (digits) {
        s->text.len = 0;
        ws_put_from_base64(&s->text, ws_str_of(strchr(digits, ',')));
        settle(agents, s, s->url);
    } else if (s->map_url && !strncmp(s->map_url, s->url, origin_length(s->url) + 1)) {
        load(agents, s, s->map_url);
    } else {
        settle(agents, s, NULL);
    }
    free(link);
}

void ws_scripts_locate(ws_scripts *scripts, ws_agents *agents, const ws_target *target,
                       const char *url, uint32_t line, uint32_t column)
{
    uint32_t index = ws_interner_find(&scripts->urls, ws_str_of(url));
    if (index == WS_NONE) {
        if (!origin_length(url) || scripts->items.len == MOST_SCRIPTS)
            return;
        /* A document outlives its workers. */
        while (!target->has_documents && target->parent)
            target = target->parent;
        index = ws_intern(&scripts->urls, ws_str_of(url));
        WS_PUSH(&scripts->items,
                (script){.url = scripts->urls.strings.items[index].data,
                         .server = scripts->server,
                         .session = target->session,
                         .frame = target->has_documents ? target->id : (ws_devtools_id){""}});
        load(agents, &WS_LAST(&scripts->items), url);
    }
    script *s = &scripts->items.items[index];
    if (s->map)
        record(agents, s, line, column);
    else if (s->command && s->waiting.len < MOST_WAITING)
        WS_PUSH(&s->waiting, ws_pair(line, column));
}

static script *awaiting(const ws_scripts *scripts, uint32_t command)
{
    WS_EACH (s, &scripts->items) {
        if (s->command == command)
            return s;
    }
    return NULL;
}

bool ws_scripts_await(const ws_scripts *scripts, uint32_t command)
{
    return awaiting(scripts, command) != NULL;
}

void ws_scripts_take(ws_scripts *scripts, ws_agents *agents, uint32_t command,
                     const json_t *response)
{
    script *s = awaiting(scripts, command);
    const json_t *result = json_object_get(response, "result");
    const json_t *data = json_object_get(result, "data");
    ws_str piece = {json_string_value(data), json_string_length(data)};
    if (!*s->stream.text)
        s->stream = ws_member_id(json_object_get(result, "resource"), "stream");
    else if (json_is_true(json_object_get(result, "base64Encoded")))
        ws_put_from_base64(&s->text, piece);
    else
        ws_buf_put(&s->text, piece.data, piece.len);

    bool whole = json_is_true(json_object_get(result, "eof"));
    if (result && *s->stream.text && !whole && s->text.len < LARGEST_FILE) {
        s->command = ws_devtools_send(&agents->pipe, &s->session, "IO.read",
                                      "\"handle\":\"%s\",\"size\":%d", s->stream.text, PIECE);
        return;
    }
    if (*s->stream.text)
        ws_devtools_send(&agents->pipe, &s->session, "IO.close", "\"handle\":\"%s\"",
                         s->stream.text);
    if (whole && !s->map_url)
        follow_link(agents, s);
    else
        settle(agents, s, whole ? s->map_url : NULL);
}

bool ws_scripts_are_loading(const ws_scripts *scripts)
{
    WS_EACH (s, &scripts->items) {
        if (s->command)
            return true;
    }
    return false;
}

void ws_scripts_free(ws_scripts *scripts)
{
    WS_EACH (s, &scripts->items) {
        free(s->map_url);
        ws_buf_free(&s->text);
        ws_source_map_free(s->map);
        WS_FREE(&s->waiting);
    }
    WS_FREE(&scripts->items);
    ws_interner_free(&scripts->urls);
}
