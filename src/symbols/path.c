#include "symbols/path.h"

#include <ctype.h>
#include <string.h>

/* The length of "scheme://", or 0. */
static size_t scheme_length(ws_str text)
{
    size_t at = 0;
    while (at < text.len && (isalnum((uint8_t)text.data[at]) || text.data[at] == '-'))
        at++;
    return at > 1 && ws_str_starts((ws_str){text.data + at, text.len - at}, "://") ? at + 3 : 0;
}

/* The length of the start that makes a path absolute, on Windows too; 0 for a relative one. */
static size_t root_length(ws_str path)
{
    if (path.len >= 3 && isalpha((uint8_t)path.data[0]) && path.data[1] == ':' &&
        (path.data[2] == '/' || path.data[2] == '\\'))
        return 3;
    return ws_str_starts(path, "/") ? 1 : scheme_length(path);
}

bool ws_is_url(ws_str text)
{
    return scheme_length(text) != 0;
}

bool ws_is_web_url(ws_str text)
{
    return ws_str_starts(text, "http://") || ws_str_starts(text, "https://");
}

ws_str ws_path_dir(ws_str path)
{
    while (path.len && path.data[path.len - 1] != '/')
        path.len--;
    return path;
}

/* False if there is no name to remove. */
static bool go_up(ws_buf *path, size_t root)
{
    if (path->len == root)
        return false;
    ws_str rest = {(const char *)path->data + root, path->len - root};
    ws_str dir = ws_path_dir(rest);
    if (ws_str_is((ws_str){rest.data + dir.len, rest.len - dir.len}, ".."))
        return false;
    path->len = root + (dir.len ? dir.len - 1 : 0);
    return true;
}

void ws_path_follow(ws_buf *path, ws_str part)
{
    size_t root = root_length(part);
    if (root) {
        path->len = 0;
        ws_buf_put(path, part.data, root);
        part = (ws_str){part.data + root, part.len - root};
    } else {
        root = root_length((ws_str){(const char *)path->data, path->len});
    }
    for (ws_str name; ws_str_split(&part, '/', &name);) {
        if (!name.len || ws_str_is(name, ".") || (ws_str_is(name, "..") && go_up(path, root)))
            continue;
        if (path->len > root)
            ws_buf_put_u8(path, '/');
        ws_buf_put(path, name.data, name.len);
    }
}

/* The value of two hexadecimal digits, or 0. */
static uint8_t hex_byte(const char *digits)
{
    uint64_t value;
    return ws_str_to_u64((ws_str){(char[]){'0', 'x', digits[0], digits[1]}, 4}, &value)
               ? (uint8_t)value
               : 0;
}

void ws_put_unescaped(ws_buf *out, ws_str text, char escape)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i] == escape && i + 2 < text.len ? hex_byte(text.data + i + 1) : 0;
        ws_buf_put_u8(out, byte ? byte : (uint8_t)text.data[i]);
        i += byte ? 2 : 0;
    }
}

void ws_put_local_path(ws_buf *out, ws_str path_or_url)
{
    const size_t scheme = strlen("file://");
    if (ws_str_starts(path_or_url, "file:///"))
        ws_put_unescaped(out, (ws_str){path_or_url.data + scheme, path_or_url.len - scheme}, '%');
    else
        ws_buf_put(out, path_or_url.data, path_or_url.len);
}

bool ws_is_library_path(const char *file)
{
    // clang-format off
    static const char *const marks[] = {
        /* libc: wasi-libc, the WASI SDK and Emscripten */
        "libc-top-half/", "libc-bottom-half/", "wasi-libc", "dlmalloc/src/", "wasisdk://",
        "/system/lib/", "system/lib/libc", "sysroot/include/", "/include/wasm32-",
        /* C++, and the compiler's own */
        "/c++/v1/", "/include/c++/", "/libcxx", "/compiler-rt/", "/lib/clang/",
        /* Rust */
        "/rustc/", "/rustlib/", "/rustc-1.", "/rust/deps/", "library/core/", "library/alloc/",
        "library/std/", "compiler_builtins",
        /* AssemblyScript */
        "~lib/",
    };
    // clang-format on
    for (size_t i = 0; i < WS_COUNT_OF(marks); i++)
        if (strstr(file, marks[i]))
            return true;
    return false;
}
