/* A tool is one row, which names its part in each layer. The rows are in src/tools. */
#ifndef WS_BASE_TOOL_H
#define WS_BASE_TOOL_H

#include "base/arena.h"
#include "base/options.h"

struct ws_read_options;
struct ws_tool_options;

typedef struct ws_tool {
    const char *name, *summary;
    const char *examples; /* whole lines, for --help */

    /* Its own options, and the size of the struct whose fields they are. The struct is the
     * `options` of its pass and of the hooks below. A tool without options leaves both out. */
    const ws_option *options;
    size_t options_size;
    /* Checks the options and reads the files that they name, before anything runs. It may fill in
     * further fields, with strings in `arena`. May be NULL. */
    bool (*load)(void *options, ws_arena *arena, ws_error *err);

    /* The row to use in place of this one, given these options, or NULL. It has the same name and
     * options. May be NULL. */
    const struct ws_tool *(*variant)(const void *options);

    /* NULL for a tool that samples the module as it is. */
    const struct ws_pass *pass;
    /* Whether it may run on a trace. One that changes what the guest sees may not. */
    bool takes_traces;
    /* For a tool whose pass records a trace: adds its results to the finished recording. Given a
     * trace, such a tool runs nothing. May be NULL. */
    bool (*examine)(const struct ws_tool_options *options, const char *path, ws_error *err);
    /* Turns off the timing of the host, which a trace does not hold. May be NULL. */
    void (*forget_time)(void *options);
    /* Whether it times the guest's own code, which must then be optimised. May be NULL. */
    bool (*times_code)(const void *options);
    /* Returns what follows the run while it goes on, or NULL. May be NULL. */
    struct ws_run_observer *(*observe)(const void *options);

    const struct ws_analyzer *analyzer;
    /* NULL if the tool has nothing to show but its profile. */
    const struct ws_reporter *reporter;
    /* Carries options of the run over to its summary. May be NULL. */
    void (*shape_summary)(const void *options, struct ws_read_options *summary);
} ws_tool;

/* The row of that name in a table that ends with NULL, or else NULL. */
static inline const ws_tool *ws_tool_find(const ws_tool *const *tools, const char *name)
{
    while (*tools && !ws_str_is(ws_str_of(name), (*tools)->name))
        tools++;
    return *tools;
}

#endif
