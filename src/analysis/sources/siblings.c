#include "analysis/sources/siblings.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "symbols/path.h"

/* Go builds NAME_SYSTEM.go only for that system or CPU, and NAME_test.go only for its tests. */
static bool is_always_built(ws_str name)
{
    ws_str suffixes = ws_str_of(
        "test aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd "
        "plan9 solaris wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle "
        "ppc64 ppc64le riscv64 s390x sparc64");
    if (!ws_str_ends(name, ".go") || name.data[0] == '_' || name.data[0] == '.')
        return false;
    const char *mark = strrchr(name.data, '_');
    for (ws_str suffix; mark && ws_str_split(&suffixes, ' ', &suffix);) {
        if (ws_str_equal(suffix, (ws_str){mark + 1, strlen(mark + 1) - strlen(".go")}))
            return false;
    }
    return true;
}

static void add_package(ws_text_vec *found, ws_str dir, ws_arena *arena)
{
    DIR *entries = opendir(ws_arena_str(arena, dir));
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (is_always_built(ws_str_of(entry->d_name)))
            WS_PUSH(found, ws_arena_format(arena, "%.*s%s", WS_STR_ARGS(dir), entry->d_name));
    }
    if (entries)
        closedir(entries);
}

static ws_str without_end(ws_str text, size_t len)
{
    return (ws_str){text.data, text.len - WS_MIN(text.len, len)};
}

/* A crate's root and a mod.rs keep their modules beside them, and any other file in a folder of its
 * own name. */
static void add_children(ws_text_vec *found, const char *path, const ws_outline *outline,
                         ws_arena *arena)
{
    static const char *const forms[] = {".rs", "/mod.rs"};
    ws_str name = ws_str_of(ws_path_base(path)), dir = without_end(ws_str_of(path), strlen(".rs"));
    if (ws_str_is(name, "lib.rs") || ws_str_is(name, "main.rs") || ws_str_is(name, "mod.rs"))
        dir = without_end(ws_path_dir(ws_str_of(path)), 1);
    WS_EACH (module, &outline->modules) {
        for (size_t i = 0; i < WS_COUNT_OF(forms); i++) {
            const char *child = ws_arena_format(arena, "%.*s/%.*s%s", WS_STR_ARGS(dir),
                                                WS_STR_ARGS(module->text), forms[i]);
            if (access(child, F_OK) == 0)
                WS_PUSH(found, child);
        }
    }
}

static bool declares(const ws_source_file *file, ws_str name)
{
    ws_outline outline = ws_outline_of(file->text, WS_LANGUAGE_RUST);
    bool found = false;
    WS_EACH (module, &outline.modules)
        found |= ws_str_equal(module->text, name);
    ws_outline_free(&outline);
    return found;
}

/* A file that only declares modules has no code, so no debug info names it. */
static void add_parent(ws_text_vec *found, ws_source_files *files, const char *path,
                       ws_arena *arena)
{
    static const char *const forms[] = {"/lib.rs", "/mod.rs", ".rs", "/main.rs"};
    ws_str module = ws_str_of(path);
    module = without_end(module, strlen(ws_str_ends(module, "/mod.rs") ? "/mod.rs" : ".rs"));
    ws_str dir = ws_path_dir(module), name = {module.data + dir.len, module.len - dir.len};
    for (size_t i = 0; i < WS_COUNT_OF(forms); i++) {
        const char *parent =
            ws_arena_format(arena, "%.*s%s", WS_STR_ARGS(without_end(dir, 1)), forms[i]);
        const ws_source_file *file =
            access(parent, F_OK) == 0 ? ws_source_files_get(files, WS_NONE, parent) : NULL;
        if (file && declares(file, name)) {
            WS_PUSH(found, parent);
            return;
        }
    }
}

ws_text_vec ws_sibling_files(ws_source_files *files, const char *path, const ws_outline *outline,
                             ws_arena *arena)
{
    ws_text_vec found = {0};
    if (ws_language_of(path) == WS_LANGUAGE_GO) {
        add_package(&found, ws_path_dir(ws_str_of(path)), arena);
    } else if (ws_language_of(path) == WS_LANGUAGE_RUST) {
        add_children(&found, path, outline, arena);
        add_parent(&found, files, path, arena);
    }
    return found;
}
