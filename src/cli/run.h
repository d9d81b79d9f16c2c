/* What every running tool shares. A tool's command is then:
 *
 *     static int run(const ws_command *command, const ws_args *args)
 *     {
 *         return ws_run_tool(command, args, &ws_pass_NAME, NULL);
 *     }
 *     const ws_command ws_cmd_NAME = {
 *         .name = "NAME", .usage = WS_RUN_USAGE, .runs_guest = true, .run = run,
 *         .options = {own_options, ws_run_options, ws_probe_options}, ...};
 *
 * The settings that reach its pass are those of its own options, and of ws_probe_options. */
#ifndef WS_CLI_RUN_H
#define WS_CLI_RUN_H

#include "cli/command.h"
#include "engine/engine.h"
#include "probes/probe.h"

#define WS_RUN_USAGE "[OPTIONS] app.wasm [ARGS...]\n[OPTIONS] -- node app.js"

/* -o, --dir, --env, --invoke, --stack-size, --symbols, --module, --quiet */
extern const ws_option ws_run_options[];
/* For tools that instrument: --deterministic */
extern const ws_option ws_probe_options[];

/* Any of these may be left out. */
typedef struct ws_run_hooks {
    ws_engine_hooks engine;
    /* In the embedded engine, before the run, with engine.context. `chunks` are those that describe
     * the module in the recording, so ws_recording_of reads its plan, behind a file header. */
    void (*instrumented)(void *context, ws_bytes chunks);
    /* With engine.context: before a command starts, and when any run has ended. */
    void (*recording)(void *context, const char *path);
    void (*ended)(void *context);
} ws_run_hooks;

/* Runs the module or the Node command in `args`, prints the summary and returns the exit status.
 * With a NULL `pass`, the module runs as it is. `hooks` may be NULL. */
int ws_run_tool(const ws_command *command, const ws_args *args, const ws_pass *pass,
                const ws_run_hooks *hooks);

/* Whether the operands are a command, and not a module for the embedded engine. */
bool ws_runs_command(const ws_args *args);
/* Before a command starts: WS_EXIT_OK, or else the exit status, after saying what is wrong. */
int ws_check_command_options(const ws_command *command, const ws_settings *settings);

/* The two ends of ws_run_tool, for a tool that starts a command by itself. The first creates the
 * recording and writes its first chunk; NULL on failure. The second writes the last, closes the
 * writer, prints the summary and returns the exit status. `reason` is as for ws_writer_end. */
ws_writer *ws_run_begin(const ws_command *command, const ws_args *args, const char *engine,
                        ws_error *err);
int ws_run_end(const ws_args *args, ws_writer *writer, int status, const char *reason);

#endif
