/* The viewer's ES modules become one script, each in a scope of its own. That takes no parser as
 * long as they keep to two forms, each at the start of a line, and have no import cycle:
 *
 *     import { a, b } from './relative/path.js';
 *     export [async] function|class|const NAME */
#include "report/view/page.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/embedded.h"
#include "base/map.h"

typedef struct bundle {
    ws_interner paths;
    ws_buf script;
} bundle;

static ws_str embedded_text(const char *path)
{
    ws_bytes bytes = ws_embedded(path);
    assert(bytes.data);
    return (ws_str){(const char *)bytes.data, bytes.len};
}

static void drop_last_part(ws_buf *path)
{
    const uint8_t *slash = memrchr(path->data, '/', path->len);
    path->len = slash ? (size_t)(slash - path->data) : 0;
}

static uint32_t add_module(bundle *b, const char *path);

/* `line` ends an import: "... from './x.js';". */
static uint32_t add_imported(bundle *b, const char *importer, ws_str line)
{
    ws_str relative;
    ws_str_split(&line, '\'', &relative);
    ws_str_split(&line, '\'', &relative);
    ws_buf path = {0};
    ws_buf_put_text(&path, importer);
    drop_last_part(&path);
    for (ws_str part; ws_str_split(&relative, '/', &part);) {
        if (ws_str_is(part, ".."))
            drop_last_part(&path);
        else if (!ws_str_is(part, "."))
            ws_buf_printf(&path, "/%.*s", WS_STR_ARGS(part));
    }
    uint32_t module = add_module(b, ws_buf_text(&path));
    ws_buf_free(&path);
    return module;
}

static ws_str declared_name(ws_str declaration)
{
    ws_str word;
    ws_str_split(&declaration, ' ', &word);
    if (ws_str_is(word, "async"))
        ws_str_split(&declaration, ' ', &word);
    size_t len = 0;
    while (len < declaration.len &&
           (isalnum((unsigned char)declaration.data[len]) || declaration.data[len] == '_'))
        len++;
    return (ws_str){declaration.data, len};
}

static ws_str after(ws_str line, const char *prefix)
{
    return (ws_str){line.data + strlen(prefix), line.len - strlen(prefix)};
}

static uint32_t add_module(bundle *b, const char *path)
{
    size_t known = b->paths.strings.len;
    uint32_t number = ws_intern(&b->paths, ws_str_of(path));
    if (number < known)
        return number;
    ws_buf body = {0}, exports = {0};
    bool importing = false;
    for (ws_str rest = embedded_text(path), line; ws_str_split(&rest, '\n', &line);) {
        if (ws_str_starts(line, "import ")) {
            ws_buf_put_text(&body, "const ");
            line = after(line, "import ");
            importing = true;
        } else if (ws_str_starts(line, "export ")) {
            line = after(line, "export ");
            ws_buf_printf(&exports, "%.*s, ", WS_STR_ARGS(declared_name(line)));
        }
        const char *brace = importing ? memchr(line.data, '}', line.len) : NULL;
        if (brace) {
            ws_buf_printf(&body, "%.*s} = module%u;\n", (int)(brace - line.data), line.data,
                          add_imported(b, path, line));
            importing = false;
        } else {
            ws_buf_printf(&body, "%.*s\n", WS_STR_ARGS(line));
        }
    }
    ws_buf_printf(&b->script, "// %s\nconst module%u = (() => {\n%sreturn { %s};\n})();\n", path,
                  number, ws_buf_text(&body), ws_buf_text(&exports));
    ws_buf_free(&body);
    ws_buf_free(&exports);
    return number;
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
    bundle b = {0};
    add_module(&b, "viewer/main.js");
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
            ws_buf_put(out, b.script.data, b.script.len);
    }
    ws_buf_free(&b.script);
    ws_interner_free(&b.paths);
}
