#include "run/hosts/browser/served_debug.h"

#include <string.h>

#include "recording/chunk.h"
#include "run/hosts/browser/download.h"
#include "symbols/path.h"
#include "symbols/symbols.h"
#include "wasm/layout.h"

enum { MOST_SEARCHES = 16, LARGEST_FILE = 1 << 30, LONGEST_LINK = 2048 };

static const ws_debug_kind kinds[] = {WS_DEBUG_DWARF, WS_DEBUG_SOURCE_MAP};

typedef struct candidate {
    ws_debug_kind kind;
    char *url;
} candidate;

typedef struct ws_debug_search {
    char *name; /* the module's */
    ws_buf module;
    WS_VEC(candidate) candidates;
    size_t tried;
    ws_download download;
    char *refusal; /* of the first file that came */
} search;

static ws_str link_of(const ws_module *module, ws_debug_kind kind)
{
    ws_str link = ws_debug_link(module, kind);
    bool usable = link.len <= LONGEST_LINK && !ws_str_starts(link, "data:");
    return usable ? link : (ws_str){0};
}

bool ws_may_have_served_debug(const ws_module *module, const char *url)
{
    return ws_origin_length(url) &&
           (link_of(module, kinds[0]).len || link_of(module, kinds[1]).len);
}

/* The link as it stands, and then its last part beside the module, as for local files. */
static void add_candidates(search *s, ws_debug_kind kind, const char *module_url, ws_str link)
{
    char *text = ws_format("%.*s", WS_STR_ARGS(link));
    char *whole = ws_link_within_origin(module_url, text);
    const char *last_part = text + ws_path_dir(ws_without_query(text)).len;
    char *beside =
        ws_format("%.*s%s", WS_STR_ARGS(ws_path_dir(ws_without_query(module_url))), last_part);
    if (whole && strcmp(whole, beside) != 0)
        WS_PUSH(&s->candidates, (candidate){kind, whole});
    else
        free(whole);
    WS_PUSH(&s->candidates, (candidate){kind, beside});
    free(text);
}

static void free_search(search *s)
{
    WS_EACH (each, &s->candidates)
        free(each->url);
    WS_FREE(&s->candidates);
    ws_buf_free(&s->module);
    ws_buf_free(&s->download.contents);
    free(s->name);
    free(s->refusal);
}

static void give_up(search *s, ws_writer *writer)
{
    const candidate *last = &WS_LAST(&s->candidates);
    char *text = ws_format(
        "%s: its %s %s %s%s; for source lines, serve that file beside the module or give it with "
        "--symbols",
        s->name, last->kind == WS_DEBUG_DWARF ? "debug file" : "source map",
        ws_path_base(last->url), s->refusal ? "was not used, because " : "could not be loaded",
        s->refusal ? s->refusal : "");
    ws_origin origin = {.module = ws_module_id(ws_buf_bytes(&s->module))};
    ws_writer_text(writer, WS_CHUNK_WARNING, origin, text);
    free(text);
    free_search(s);
}

void ws_served_debug_seek(ws_served_debug *searches, ws_agents *agents, const ws_target *target,
                          const ws_module *module, const char *url)
{
    search s = {.name = ws_strdup(ws_path_base(url)),
                .download = ws_download_for(target, LARGEST_FILE)};
    ws_buf_put(&s.module, module->bytes.data, module->bytes.len);
    for (size_t i = 0; i < WS_COUNT_OF(kinds); i++)
        if (link_of(module, kinds[i]).len)
            add_candidates(&s, kinds[i], url, link_of(module, kinds[i]));
    if (searches->len == MOST_SEARCHES) {
        give_up(&s, agents->writer);
        return;
    }
    ws_download_start(&s.download, &agents->pipe, s.candidates.items[0].url);
    WS_PUSH(searches, s);
}

/* Development servers answer with their front page for a file that they do not have. */
static bool is_page(ws_bytes file)
{
    return ws_str_starts(ws_str_trim((ws_str){(const char *)file.data, file.len}), "<");
}

static bool attach(search *s, ws_writer *writer)
{
    const candidate *from = &s->candidates.items[s->tried];
    ws_bytes bytes = ws_buf_bytes(&s->download.contents);
    ws_error err;
    ws_module *module = is_page(bytes) ? NULL : ws_module_decode(ws_buf_bytes(&s->module), &err);
    if (!module)
        return false;
    char *path = ws_path_in_site(from->url);
    ws_symbols *symbols = ws_symbols_new(module);
    bool matches = ws_symbols_add(symbols, &(ws_debug_file){from->kind, path, bytes}, &err);
    ws_buf chunk = {0};
    if (matches) {
        ws_put_attachment(&chunk, ws_module_id(module->bytes), (ws_attachment_kind)from->kind, path,
                          bytes);
        ws_writer_put_chunks(writer, ws_buf_bytes(&chunk));
    } else if (!s->refusal) {
        s->refusal = ws_strdup(ws_explain(&err).text);
    }
    ws_buf_free(&chunk);
    ws_symbols_free(symbols);
    ws_module_free(module);
    free(path);
    return matches;
}

static search *awaiting(const ws_served_debug *searches, uint32_t command)
{
    WS_EACH (s, searches) {
        if (s->download.command == command)
            return s;
    }
    return NULL;
}

bool ws_served_debug_awaits(const ws_served_debug *searches, uint32_t command)
{
    return awaiting(searches, command) != NULL;
}

void ws_served_debug_take(ws_served_debug *searches, ws_agents *agents, uint32_t command,
                          const json_t *response)
{
    search *s = awaiting(searches, command);
    if (ws_download_take(&s->download, &agents->pipe, response) && attach(s, agents->writer)) {
        free_search(s);
    } else if (s->download.command) {
        return;
    } else if (++s->tried < s->candidates.len) {
        ws_download_start(&s->download, &agents->pipe, s->candidates.items[s->tried].url);
        return;
    } else {
        give_up(s, agents->writer);
    }
    *s = searches->items[--searches->len];
}

void ws_served_debug_close(ws_served_debug *searches, ws_writer *writer)
{
    WS_EACH (s, searches)
        give_up(s, writer);
    WS_FREE(searches);
}
