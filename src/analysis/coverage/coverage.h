/* What ran and what did not, by source file, over all modules of a `count` recording. */
#ifndef WS_ANALYSIS_COVERAGE_COVERAGE_H
#define WS_ANALYSIS_COVERAGE_COVERAGE_H

#include "analysis/model/selection.h"

typedef struct ws_covered_line {
    uint32_t line;
    /* The count of its most-run instruction, summed over the copies that the compiler made of it.
     */
    uint64_t count;
} ws_covered_line;

typedef struct ws_covered_function {
    const char *name; /* no other in its file has it */
    uint32_t line;    /* one of its file's `lines` */
    uint64_t calls;
} ws_covered_function;

typedef struct ws_covered_arm {
    uint32_t line;
    uint32_t branch, arm; /* each counts from 0, on its line and in its branch */
    bool reached;         /* whether the branch itself ran */
    uint64_t count;
} ws_covered_arm;

/* From the files that coverage is usually wanted for, to the rest. */
typedef enum ws_file_owner {
    WS_OWNER_PROJECT,
    WS_OWNER_TESTS,      /* the project's, in a file that its language keeps for tests */
    WS_OWNER_DEPENDENCY, /* on this machine, but a toolchain's or a package manager's */
    WS_OWNER_UNKNOWN,    /* not on this machine */
} ws_file_owner;

/* The three lists are in order of line. */
typedef struct ws_covered_file {
    const char *path; /* where it is; if unknown, what the debug info calls it */
    ws_file_owner owner;
    uint32_t file, module; /* in the profile's files; and a module that has code from it */
    WS_VEC(ws_covered_line) lines;
    WS_VEC(ws_covered_function) functions;
    WS_VEC(ws_covered_arm) arms;
} ws_covered_file;

typedef struct ws_coverage {
    WS_VEC(ws_covered_file) files; /* in order of path; each has a line or more */
    ws_arena arena;
} ws_coverage;

typedef struct ws_tally {
    uint64_t run, all;
} ws_tally;

typedef struct ws_tallies {
    ws_tally lines, functions, arms;
} ws_tallies;

/* Needs ws_selection_has_counts. Fails only for a bad --source-dir. Free it in either case. */
bool ws_coverage_of(const ws_selection *selection, ws_coverage *coverage, ws_error *err);
void ws_coverage_free(ws_coverage *coverage);
void ws_covered_file_free(ws_covered_file *file);

/* Adds a file's figures to `tallies`. */
void ws_tally_file(ws_tallies *tallies, const ws_covered_file *file);

#endif
