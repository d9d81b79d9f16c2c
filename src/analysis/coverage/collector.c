#include "analysis/coverage/collector.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/sources/origin.h"
#include "symbols/demangle.h"

/* The real path of a regular file, or NULL. */
static const char *existing_path(ws_collector *c, const char *name)
{
    struct stat status;
    char *real = name[0] == '/' && stat(name, &status) == 0 && S_ISREG(status.st_mode)
                     ? realpath(name, NULL)
                     : NULL;
    const char *path = real ? ws_arena_str(c->arena, ws_str_of(real)) : NULL;
    free(real);
    return path;
}

/* Whether the file is in that folder of a crate. */
static bool is_in_crate(const char *path, const char *folder)
{
    bool found = false;
    for (const char *at = path; !found && (at = strstr(at, folder)); at++) {
        char *manifest = ws_format("%.*s/Cargo.toml", (int)(at - path), path);
        found = access(manifest, F_OK) == 0 && !strstr(at, "/src/");
        free(manifest);
    }
    return found;
}

static ws_file_owner owner_of(ws_collector *c, uint32_t module, const char *path)
{
    if (!path)
        return WS_OWNER_UNKNOWN;
    if (ws_source_files_is_dependency(c->sources, module, path))
        return WS_OWNER_DEPENDENCY;
    bool is_test = ws_str_ends(ws_str_of(path), ".rs")
                       ? is_in_crate(path, "/tests/") || is_in_crate(path, "/benches/")
                       : ws_str_ends(ws_str_of(path), "_test.go");
    return is_test ? WS_OWNER_TESTS : WS_OWNER_PROJECT;
}

static ws_collected_file *find_file(ws_collector *c, uint32_t module, const char *name)
{
    const ws_source_file *source = ws_source_files_get(c->sources, module, name);
    const char *path = ws_source_files_locate(c->sources, module, name);
    path = path ? path : existing_path(c, name);
    uint32_t id = ws_intern(&c->paths, ws_str_of(path ? path : name));
    if (id < c->files.len)
        return c->files.items[id];
    ws_collected_file *file = ws_alloc(1, sizeof *file);
    ws_file_owner owner = owner_of(c, module, path);
    file->result =
        (ws_covered_file){ws_arena_str(c->arena, c->paths.strings.items[id]), owner,
                          ws_intern(&c->selection->profile->files, ws_str_of(name)), module};
    file->source = owner <= WS_OWNER_TESTS ? source : NULL;
    WS_PUSH(&c->files, file);
    return file;
}

ws_collected_file *ws_collect_file(ws_collector *c, uint32_t module, const char *name)
{
    const uint64_t *known = ws_map_find(&c->file_by_name, (uintptr_t)name);
    if (known)
        return c->files.items[*known];
    ws_collected_file *file = find_file(c, module, name);
    *ws_map_at(&c->file_by_name, (uintptr_t)name, NULL) =
        ws_interner_find(&c->paths, ws_str_of(file->result.path));
    return file;
}

/* Appends a name without its type arguments: "f" for "f<int>", "f::<u8>" and Go's "f[...]". The
 * brackets of Rust's "<T as Trait>::f" stay. */
static void put_generic_name(ws_buf *out, ws_str name)
{
    size_t depth = 0;
    for (size_t i = 0; i < name.len; i++) {
        char byte = name.data[i];
        ws_str before = {name.data, i};
        bool is_operator = ws_str_ends(before, "operator") || ws_str_ends(before, "operator<");
        bool follows_word = i && (isalnum((uint8_t)name.data[i - 1]) || name.data[i - 1] == '_');
        bool is_turbofish = ws_str_ends(before, "::") &&
                            !ws_str_starts((ws_str){name.data + i, name.len - i}, "<impl ");
        if ((byte == '<' || byte == '[') &&
            (depth || (!is_operator && (follows_word || is_turbofish)))) {
            out->len -= !depth && is_turbofish && out->len >= 2 ? 2 : 0;
            depth++;
        } else if (!depth) {
            ws_buf_put_u8(out, (uint8_t)byte);
        } else if (byte == ']' || (byte == '>' && !ws_str_ends(before, "-"))) {
            depth--;
        }
    }
}

/* Go numbers its closures and wrappers: f.func1, f.func1.2, f.gowrap1, f-range1. */
static bool is_go_closure(ws_str name)
{
    size_t whole = name.len;
    while (name.len &&
           (isdigit((uint8_t)name.data[name.len - 1]) || name.data[name.len - 1] == '.'))
        name.len--;
    return name.len < whole && (ws_str_ends(name, ".func") || ws_str_ends(name, ".gowrap") ||
                                ws_str_ends(name, ".deferwrap") || ws_str_ends(name, "-range"));
}

bool ws_is_closure(const char *name)
{
    static const char *const marks[] = {"{closure", "{async_", "{coroutine",
                                        "{lambda(", "'lambda", "::$_"};
    ws_buf bare = {0};
    put_generic_name(&bare, ws_name_without_params(ws_str_of(name)));
    const char *text = ws_buf_text(&bare);
    bool found = is_go_closure(ws_str_of(text));
    for (size_t i = 0; i < WS_COUNT_OF(marks); i++)
        found |= strstr(text, marks[i]) != NULL;
    ws_buf_free(&bare);
    return found;
}

/* Each trait's function is declared at the trait's name, in a list that may have several lines. */
bool ws_is_derived(const ws_collected_file *file, uint32_t line)
{
    if (!file->source || line > file->source->line_count ||
        !ws_str_ends(ws_str_of(file->result.path), ".rs"))
        return false;
    for (uint32_t at = line; at > 0; at--) {
        ws_str text = ws_str_trim(file->source->lines[at - 1]);
        if (ws_str_starts(text, "#[") || ws_str_starts(text, "derive("))
            return at == line ? ws_str_glob(ws_str_of("*derive(*"), text)
                              : ws_str_ends(text, "derive(");
        for (size_t i = 0; i < text.len; i++) {
            if (!isalnum((uint8_t)text.data[i]) && !strchr("_:, ", text.data[i]))
                return false;
        }
    }
    return false;
}

/* One line can declare several functions, through a macro. Their last words tell them apart. */
static uint64_t function_key(const char *generic, uint32_t line)
{
    const char *scope = strrchr(generic, ':');
    const char *word = scope ? scope + 1 : generic;
    return ws_hash(word, strlen(word), line);
}

void ws_collect_function(ws_collector *c, ws_collected_file *file, const char *name, uint32_t line,
                         uint64_t calls)
{
    ws_map_at(&file->declarations, line, NULL);
    if (ws_is_closure(name))
        return;
    ws_buf generic = {0};
    put_generic_name(&generic, ws_name_without_params(ws_str_of(name)));
    size_t next = file->result.functions.len;
    uint32_t id = ws_map_number(&file->functions, function_key(ws_buf_text(&generic), line), next);
    if (id == next)
        WS_PUSH(&file->result.functions, (ws_covered_function){name, line});
    ws_covered_function *function = &file->result.functions.items[id];
    if (strcmp(function->name, name) != 0 && strcmp(function->name, ws_buf_text(&generic)) != 0)
        function->name = ws_arena_str(c->arena, ws_str_of(ws_buf_text(&generic)));
    function->calls += calls;
    ws_buf_free(&generic);
}

void ws_collect_arm(ws_collected_file *file, ws_covered_arm arm)
{
    uint32_t key[] = {arm.line, arm.branch, arm.arm};
    size_t next = file->result.arms.len;
    uint32_t id = ws_map_number(&file->arms, ws_hash(key, sizeof key, 0), next);
    if (id == next)
        WS_PUSH(&file->result.arms, (ws_covered_arm){arm.line, arm.branch, arm.arm});
    file->result.arms.items[id].reached |= arm.reached;
    file->result.arms.items[id].count += arm.count;
}
