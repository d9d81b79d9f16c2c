/* Optimised code cannot tell `a[i]` beyond the end of `a` from `b[i - 8]` in the array after it.
 * The line of source can, where that is at hand. This reads such evidence from it. */
#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "deep/checker.h"

typedef struct source {
    ws_file file;
    WS_VEC(ws_str) lines;
} source;

static void read_source(ws_checker *c, const char *path, source *out)
{
    ws_str rest = ws_symbols_source_text(c->symbols, path);
    struct stat info;
    ws_error ignored;
    if (!rest.data && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
        ws_file_open(&out->file, path, &ignored))
        rest = (ws_str){(const char *)out->file.bytes.data, out->file.bytes.len};
    for (ws_str line; rest.len && ws_str_split(&rest, '\n', &line);)
        WS_PUSH(&out->lines, line);
}

/* Empty if it is not at hand. */
static ws_str text_of(ws_checker *c, ws_source_line at)
{
    if (!at.file || !at.line)
        return (ws_str){0};
    bool added;
    uint64_t *slot = ws_map_at(&c->sources, (uintptr_t)at.file, &added);
    if (added) {
        *slot = (uintptr_t)ws_alloc(1, sizeof(source));
        read_source(c, at.file, (source *)(uintptr_t)*slot);
    }
    const source *known = (const source *)(uintptr_t)*slot;
    return at.line <= known->lines.len ? known->lines.items[at.line - 1] : (ws_str){0};
}

bool ws_source_is_at_hand(ws_checker *c, ws_source_line at)
{
    return !at.line || text_of(c, at).data != NULL;
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool is_field(ws_str line, size_t at)
{
    ws_str before = {line.data, at};
    return ws_str_ends(before, ".") || ws_str_ends(before, "->");
}

/* A field of that name does not count, nor does what follows the start of a comment. SIZE_MAX if
 * there is none. */
static size_t find_identifier(ws_str line, const char *name, bool takes_address)
{
    for (size_t at = 0, end; at < line.len; at = WS_MAX(end, at + 1)) {
        if (line.data[at] == '/' && at + 1 < line.len && strchr("/*", line.data[at + 1]))
            break;
        for (end = at; end < line.len && is_in_word(line.data[end]);)
            end++;
        if (!is_field(line, at) && (!takes_address || (at && line.data[at - 1] == '&')) &&
            ws_str_is((ws_str){line.data + at, end - at}, name))
            return at;
    }
    return SIZE_MAX;
}

/* A statement has nothing to do with a declaration that follows it on the same line. */
static ws_str text_for(ws_checker *c, ws_source_line at, const ws_stored *variable)
{
    ws_str line = text_of(c, at);
    if (at.line != variable->declared.line || !at.column || at.column > line.len)
        return line;
    size_t end = at.column - 1;
    while (end < line.len && line.data[end] != ';')
        end++;
    return (ws_str){line.data, end};
}

/* The position of the last letter of the literal or comment that starts at `at`, or else `at`. */
static size_t skip_quoted(ws_str line, size_t at, bool *in_comment)
{
    ws_str rest = {line.data + at, line.len - at};
    if (*in_comment || ws_str_starts(rest, "/*")) {
        const char *end = memmem(rest.data, rest.len, "*/", 2);
        *in_comment = !end;
        return end ? (size_t)(end + 1 - line.data) : line.len;
    }
    if (ws_str_starts(rest, "//"))
        return line.len;
    char quote = line.data[at];
    if (quote == '"' || quote == '\'')
        for (at++; at < line.len && line.data[at] != quote;)
            at += line.data[at] == '\\' ? 2 : 1;
    return at;
}

/* A parameter or a loop's variable is declared before its block, which is then taken to go on to
 * the end of the function or of the block around it. */
static uint32_t find_block_end(ws_checker *c, const ws_stored *variable)
{
    enum { MOST_LINES = 10000 };
    ws_source_line at = variable->declared;
    bool in_comment = false;
    size_t i = find_identifier(text_of(c, at), variable->name, false);
    for (int depth = 0; at.line - variable->declared.line < MOST_LINES; at.line++, i = 0) {
        for (ws_str line = text_of(c, at); i < line.len; i++) {
            size_t last = skip_quoted(line, i, &in_comment);
            if (last == i)
                depth += (line.data[i] == '{') - (line.data[i] == '}');
            if (depth < 0 || (!depth && !last && line.data[0] == '}'))
                return at.line;
            i = last;
        }
    }
    return UINT32_MAX;
}

/* The line that closes the block of a named variable, or UINT32_MAX. */
static uint32_t block_end(ws_checker *c, const ws_stored *variable)
{
    const uint64_t place[] = {(uintptr_t)variable->declared.file, variable->declared.line,
                              (uintptr_t)variable->name};
    bool added;
    uint64_t *line = ws_map_at(&c->block_ends, ws_hash(place, sizeof place, 0), &added);
    if (added)
        *line = find_block_end(c, variable);
    return (uint32_t)*line;
}

static bool follows_declaration(ws_source_line at, const ws_stored *variable)
{
    ws_source_line declared = variable->declared;
    return at.file && declared.file && at.line >= declared.line &&
           strcmp(at.file, declared.file) == 0;
}

/* Another block, or a function that is inlined, may have a variable of the same name. */
static bool is_in_block(ws_checker *c, ws_source_line at, const ws_stored *variable)
{
    return follows_declaration(at, variable) && at.line <= block_end(c, variable);
}

bool ws_source_mentions(ws_checker *c, uint32_t site, const ws_stored *variable, ws_mention as)
{
    if (!variable->name || !*variable->name)
        return false;
    ws_source_frames frames = {0};
    ws_symbols_frames(c->symbols, site, &frames);
    bool found = false;
    WS_EACH (frame, &frames)
        found = found || ((as == WS_AS_STATIC || is_in_block(c, frame->at, variable)) &&
                          find_identifier(text_for(c, frame->at, variable), variable->name,
                                          as == WS_AS_ADDRESS) != SIZE_MAX);
    WS_FREE(&frames);
    return found;
}

/* Where the left side starts, of the assignment whose operator is at `at`; or the line's length. */
static size_t start_of_target(ws_str line, size_t at)
{
    size_t sign = at + (line.data[at] && strchr("+-*/%&|^", line.data[at]));
    if (sign == line.len || line.data[sign] != '=')
        return line.len;
    while (at && isspace((unsigned char)line.data[at - 1]))
        at--;
    for (int depth = 0; at; at--) {
        char letter = line.data[at - 1];
        depth += (letter == ']') - (letter == '[');
        if (depth < 0 || (!depth && letter != '[' && letter != '.' && !is_in_word(letter)))
            break;
    }
    return at;
}

/* Clang places a load at the start of its expression, and a store at its operator. */
ws_str ws_source_subscripted(ws_checker *c, uint32_t site, bool writes)
{
    ws_source_line at = ws_symbols_line(c->symbols, site);
    ws_str line = text_of(c, at);
    if (!at.column || at.column > line.len)
        return (ws_str){0};
    size_t start = writes ? start_of_target(line, at.column - 1) : at.column - 1, end = start;
    while (end < line.len && is_in_word(line.data[end]))
        end++;
    bool fits = end < line.len && line.data[end] == '[' && !is_field(line, start);
    return (ws_str){line.data + start, fits ? end - start : 0};
}

bool ws_source_follows(ws_checker *c, uint32_t site, const ws_stored *variable)
{
    ws_source_frames frames = {0};
    ws_symbols_frames(c->symbols, site, &frames);
    ws_source_line at = frames.len ? WS_LAST(&frames).at : (ws_source_line){0};
    WS_FREE(&frames);
    ws_str text = text_of(c, at);
    return follows_declaration(at, variable) && at.line > block_end(c, variable) &&
           at.column - 1 < text.len && text.data[at.column - 1] != '}';
}

/* Its length may be a constant that the language does not count as one. */
const ws_stored *ws_alloca_variable(ws_checker *c, const ws_deep_func *func, uint32_t site,
                                    uint32_t bytes)
{
    const ws_stored *found = NULL;
    uint32_t line = ws_symbols_line(c->symbols, site).line;
    WS_EACH (array, &func->storage.unplaced)
        if (array->shape == WS_STORED_ARRAY && array->declared.line == line &&
            (!array->size || (!func->optimised && bytes - array->size < WS_STACK_ALIGN)) &&
            (!found || !array->size || (found->size && array->size > found->size)))
            found = array;
    return found;
}

void ws_sources_free(ws_checker *c)
{
    WS_EACH (entry, &c->sources.entries) {
        source *each = (source *)(uintptr_t)entry->value;
        ws_file_close(&each->file);
        WS_FREE(&each->lines);
        free(each);
    }
    ws_map_free(&c->sources);
    ws_map_free(&c->block_ends);
}
