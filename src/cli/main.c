#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/destination.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "report/out.h"

static void out_of_memory(void)
{
    fputs("wasmscope: out of memory\n", stderr);
    _exit(WS_EXIT_FAILED);
}

/* So that a write past `ulimit -f` fails like any other. Unlike SIG_IGN, no child inherits it. */
static void ignore(int signal_number)
{
    (void)signal_number;
}

static int unknown_command(const char *word)
{
    if (ws_str_ends(ws_str_of(word), ".wasm"))
        return ws_usage_error(NULL, "name a tool first, as in: wasmscope profile %s", word);
    ws_text_vec names = {0};
    for (const ws_command *const *row = ws_commands; *row; row++) {
        if (!(*row)->hidden)
            WS_PUSH(&names, (*row)->name);
    }
    WS_PUSH(&names, "--help");
    WS_PUSH(&names, "--version");
    const char *near = ws_nearest(word, names.items, names.len);
    WS_FREE(&names);
    if (near)
        return ws_usage_error(NULL, "there is no command '%s'; did you mean '%s'?", word, near);
    return ws_usage_error(NULL, "there is no command '%s'", word);
}

static int check_and_run(const ws_command *command, const ws_args *args)
{
    ws_error err;
    if ((command->check_usage && !command->check_usage(&args->settings, &err)) ||
        (command->runs_guest && !ws_destination_check(&args->settings, &err)))
        return ws_usage_error(command, "%s", err.message);
    return command->run(command, args);
}

static int run_command(const ws_command *command, char **words)
{
    ws_args args;
    int status = ws_parse_args(command, words, &args);
    if (status == WS_EXIT_OK && ws_settings_has(&args.settings, "help"))
        ws_print_help(command);
    else if (status == WS_EXIT_OK)
        status = check_and_run(command, &args);
    WS_FREE(&args.settings);
    return status;
}

static int dispatch(char **words)
{
    if (!words[0])
        return ws_usage_error(NULL, "name a tool or a command, as in: wasmscope profile app.wasm");
    ws_str first = ws_str_of(words[0]);
    if (ws_str_is(first, "--version") || ws_str_is(first, "-V") || ws_str_is(first, "version")) {
        puts("wasmscope " WS_VERSION);
        return WS_EXIT_OK;
    }
    if (ws_str_is(first, "--help") || ws_str_is(first, "-h") || ws_str_is(first, "help")) {
        const ws_command *topic = words[1] ? ws_command_find(words[1]) : NULL;
        if (words[1] && !topic)
            return unknown_command(words[1]);
        ws_print_help(topic);
        return WS_EXIT_OK;
    }
    const ws_command *command = ws_command_find(words[0]);
    return command ? run_command(command, words + 1) : unknown_command(words[0]);
}

int main(int argc, char **argv)
{
    ws_on_out_of_memory(out_of_memory);
    ws_out_before_showing(ws_progress_end);
    signal(SIGXFSZ, ignore);
    int status = dispatch(argv + (argc > 0));
    ws_progress_end();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == WS_EXIT_OK && errno != EPIPE) {
        ws_say("cannot write the output: %s", strerror(errno));
        status = WS_EXIT_BAD_INPUT;
    }
    return status;
}
