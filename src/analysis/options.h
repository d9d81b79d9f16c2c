/* The options of the commands that read a recording. The tables in src/cli/reading describe each.
 */
#ifndef WS_ANALYSIS_OPTIONS_H
#define WS_ANALYSIS_OPTIONS_H

#include "base/options.h"

typedef struct ws_read_options {
    ws_text_vec symbols, source_dirs;

    /* Which part of the recording. */
    const char *metric, *focus, *module;
    ws_duration from, to;
    ws_text_vec threads, functions;
    ws_number instance, last, step;
    const char *steps, *marks;
    bool failed;

    /* How it is shown. */
    bool json, no_inline, no_source, coverage, all_sources;
    ws_number top, depth, shard_size;
    ws_choice tree; /* a ws_tree_kind */
    ws_percentage min_percent, fail_above, fail_under;
    ws_text_vec memory, suppressions;
    bool gen_suppressions;

    /* Where it goes. In a run's summary, `output` is where the run recorded. */
    const char *output, *format;
    bool no_open;

    /* Only in a run's summary. */
    bool quiet, allow_unchecked;
    bool calls_shown; /* `calls --live` has printed them already */
} ws_read_options;

/* The last --function, or NULL. */
static inline const char *ws_chosen_function(const ws_read_options *options)
{
    return options->functions.len ? WS_LAST(&options->functions) : NULL;
}

#endif
