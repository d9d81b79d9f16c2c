#include "run/hosts/browser/download.h"

#include <string.h>

#include "base/base64.h"
#include "symbols/path.h"

enum { PIECE = 4 << 20 };

ws_download ws_download_for(const ws_target *target, size_t limit)
{
    /* A document outlives its workers. */
    while (!target->has_documents && target->parent)
        target = target->parent;
    return (ws_download){.limit = limit,
                         .session = target->session,
                         .frame = target->has_documents ? target->id : (ws_devtools_id){""}};
}

void ws_download_start(ws_download *download, ws_devtools *pipe, const char *url)
{
    ws_buf members = {0};
    ws_json json = {.out = &members};
    ws_json_text(&json, "url", url);
    if (*download->frame.text)
        ws_json_text(&json, "frameId", download->frame.text);
    download->contents.len = 0;
    *download->stream.text = 0;
    download->command =
        ws_devtools_send(pipe, &download->session, "Network.loadNetworkResource",
                         "%s,\"options\":{\"disableCache\":false,\"includeCredentials\":true}",
                         ws_buf_text(&members));
    ws_buf_free(&members);
}

bool ws_download_take(ws_download *download, ws_devtools *pipe, const json_t *response)
{
    const json_t *result = json_object_get(response, "result");
    const json_t *data = json_object_get(result, "data");
    ws_str piece = {json_string_value(data), json_string_length(data)};
    if (!*download->stream.text)
        download->stream = ws_member_id(json_object_get(result, "resource"), "stream");
    else if (json_is_true(json_object_get(result, "base64Encoded")))
        ws_put_from_base64(&download->contents, piece);
    else
        ws_buf_put(&download->contents, piece.data, piece.len);

    const char *stream = download->stream.text;
    bool whole = json_is_true(json_object_get(result, "eof"));
    download->command = 0;
    if (result && *stream && !whole && download->contents.len < download->limit)
        download->command = ws_devtools_send(pipe, &download->session, "IO.read",
                                             "\"handle\":\"%s\",\"size\":%d", stream, PIECE);
    else if (*stream)
        ws_devtools_send(pipe, &download->session, "IO.close", "\"handle\":\"%s\"", stream);
    return whole;
}

size_t ws_origin_length(const char *url)
{
    size_t scheme = !strncmp(url, "http://", 7) ? 7 : !strncmp(url, "https://", 8) ? 8 : 0;
    size_t length = scheme + strcspn(url + scheme, "/?#@\\");
    return scheme && url[length] == '/' ? length : 0;
}

ws_str ws_without_query(const char *url)
{
    return (ws_str){url, strcspn(url, "?#")};
}

char *ws_link_within_origin(const char *base, const char *link)
{
    size_t origin = ws_origin_length(base);
    if (ws_is_url(ws_str_of(link)))
        return strncmp(link, base, origin + 1) ? NULL : ws_strdup(link);
    /* The browser resolves "." and "..". */
    ws_str start = *link == '/' ? (ws_str){base, origin} : ws_path_dir(ws_without_query(base));
    return ws_format("%.*s%s", WS_STR_ARGS(start), link);
}

char *ws_path_in_site(const char *url)
{
    return ws_format("%.*s", WS_STR_ARGS(ws_without_query(url + ws_origin_length(url) + 1)));
}
