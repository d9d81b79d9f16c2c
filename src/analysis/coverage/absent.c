/* The functions of which no module has code, because the compiler or the linker dropped them. */
#include <string.h>

#include "analysis/coverage/collector.h"
#include "analysis/sources/outline.h"
#include "analysis/sources/siblings.h"

typedef struct outlined_file {
    ws_collected_file *file;
    ws_outline outline;
    ws_u64_vec known; /* the lines that have code, in order */
} outlined_file;

typedef struct finder {
    ws_collector *collector;
    WS_VEC(outlined_file) files;
    ws_interner compiled; /* the plain names of the functions that have code */
    /* Names that code which ran has called, though no function has them. An optimiser may have
     * inlined such a function and left no trace, so nothing is known about it. */
    ws_interner vanished;
} finder;

static bool has_code(const outlined_file *file, ws_line_range range)
{
    size_t before = WS_COUNT_WHILE(line, file->known.items, file->known.len, *line < range.first);
    return before < file->known.len && file->known.items[before] <= range.last;
}

static bool has_run(const ws_collected_file *file, ws_line_range range)
{
    for (uint64_t line = range.first; line <= range.last; line++) {
        const uint64_t *count = ws_map_find(&file->lines, line);
        if (count && *count)
            return true;
    }
    return false;
}

static bool has_vanished(const finder *f, ws_str name)
{
    return ws_interner_find(&f->vanished, name) != WS_NONE;
}

/* Finding a file's siblings may add them to the collector, so they get their turn too. */
static void outline_files(finder *f)
{
    ws_collector *c = f->collector;
    for (size_t i = 0; i < c->files.len; i++) {
        ws_collected_file *file = c->files.items[i];
        if (!file->source || file->source->changed)
            continue;
        outlined_file outlined = {
            file, ws_outline_of(file->source->text, ws_language_of(file->result.path))};
        WS_EACH (line, &file->lines.entries)
            WS_PUSH(&outlined.known, line->key);
        WS_SORT(&outlined.known, ws_compare_u64);
        if (outlined.outline.is_conditional && !outlined.known.len)
            ws_outline_free(&outlined.outline);
        ws_text_vec siblings =
            ws_sibling_files(c->sources, file->result.path, &outlined.outline, c->arena);
        WS_EACH (path, &siblings)
            ws_collect_file(c, file->result.module, *path);
        WS_FREE(&siblings);
        WS_PUSH(&f->files, outlined);
    }
}

static void note_calls(finder *f, const outlined_file *file, const ws_outlined_function *function)
{
    if (has_code(file, function->range) ? !has_run(file->file, function->range)
                                        : !has_vanished(f, function->name))
        return;
    WS_EACH (call, &function->calls) {
        const uint64_t *count = ws_map_find(&file->file->lines, call->line);
        if ((!count || *count) && ws_interner_find(&f->compiled, call->text) == WS_NONE)
            ws_intern(&f->vanished, call->text);
    }
}

static void find_vanished(finder *f)
{
    size_t known;
    do {
        known = f->vanished.strings.len;
        WS_EACH (file, &f->files) {
            WS_EACH (function, &file->outline.functions)
                note_calls(f, file, function);
        }
    } while (f->vanished.strings.len > known);
}

/* The function is listed at its first statement: its signature and its closing brace have no code
 * to miss. */
static void add_missed(finder *f, ws_collected_file *file, const char *name,
                       const ws_u32_vec *lines)
{
    uint32_t first = UINT32_MAX;
    WS_EACH (line, lines) {
        ws_map_at(&file->lines, *line, NULL);
        first = WS_MIN(first, *line);
    }
    ws_collect_function(f->collector, file, name, first, 0);
}

static bool is_missed(const finder *f, const outlined_file *file,
                      const ws_outlined_function *function)
{
    return !has_code(file, function->range) && !has_vanished(f, function->name) &&
           (function->condition == WS_NONE ||
            has_code(file, file->outline.conditions.items[function->condition]));
}

/* It runs after the debug info's turn, which gives fuller names and exact lines. */
static void add_from_source(finder *f, const outlined_file *file)
{
    WS_EACH (function, &file->outline.functions) {
        if (is_missed(f, file, function) &&
            !ws_map_find(&file->file->declarations, function->range.first))
            add_missed(f, file->file, ws_arena_str(f->collector->arena, function->name),
                       &function->lines);
    }
}

static void add_dropped(finder *f, uint32_t module, const ws_source_function *function)
{
    ws_collected_file *file = ws_collect_file(f->collector, module, function->declared.file);
    if (ws_map_find(&file->declarations, function->declared.line) ||
        ws_is_derived(file, function->declared.line) ||
        has_vanished(f, ws_leading_word(function->plain)))
        return;
    uint32_t opening = function->lines.items[0], closing = WS_LAST(&function->lines);
    ws_u32_vec body = {0};
    WS_EACH (line, &function->lines) {
        if (*line > opening && *line < closing)
            WS_PUSH(&body, *line);
    }
    if (!body.len)
        WS_PUSH(&body, closing);
    add_missed(f, file, function->name, &body);
    ws_map_at(&file->declarations, function->declared.line, NULL);
    WS_FREE(&body);
}

static const ws_source_functions *functions_of(const finder *f, uint32_t module)
{
    static const ws_source_functions none;
    const ws_loaded_module *loaded =
        ws_modules_get(f->collector->selection->analysis->modules, module);
    return ws_has_coverage(f->collector, loaded) ? ws_symbols_functions(loaded->symbols) : &none;
}

void ws_collect_absent(ws_collector *c)
{
    finder f = {c};
    size_t modules = c->selection->analysis->recording->modules.len;
    for (uint32_t module = 0; module < modules; module++) {
        WS_EACH (function, functions_of(&f, module)) {
            if (function->dropped)
                ws_collect_file(c, module, function->declared.file);
            else
                ws_intern(&f.compiled, ws_leading_word(function->plain ? function->plain : ""));
        }
    }
    outline_files(&f);
    find_vanished(&f);
    for (uint32_t module = 0; module < modules; module++) {
        WS_EACH (function, functions_of(&f, module)) {
            if (function->lines.len)
                add_dropped(&f, module, function);
        }
    }
    WS_EACH (file, &f.files) {
        add_from_source(&f, file);
        ws_outline_free(&file->outline);
        WS_FREE(&file->known);
    }
    WS_FREE(&f.files);
    ws_interner_free(&f.compiled);
    ws_interner_free(&f.vanished);
}
