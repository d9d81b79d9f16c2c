/* A recording and all that is worked out from it. Reports, exports and the viewer start here. */
#ifndef WS_ANALYSIS_ANALYSIS_H
#define WS_ANALYSIS_ANALYSIS_H

#include "analysis/model/profile.h"
#include "analysis/options.h"
#include "base/tool.h"

typedef struct ws_analysis ws_analysis;

/* How a tool's recordings are read. */
typedef struct ws_analyzer {
    /* Fills in the profile, with one metric or more, and `results` and `findings` if it has any.
     * Damage is for ws_recording_damaged; fail only if there is nothing to show. */
    bool (*build)(ws_analysis *analysis, ws_error *err);
    /* Called if `results` is set, even after a failed build. May be NULL. */
    void (*free_results)(void *results);
    /* Its profile is all that it gives, so `merge` can add runs up instead of keeping each. */
    bool is_summed;
} ws_analyzer;

struct ws_analysis {
    ws_recording *recording; /* holds the warnings, and `complete` */
    ws_modules *modules;
    const ws_tool *tool;
    const ws_read_options *options; /* never NULL */
    bool brief; /* only the end-of-run summary is wanted, so a build may skip what is slow */
    bool selects_modules; /* the tool has applied --module itself */
    bool coarse;          /* nothing will read a line or an inlined frame from a counted sample */
    /* May be NULL. Told how much of some slow work is done, from 0 to 1, and -1 once it is over. */
    void (*progress)(const char *work, double done);

    bool built;
    ws_profile profile;
    void *results;   /* the tool's own */
    size_t findings; /* if not 0, the run exits with 99 */
    bool unchecked;  /* `check` had no heap to check: the run exits with 98 */
    ws_arena arena;  /* for whatever should live as long as the analysis */

    /* Private. */
    WS_VEC(struct ws_hints *) hints; /* by module */
};

/* Opens a recording that one of `tools` made, and applies --symbols, but builds nothing yet. The
 * table ends with NULL. Borrows `options`, which may be NULL. Errors name the file. */
ws_analysis *ws_analysis_open(const char *path, const ws_tool *const *tools,
                              const ws_read_options *options, ws_error *err);
/* The same for an open recording, which it takes over. */
ws_analysis *ws_analysis_read(ws_recording *recording, const ws_tool *const *tools,
                              const ws_read_options *options, ws_error *err);
/* The same with a given tool, and without --symbols. */
ws_analysis *ws_analysis_of(ws_recording *recording, const ws_tool *tool,
                            const ws_read_options *options);
/* Runs the tool's build, once. */
bool ws_analysis_build(ws_analysis *analysis, ws_error *err);
/* Accepts NULL. */
void ws_analysis_close(ws_analysis *analysis);

/* All warnings so far. Looking up names and lines may add some, so ask last. */
const ws_text_vec *ws_analysis_warnings(ws_analysis *analysis);
/* For a tool that has folded recursion past `depth` frames of a module into outer calls. */
void ws_warn_of_folding(ws_recording *recording, const char *module, unsigned depth);
/* Warns if the module suspends functions by unwinding its stack, and returns whether it does. */
bool ws_warn_of_unwinding(ws_recording *recording, const ws_loaded_module *loaded);

/* "Emscripten", "Rust", ...; NULL if it is not known. */
const char *ws_toolchain_name(const ws_loaded_module *loaded);
/* Whether --module is absent, or matches the module's name or the end of its path. */
bool ws_module_is_selected(const ws_analysis *analysis, uint32_t module);

/* "guess: ..." for a function whose name says nothing, or NULL. The first one for a module reads
 * all its code, so ask only for functions that are shown. */
const char *ws_analysis_hint(ws_analysis *analysis, uint32_t function);

#endif
