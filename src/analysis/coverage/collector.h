/* The figures of each source file while they are gathered. Private to this folder. */
#ifndef WS_ANALYSIS_COVERAGE_COLLECTOR_H
#define WS_ANALYSIS_COVERAGE_COLLECTOR_H

#include "analysis/coverage/coverage.h"
#include "analysis/sources/files.h"

typedef struct ws_collected_file {
    ws_covered_file result;
    const ws_source_file *source; /* NULL unless it is the project's, and may be read */
    ws_map lines;                 /* to their counts */
    ws_map functions, arms;       /* to positions in `result` */
    ws_map declarations;          /* the lines that declare a function or closure that has code */
} ws_collected_file;

typedef struct ws_collector {
    const ws_selection *selection;
    ws_source_files *sources;
    ws_arena *arena;
    WS_VEC(ws_collected_file *) files; /* by number in `paths` */
    ws_interner paths;
    ws_map file_by_name; /* from a module's string */
} ws_collector;

/* The file that a module's debug info calls `name`, which is one of that module's strings. */
ws_collected_file *ws_collect_file(ws_collector *c, uint32_t module, const char *name);
/* Counts calls of the function that is declared on a line. Instances of a generic function are one,
 * and a closure is part of the function around it. */
void ws_collect_function(ws_collector *c, ws_collected_file *file, const char *name, uint32_t line,
                         uint64_t calls);
void ws_collect_arm(ws_collected_file *file, ws_covered_arm arm);
bool ws_is_closure(const char *name);
/* Whether a function that is declared on a line was written by Rust's `derive`. */
bool ws_is_derived(const ws_collected_file *file, uint32_t line);

/* Adds the code that a module has. */
void ws_collect_module(ws_collector *c, const ws_loaded_module *loaded);
/* Adds, as never run, the functions of which no module has code. Call it last. */
void ws_collect_absent(ws_collector *c);

/* Whether the module is selected, `count` instrumented it, and it has lines. Zeros for any other
 * would be false. */
static inline bool ws_has_coverage(const ws_collector *c, const ws_loaded_module *loaded)
{
    return loaded && ws_module_is_selected(c->selection->analysis, loaded->index) &&
           loaded->plan.data && ws_symbols_has_lines(loaded->symbols);
}

#endif
