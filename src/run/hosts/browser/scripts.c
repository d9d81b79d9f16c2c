#include "run/hosts/browser/scripts.h"

#include <string.h>

#include "base/base64.h"
#include "run/hosts/browser/download.h"
#include "symbols/source_map.h"

enum { MOST_SCRIPTS = 1024, MOST_WAITING = 1 << 16, LARGEST_FILE = 128 << 20 };

typedef struct ws_script {
    const char *url;
    const ws_server *server;
    char *map_url; /* NULL while the script itself is loading */
    ws_download download;
    ws_source_map *map;
    ws_u64_vec waiting; /* ws_pair(line, column) */
} script;

static void record(ws_agents *agents, const script *s, uint32_t line, uint32_t column)
{
    ws_source_line source = ws_source_map_place(s->map, line, column);
    /* A package's map may lead out of node_modules, and its code would pass for the page's own. */
    if (!source.file || (strstr(s->url, "/node_modules/") && !strstr(source.file, "node_modules/")))
        return;
    ws_buf text = {0};
    ws_json json = {.out = &text};
    ws_json_object(&json, NULL);
    ws_json_str(&json, "file", ws_without_query(s->url));
    ws_json_u64(&json, "line", line);
    ws_json_u64(&json, "column", column);
    ws_json_object(&json, "source");
    ws_json_str(&json, "file", ws_without_query(source.file));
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
        char *path = s->server ? ws_server_file(s->server, map_url) : NULL;
        if (!path)
            path = ws_path_in_site(map_url);
        ws_debug_file file = {WS_DEBUG_SOURCE_MAP, path, ws_buf_bytes(&s->download.contents)};
        s->map = ws_source_map_read(&file, NULL, &ignored);
        free(path);
    }
    for (size_t i = 0; s->map && i < s->waiting.len; i++)
        record(agents, s, (uint32_t)(s->waiting.items[i] >> 32), (uint32_t)s->waiting.items[i]);
    WS_FREE(&s->waiting);
    ws_buf_free(&s->download.contents);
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

static void follow_link(ws_agents *agents, script *s)
{
    char *link = map_link(&s->download.contents);
    const char *digits = link && !strncmp(link, "data:", 5) ? strstr(link, ";base64,") : NULL;
    s->map_url = link && !digits ? ws_link_within_origin(s->url, link) : NULL;
    if (digits) {
        s->download.contents.len = 0;
        ws_put_from_base64(&s->download.contents, ws_str_of(strchr(digits, ',')));
        settle(agents, s, s->url);
    } else if (s->map_url) {
        ws_download_start(&s->download, &agents->pipe, s->map_url);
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
        if (!ws_origin_length(url) || scripts->items.len == MOST_SCRIPTS)
            return;
        index = ws_intern(&scripts->urls, ws_str_of(url));
        WS_PUSH(&scripts->items, (script){.url = scripts->urls.strings.items[index].data,
                                          .server = scripts->server,
                                          .download = ws_download_for(target, LARGEST_FILE)});
        ws_download_start(&WS_LAST(&scripts->items).download, &agents->pipe, url);
    }
    script *s = &scripts->items.items[index];
    if (s->map)
        record(agents, s, line, column);
    else if (s->download.command && s->waiting.len < MOST_WAITING)
        WS_PUSH(&s->waiting, ws_pair(line, column));
}

static script *awaiting(const ws_scripts *scripts, uint32_t command)
{
    WS_EACH (s, &scripts->items) {
        if (s->download.command == command)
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
    bool whole = ws_download_take(&s->download, &agents->pipe, response);
    if (s->download.command)
        return;
    if (whole && !s->map_url)
        follow_link(agents, s);
    else
        settle(agents, s, whole ? s->map_url : NULL);
}

bool ws_scripts_are_loading(const ws_scripts *scripts)
{
    WS_EACH (s, &scripts->items) {
        if (s->download.command)
            return true;
    }
    return false;
}

void ws_scripts_free(ws_scripts *scripts)
{
    WS_EACH (s, &scripts->items) {
        free(s->map_url);
        ws_buf_free(&s->download.contents);
        ws_source_map_free(s->map);
        WS_FREE(&s->waiting);
    }
    WS_FREE(&scripts->items);
    ws_interner_free(&scripts->urls);
}
