#include "report/source_files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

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

const char *ws_source_files_locate(ws_source_files *files, const char *name)
{
    const char *path = name[0] == '/' ? try_path(files, "", name) : NULL;
    /* A file that is here but out of bounds is not to be mistaken for a namesake nearby. */
    struct stat status;
    size_t roots =
        name[0] == '/' && stat(name, &status) == 0 ? files->given_roots : files->roots.len;
    for (size_t part = 0; !path && name && part < MAX_PATH_PARTS; part++) {
        for (size_t i = 0; !path && i < roots; i++)
            path = try_path(files, files->roots.items[i], name);
        name = strchr(name, '/');
        name = name ? name + 1 : NULL;
    }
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

static const ws_source_file *load(ws_source_files *files, uint32_t module, const char *name)
{
    const ws_loaded_module *loaded =
        module == WS_NONE ? NULL : ws_modules_get(files->analysis->modules, module);
    ws_str held = loaded ? ws_symbols_source_text(loaded->symbols, name) : (ws_str){0};
    if (held.data)
        return split_lines(files, held, NULL);
    const char *path = ws_source_files_locate(files, name);
    ws_file file = {0};
    ws_error ignored;
    if (!path || !ws_file_open(&file, path, &ignored))
        return NULL;
    WS_PUSH(&files->open, file);
    ws_source_file *source =
        split_lines(files, (ws_str){(const char *)file.bytes.data, file.bytes.len}, path);
    source->changed = ws_modules_built_before(files->analysis->modules, module, path);
    return source;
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
