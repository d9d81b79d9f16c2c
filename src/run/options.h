/* A tool with all its options: its own, and those that every tool shares. */
#ifndef WS_RUN_OPTIONS_H
#define WS_RUN_OPTIONS_H

#include "base/tool.h"

typedef struct ws_run_options {
    const char *output;
    ws_text_vec modules; /* globs */
    bool quiet;
    ws_text_vec symbols;

    /* For the embedded engine. */
    ws_text_vec dirs, env;
    bool network;
    const char *invoke;
    ws_number stack_size;

    /* For tools that instrument. */
    bool deterministic;

    /* For tools that sample. */
    ws_number rate, pid;

    /* For a page; `duration` also for --pid. */
    bool headless;
    const char *browser;
    ws_text_vec browser_args;
    ws_duration duration;
} ws_run_options;

/* Tables over ws_run_options: for every run, for naming a module's functions, for a tool with a
 * pass, and for a tool without one. */
extern const ws_option ws_run_table[], ws_run_symbols_table[], ws_probe_table[],
    ws_sampling_table[];

typedef struct ws_tool_options {
    const ws_tool *tool;
    const ws_arguments *arguments; /* as they were typed */
    ws_run_options run;
    void *own;       /* the struct of ws_tool.options */
    ws_arena *arena; /* for ws_tool.load */
} ws_tool_options;

/* Binds the arguments, which it borrows, and ignores those that are not the tool's. Free `options`
 * whether or not this succeeds. */
bool ws_tool_options_bind(ws_tool_options *options, const ws_tool *tool,
                          const ws_arguments *arguments, ws_error *err);
/* Reads the files that the options name. Call it once, since a file may be a pipe. */
bool ws_tool_options_load(const ws_tool_options *options, ws_error *err);
void ws_tool_options_free(ws_tool_options *options);

/* The option of that name if it bears on the instrumented module, or else NULL. */
const ws_option *ws_instrumenting_option(const ws_tool *tool, const char *name);

/* The time between samples, in nanoseconds of CPU time. */
uint64_t ws_sampling_period(const ws_run_options *options);

#endif
