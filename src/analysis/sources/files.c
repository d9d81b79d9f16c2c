#include "analysis/sources/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/sources/origin.h"

enum { MAX_SOURCE_SIZE = 64 << 20, MAX_PATH_PARTS = 64, CHANGED_FILES_NAMED = 3 };

struct ws_source_files {
    ws_analysis *analysis;
    WS_VEC(char *) roots; /* real paths: each --source-dir, then the working directory */
    size_t given_roots;
    ws_interner names;
    WS_VEC(const ws_source_file *) found; /* by name */
    WS_VEC(ws_file) open;
    ws_arena arena;
};

ws_source_files *ws_source_files_new(ws_analysis *analysis, ws_error *err)
{
    ws_source_files *files = ws_alloc(1, sizeof *files);
    files->analysis = analysis;
    WS_EACH (dir, &analysis->options->source_dirs) {
        const char *given = *dir;
        char *inside = ws_format("%s/.", given[0] ? given : ".");
        char *root = realpath(inside, NULL);
        if (!root)
            ws_fail(err, "--source-dir %s: %s", given, strerror(errno));
        free(inside);
        if (!root) {
            ws_source_files_free(files);
            return NULL;
        }
        WS_PUSH(&files->roots, root);
    }
    files->given_roots = files->roots.len;
    char *here = realpath(".", NULL);
    if (here)
        WS_PUSH(&files->roots, here);
    return files;
}

void ws_source_files_free(ws_source_files *files)
{
    if (!files)
        return;
    WS_EACH (root, &files->roots)
        free(*root);
    WS_EACH (file, &files->open)
        ws_file_close(file);
    WS_FREE(&files->roots);
    WS_FREE(&files->open);
    WS_FREE(&files->found);
    ws_interner_free(&files->names);
    ws_arena_free(&files->arena);
    free(files);
}

/* Hidden files and folders, such as .env and .ssh, hold secrets more often than source. */
static bool is_allowed(const ws_source_files *files, const char *real)
{
    WS_EACH (root, &files->roots) {
        size_t len = strcmp(*root, "/") == 0 ? 0 : strlen(*root);
        if (strncmp(real, *root, len) == 0 && real[len] == '/' && !strstr(real + len, "/."))
            return true;
    }
    return false;
}

static const char *try_path(ws_source_files *files, const char *directory, const char *name)
{
    char *joined = ws_format("%s%s%s", directory, directory[0] ? "/" : "", name);
    char *real = realpath(joined, NULL);
    struct stat status;
    bool usable = real && is_allowed(files, real) && stat(real, &status) == 0 &&
                  S_ISREG(status.st_mode) && status.st_size <= MAX_SOURCE_SIZE;
    const char *path = usable ? ws_arena_str(&files->arena, ws_str_of(real)) : NULL;
    free(real);
    free(joined);
    return path;
}

static ws_source_file *split_lines(ws_source_files *files, ws_str text, const char *path)
{
    WS_VEC(ws_str) lines = {0};
    for (ws_str rest = text, line; ws_str_split(&rest, '\n', &line);) {
        line.len -= ws_str_ends(line, "\r");
        WS_PUSH(&lines, line);
    }
    ws_source_file *file = WS_NEW(&files->arena, ws_source_file, 1);
    *file = (ws_source_file){text, path,
                             ws_arena_copy(&files->arena, lines.items, lines.len, sizeof(ws_str)),
                             lines.len};
    WS_FREE(&lines);
    return file;
}

static ws_symbols *symbols_of(const ws_source_files *files, uint32_t module)
{
    const ws_loaded_module *loaded =
        module == WS_NONE ? NULL : ws_modules_get(files->analysis->modules, module);
    return loaded ? loaded->symbols : NULL;
}

static bool is_foreign(const ws_source_files *files, uint32_t module, const char *path)
{
    ws_symbols *symbols = symbols_of(files, module);
    return ws_is_dependency_path(path) || (symbols && ws_symbols_is_toolchain_file(symbols, path));
}

bool ws_source_files_is_dependency(const ws_source_files *files, uint32_t module, const char *path)
{
    bool is_inside = false;
    WS_EACH (root, &files->roots) {
        size_t len = strlen(*root);
        if (strncmp(path, *root, len) != 0 || path[len] != '/')
            continue;
        if (!ws_is_dependency_path(path + len))
            return false;
        is_inside = true;
    }
    return is_inside || is_foreign(files, module, path);
}

/* Accepts NULL. */
static ws_source_file *read_source(ws_source_files *files, const char *path)
{
    ws_file file = {0};
    ws_error ignored;
    if (!path || !ws_file_open(&file, path, &ignored))
        return NULL;
    WS_PUSH(&files->open, file);
    return split_lines(files, (ws_str){(const char *)file.bytes.data, file.bytes.len}, path);
}

static ws_source_file *find_by_tail(ws_source_files *files, uint32_t module, const char *name)
{
    /* The working directory has no copy of a file that is elsewhere on this machine, or of a
     * dependency's, though it may have a namesake. */
    struct stat status;
    bool is_elsewhere =
        (name[0] == '/' && stat(name, &status) == 0) || is_foreign(files, module, name);
    size_t roots = is_elsewhere ? files->given_roots : files->roots.len;
    ws_symbols *symbols = symbols_of(files, module);
    const char *tail = name;
    for (size_t part = 0; part < MAX_PATH_PARTS && (tail = strchr(tail, '/')); part++) {
        tail++;
        for (size_t i = 0; i < roots; i++) {
            ws_source_file *source =
                read_source(files, try_path(files, files->roots.items[i], tail));
            if (source && (!symbols || ws_source_fits(symbols, name, source->path, source->lines,
                                                      source->line_count)))
                return source;
        }
    }
    return NULL;
}

static ws_source_file *find_on_disk(ws_source_files *files, uint32_t module, const char *name)
{
    ws_source_file *source = name[0] == '/' ? read_source(files, try_path(files, "", name)) : NULL;
    for (size_t i = 0; !source && name[0] != '/' && i < files->roots.len; i++)
        source = read_source(files, try_path(files, files->roots.items[i], name));
    return source ? source : find_by_tail(files, module, name);
}

static const ws_source_file *load(ws_source_files *files, uint32_t module, const char *name)
{
    ws_symbols *symbols = symbols_of(files, module);
    ws_str held = symbols ? ws_symbols_source_text(symbols, name) : (ws_str){0};
    if (held.data)
        return split_lines(files, held, NULL);
    ws_source_file *source = find_on_disk(files, module, name);
    if (source)
        source->changed = ws_modules_built_before(files->analysis->modules, module, source->path);
    return source;
}

const char *ws_source_files_locate(ws_source_files *files, uint32_t module, const char *name)
{
    const ws_source_file *source = ws_source_files_get(files, module, name);
    source = source && !source->path ? find_on_disk(files, module, name) : source;
    return source ? source->path : NULL;
}

const ws_source_file *ws_source_files_get(ws_source_files *files, uint32_t module, const char *name)
{
    char *key = ws_format("%u %s", module, name);
    uint32_t id = ws_intern(&files->names, ws_str_of(key));
    free(key);
    if (id == files->found.len)
        WS_PUSH(&files->found, load(files, module, name));
    return files->found.items[id];
}

void ws_source_files_warn(const ws_source_files *files)
{
    ws_buf names = {0};
    size_t count = 0;
    WS_EACH (file, &files->found) {
        if (*file && (*file)->changed && count++ < CHANGED_FILES_NAMED)
            ws_buf_printf(&names, "%s%s", names.len ? ", " : "", ws_path_base((*file)->path));
    }
    if (count > CHANGED_FILES_NAMED)
        ws_buf_printf(&names, " and %zu more", count - CHANGED_FILES_NAMED);
    if (count)
        ws_recording_warn(files->analysis->recording,
                          "source was modified after the module was built, so its lines may not "
                          "match the figures: %s",
                          ws_buf_text(&names));
    ws_buf_free(&names);
}
