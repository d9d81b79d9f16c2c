#include <string.h>

#include "analysis/coverage/collector.h"

static int by_line(const void *left, const void *right)
{
    const ws_covered_line *a = left, *b = right;
    return WS_ORDER(a->line, b->line);
}

static int by_declaration(const void *left, const void *right)
{
    const ws_covered_function *a = left, *b = right;
    return a->line != b->line ? WS_ORDER(a->line, b->line) : strcmp(a->name, b->name);
}

static int by_arm(const void *left, const void *right)
{
    const ws_covered_arm *a = left, *b = right;
    int order = WS_ORDER(ws_pair(a->line, a->branch), ws_pair(b->line, b->branch));
    return order ? order : WS_ORDER(a->arm, b->arm);
}

static int by_path(const void *left, const void *right)
{
    const ws_covered_file *a = left, *b = right;
    return strcmp(a->path, b->path);
}

static void make_names_distinct(ws_covered_file *file, ws_arena *arena)
{
    ws_interner names = {0};
    WS_EACH (function, &file->functions) {
        if (ws_interner_find(&names, ws_str_of(function->name)) != WS_NONE)
            function->name = ws_arena_format(arena, "%s:%u", function->name, function->line);
        ws_intern(&names, ws_str_of(function->name));
    }
    ws_interner_free(&names);
}

/* Frees `collected`. */
static ws_covered_file finish_file(ws_collected_file *collected, ws_arena *arena)
{
    ws_covered_file file = collected->result;
    WS_EACH (line, &collected->lines.entries)
        WS_PUSH(&file.lines, (ws_covered_line){(uint32_t)line->key, line->value});
    WS_SORT(&file.lines, by_line);
    WS_SORT(&file.functions, by_declaration);
    WS_SORT(&file.arms, by_arm);
    make_names_distinct(&file, arena);
    ws_map_free(&collected->lines);
    ws_map_free(&collected->functions);
    ws_map_free(&collected->arms);
    ws_map_free(&collected->declarations);
    free(collected);
    return file;
}

bool ws_coverage_of(const ws_selection *selection, ws_coverage *coverage, ws_error *err)
{
    *coverage = (ws_coverage){0};
    ws_collector c = {selection, ws_source_files_new(selection->analysis, err), &coverage->arena};
    if (!c.sources)
        return false;
    for (uint32_t module = 0; module < selection->analysis->recording->modules.len; module++) {
        const ws_loaded_module *loaded = ws_modules_get(selection->analysis->modules, module);
        if (ws_has_coverage(&c, loaded))
            ws_collect_module(&c, loaded);
    }
    ws_collect_absent(&c);
    WS_EACH (collected, &c.files) {
        ws_covered_file file = finish_file(*collected, &coverage->arena);
        if (file.lines.len)
            WS_PUSH(&coverage->files, file);
    }
    WS_SORT(&coverage->files, by_path);
    ws_source_files_warn(c.sources);
    ws_source_files_free(c.sources);
    WS_FREE(&c.files);
    ws_interner_free(&c.paths);
    ws_map_free(&c.file_by_name);
    return true;
}

void ws_covered_file_free(ws_covered_file *file)
{
    WS_FREE(&file->lines);
    WS_FREE(&file->functions);
    WS_FREE(&file->arms);
}

void ws_coverage_free(ws_coverage *coverage)
{
    WS_EACH (file, &coverage->files)
        ws_covered_file_free(file);
    WS_FREE(&coverage->files);
    ws_arena_free(&coverage->arena);
}

void ws_tally_file(ws_tallies *tallies, const ws_covered_file *file)
{
    tallies->lines.all += file->lines.len;
    tallies->functions.all += file->functions.len;
    tallies->arms.all += file->arms.len;
    WS_EACH (line, &file->lines)
        tallies->lines.run += line->count > 0;
    WS_EACH (function, &file->functions)
        tallies->functions.run += function->calls > 0;
    WS_EACH (arm, &file->arms)
        tallies->arms.run += arm->count > 0;
}
