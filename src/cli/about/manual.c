/* The man page, from the table of commands. */
#include <stdio.h>

#include "cli/arguments.h"
#include "cli/help.h"

/* One line of text, which roff must not take for a request. */
static void print_roff(ws_str text)
{
    fputs("\\&", stdout);
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '\\' || text.data[i] == '-')
            fputs(text.data[i] == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(text.data[i]);
    }
    putchar('\n');
}

static void print_lines(const char *prefix, const char *lines)
{
    puts(".PP\n.EX");
    ws_str rest = ws_str_of(lines), line;
    while (ws_str_split(&rest, '\n', &line)) {
        char *whole = ws_format("%s%.*s", prefix, WS_STR_ARGS(line));
        print_roff(ws_str_of(whole));
        free(whole);
    }
    puts(".EE");
}

static void print_command(const ws_command *command)
{
    char *prefix = ws_format("wasmscope %s ", command->name);
    printf(".SS %s\n", command->name);
    print_roff(ws_str_of(command->summary));
    print_lines(prefix, command->usage);
    free(prefix);
    ws_option_vec options = ws_command_options(command);
    WS_EACH (option, &options) {
        char *label = ws_option_label(*option);
        puts(".TP\n.B");
        print_roff(ws_str_of(label));
        print_roff(ws_str_of((*option)->help));
        free(label);
    }
    WS_FREE(&options);
    puts(".PP\nExamples:");
    print_lines("", command->examples);
}

static int describe(const ws_command *self, const ws_args *args, const ws_command *const *commands)
{
    (void)self;
    (void)args;
    puts(".TH WASMSCOPE 1 \"\" \"wasmscope " WS_VERSION "\"\n"
         ".SH NAME\nwasmscope \\- perf and Valgrind for WebAssembly\n"
         ".SH DESCRIPTION\n"
         "A tool runs a module in the embedded engine, or watches every module that a Node command "
         "loads, and writes a recording. The other commands read it. A tool's options come before "
         "the module, and what follows the module belongs to the guest.\n"
         ".SH COMMANDS");
    for (const ws_command *const *row = commands; *row; row++) {
        if (!(*row)->hidden)
            print_command(*row);
    }
    puts(".SH EXIT STATUS\nA tool exits as the guest did, but for these.\n"
         ".TP\n.B 1\nBad input to a command that runs nothing.\n"
         ".TP\n.B 2\nWrong usage.\n"
         ".TP\n.B 98\ncheck found nothing, but checked no heap. \\-\\-allow\\-unchecked makes it "
         "0.\n"
         ".TP\n.B 99\ncheck found something, diff is over budget, or verify failed.\n"
         ".TP\n.B 125\nwasmscope itself failed, or refused the module.\n"
         ".TP\n.B 134\nThe guest trapped, and nothing was found.\n"
         ".SH ENVIRONMENT\n"
         ".TP\n.B WASMSCOPE_CACHE\nThe cache directory; by default wasmscope in $XDG_CACHE_HOME or "
         "~/.cache.\n"
         ".TP\n.B WASMSCOPE_WASMTIME\nThe libwasmtime.so to load.\n"
         ".TP\n.B WASMSCOPE_JOBS\nHow many threads rewrite a module.\n"
         ".TP\n.B NO_COLOR\nTurns colour off.\n"
         ".SH SEE ALSO\nThe manual, in share/doc/wasmscope under the installation's prefix.");
    return WS_EXIT_OK;
}

const ws_command ws_cmd_manual = {
    .name = "manual",
    .summary = "print the man page",
    .usage = "",
    .examples = "wasmscope manual | man -l -",
    .hidden = true,
    .describe = describe,
};
