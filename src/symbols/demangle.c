/* libiberty does the work. A few hundred bytes of back-references can stand for more text than any
 * machine holds, so this file bounds what it is given and what it may write. */
#include "symbols/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/vec.h"

enum {
    MAX_CXX_NAME = 1024, /* c++filt's own limit */
    MAX_RUST_NAME = 8192,
    MAX_OUTPUT = 32768,
    MAX_COMPONENTS = 32768,
    HASH_DIGITS = 16,
};

typedef struct sink {
    ws_buf *out;
    size_t limit;
    jmp_buf full;
} sink;

typedef int demangler(const char *name, int options, demangle_callbackref write, void *context);

static void write_piece(const char *text, size_t len, void *context)
{
    sink *to = context;
    if (to->out->len + len > to->limit)
        longjmp(to->full, 1);
    ws_buf_put(to->out, text, len);
}

/* Appends nothing on failure. */
static bool run(demangler *demangle, const char *name, int options, ws_buf *out)
{
    sink to = {.out = out, .limit = out->len + MAX_OUTPUT};
    if (!setjmp(to.full) && demangle(name, options, write_piece, &to))
        return true;
    to.out->len = to.limit - MAX_OUTPUT;
    return false;
}

static size_t children_of(struct demangle_component *part, struct demangle_component *children[2])
{
    switch (part->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
        return 0;
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        children[0] = part->u.s_unary_num.sub;
        return 1;
    default:
        children[0] = part->u.s_binary.left;
        children[1] = part->u.s_binary.right;
        return 2;
    }
}

/* The printer searches the whole tree under a pack expansion before it writes anything, so the
 * limit on output does not stop it. */
static bool cxx_tree_is_small(const char *name, int options)
{
    void *block = NULL;
    WS_VEC(struct demangle_component *) todo = {0};
    WS_PUSH(&todo, cplus_demangle_v3_components(name, options, &block));
    /* All components lie in that block; the members of other kinds of leaf do not. */
    const size_t block_size = 2 * strlen(name) * sizeof(struct demangle_component);
    size_t count = 0;
    while (todo.len && count < MAX_COMPONENTS) {
        struct demangle_component *part = WS_POP(&todo), *children[2];
        if (!part || (uintptr_t)part - (uintptr_t)block >= block_size)
            continue;
        count++;
        for (size_t i = children_of(part, children); i--;)
            WS_PUSH(&todo, children[i]);
    }
    WS_FREE(&todo);
    free(block);
    return count < MAX_COMPONENTS;
}

static bool demangle_cxx(const char *name, ws_buf *out)
{
    const int options = DMGL_PARAMS | DMGL_ANSI | DMGL_VERBOSE;
    return strlen(name) <= MAX_CXX_NAME && cxx_tree_is_small(name, options) &&
           run(cplus_demangle_v3_callback, name, options, out);
}

/* Whether it may hold a `for<...>` of thousands of lifetimes. libiberty counts through them even
 * where it prints nothing. */
static bool has_huge_binder(const char *name)
{
    for (const char *at = name + 1; (at = strchr(at, 'G')); at++) {
        if (at[-1] != 'F' && at[-1] != 'D')
            continue;
        size_t digits = 0;
        while (isalnum((uint8_t)at[1 + digits]))
            digits++;
        if (digits > 2 && at[1 + digits] == '_')
            return true;
    }
    return false;
}

static bool demangle_rust(const char *name, ws_buf *out)
{
    return !(name[1] == 'R' && has_huge_binder(name)) && run(rust_demangle_callback, name, 0, out);
}

/* The length of what precedes "::h" and a hash at the end (or before a clone's suffix), or 0. */
static size_t before_rust_hash(const char *name)
{
    for (const char *at = name; (at = strstr(at, "::h")); at++) {
        if (strspn(at + 3, "0123456789abcdef") != HASH_DIGITS)
            continue;
        const char *rest = at + 3 + HASH_DIGITS;
        if (!*rest || *rest == '.' || !strncmp(rest, " (.", 3))
            return (size_t)(at - name);
    }
    return 0;
}

/* wasm-ld reads a legacy Rust name as C++, which leaves its hash and its escapes ("$LT$"), and
 * wasm-bindgen leaves the hash. Mangling the first kind again lets libiberty finish the job. */
static bool finish_rust(const char *name, ws_buf *out)
{
    size_t len = before_rust_hash(name);
    if (!len)
        return false;
    ws_buf mangled = {0};
    ws_buf_put_text(&mangled, "_ZN");
    for (const char *at = name, *end; at < name + len; at = end + 2) {
        end = strstr(at, "::");
        ws_buf_printf(&mangled, "%d%.*s", (int)(end - at), (int)(end - at), at);
    }
    ws_buf_put_text(&mangled, "17h0123456789abcdefE");
    if (!demangle_rust(ws_buf_text(&mangled), out))
        ws_buf_put(out, name, len);
    ws_buf_free(&mangled);
    return true;
}

bool ws_demangle(ws_buf *out, ws_str name)
{
    if (name.len > 2 && name.len <= MAX_RUST_NAME && !memchr(name.data, 0, name.len)) {
        char text[MAX_RUST_NAME + 1];
        memcpy(text, name.data, name.len);
        text[name.len] = 0;
        bool itanium = ws_str_starts(name, "_Z");
        /* Rust goes first, because its legacy names are also valid C++. */
        if (itanium || ws_str_starts(name, "_R")
                ? demangle_rust(text, out) || (itanium && demangle_cxx(text, out))
                : finish_rust(text, out))
            return true;
    }
    ws_buf_put(out, name.data, name.len);
    return false;
}

/* Whether the bracket at `at` belongs to the name of operator(). */
static bool is_call_operator(ws_str name, size_t at)
{
    ws_str before = {name.data, at};
    return name.data[at + 1] == ')' &&
           (ws_str_is(before, "operator") || ws_str_ends(before, "::operator"));
}

/* Where the parameter list starts: the last bracket that only qualifiers follow. */
static size_t params_start(ws_str name)
{
    size_t at = name.len;
    const char *clone = memmem(name.data, name.len, " [clone ", 8);
    if (clone || (clone = memmem(name.data, name.len, " (.", 3)))
        at = (size_t)(clone - name.data);
    while (at && (islower((uint8_t)name.data[at - 1]) || strchr(" &", name.data[at - 1])))
        at--;
    if (!at || name.data[at - 1] != ')')
        return name.len;
    for (size_t depth = 0; at--;) {
        depth += name.data[at] == ')';
        if (name.data[at] == '(' && --depth == 0)
            return at && !is_call_operator(name, at) ? at : name.len;
    }
    return name.len;
}

ws_str ws_name_without_params(ws_str name)
{
    size_t end = name.len ? params_start(name) : 0;
    if (end == name.len)
        return name;
    /* Only a template has a return type, and it ends at the last space outside all brackets. */
    size_t start = 0, depth = 0;
    for (size_t i = 0; name.data[end - 1] == '>' && i < end; i++) {
        char c = name.data[i];
        if (!depth && ws_str_starts((ws_str){name.data + i, end - i}, "operator"))
            break;
        if (c == '<' || c == '(')
            depth++;
        else if ((c == '>' || c == ')') && depth)
            depth--;
        else if (c == ' ' && !depth)
            start = i + 1;
    }
    return (ws_str){name.data + start, end - start};
}
