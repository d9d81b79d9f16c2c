/* Fills in viewer/page.html. The build bundles the script: see cmake/embed.cmake. */
#include "report/view/page.h"

#include <assert.h>
#include <inttypes.h>

#include "base/embedded.h"
#include "base/map.h"

static ws_str embedded_text(const char *path)
{
    ws_bytes bytes = ws_embedded(path);
    assert(bytes.data);
    return (ws_str){(const char *)bytes.data, bytes.len};
}

static void put_styles(ws_buf *out)
{
    for (const ws_embedded_file *file = ws_embedded_files; file->path; file++) {
        ws_str path = ws_str_of(file->path);
        if (ws_str_starts(path, "viewer/") && ws_str_ends(path, ".css"))
            ws_buf_put(out, file->begin, (size_t)(file->end - file->begin));
    }
}

void ws_page_assemble(ws_bytes data, ws_buf *out)
{
    ws_str script = embedded_text("viewer/bundle.js");
    /* It follows from the data, so the data cannot spell it, and equal input gives an equal page.
     */
    uint64_t nonce[] = {ws_hash(data.data, data.len, 1), ws_hash(data.data, data.len, 2)};
    ws_str rest = embedded_text("viewer/page.html");
    for (ws_str text, field; ws_str_split(&rest, '@', &text);) {
        ws_buf_put(out, text.data, text.len);
        if (!ws_str_split(&rest, '@', &field))
            break;
        if (ws_str_is(field, "NONCE"))
            ws_buf_printf(out, "%016" PRIx64 "%016" PRIx64, nonce[0], nonce[1]);
        else if (ws_str_is(field, "STYLE"))
            put_styles(out);
        else if (ws_str_is(field, "DATA"))
            ws_buf_put(out, data.data, data.len);
        else if (ws_str_is(field, "SCRIPT"))
            ws_buf_put(out, script.data, script.len);
    }
}
