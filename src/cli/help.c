#include "cli/help.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "report/out.h"

enum { WIDEST = 100 };

static int help_width(void)
{
    size_t width = ws_out_to(STDOUT_FILENO).width;
    return width ? (int)WS_MIN(width, WIDEST) : WIDEST;
}

/* A label, then its text wrapped in a column that starts at `indent`. */
static void print_entry(const char *label, int indent, const char *text)
{
    int width = help_width();
    indent = WS_MIN(indent, width / 3);
    int column = printf("  %s", label);
    bool fresh = true;
    ws_str rest = ws_str_of(text), word;
    while (ws_str_split(&rest, ' ', &word)) {
        if (fresh ? column + 2 > indent : column + 1 + (int)word.len >= width) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", WS_MAX(indent - column, 1), "", WS_STR_ARGS(word));
        fresh = false;
    }
    putchar('\n');
}

static void print_title(const char *label, const char *text)
{
    ws_out out = ws_out_to(STDOUT_FILENO);
    ws_print_note(&out, WS_PLAIN, label, "%s", text);
    ws_out_finish(&out);
}

static void print_commands(const ws_command *const *commands, const char *heading, bool tools)
{
    printf("\n%s:\n", heading);
    for (const ws_command *const *row = commands; *row; row++) {
        if (((*row)->tool != NULL) == tools && !(*row)->hidden)
            print_entry((*row)->name, 15, (*row)->summary);
    }
}

void ws_print_overview(const ws_command *const *commands)
{
    print_title("wasmscope ",
                "shows what a WebAssembly module does when it runs, without rebuilding it.");
    puts("\nUsage:\n"
         "  wasmscope TOOL [OPTIONS] app.wasm [ARGS...]\n"
         "  wasmscope TOOL [OPTIONS] -- node app.js\n"
         "  wasmscope COMMAND [OPTIONS] ...");
    print_commands(commands, "Tools, which run a program and record it", true);
    print_commands(commands, "Other commands", false);
    puts("\nExamples:\n"
         "  wasmscope profile app.wasm\n"
         "  wasmscope check -- npm test\n"
         "  wasmscope view\n"
         "\nEach has a --help of its own.");
}

char *ws_option_label(const ws_option *option)
{
    char letter[] = {'-', option->letter, ',', ' ', 0};
    return ws_format("%s--%s%s%s", option->letter ? letter : "", option->name,
                     option->value ? " " : "", option->value ? option->value : "");
}

void ws_print_help(const ws_command *command)
{
    char *title = ws_format("wasmscope %s: ", command->name);
    print_title(title, command->summary);
    free(title);
    puts("\nUsage:");
    ws_str rest = ws_str_of(command->usage), line;
    while (ws_str_split(&rest, '\n', &line))
        printf("  wasmscope %s %.*s\n", command->name, WS_STR_ARGS(line));

    if (command->print_choices) {
        putchar('\n');
        fflush(stdout);
        ws_out out = ws_out_to(STDOUT_FILENO);
        command->print_choices(&out);
        ws_out_finish(&out);
    }

    puts("\nOptions:");
    ws_option_vec options = ws_command_options(command);
    WS_EACH (option, &options) {
        char *label = ws_option_label(*option);
        print_entry(label, 28, (*option)->help);
        free(label);
    }
    WS_FREE(&options);

    rest = ws_str_of(command->examples);
    if (rest.len)
        puts("\nExamples:");
    while (ws_str_split(&rest, '\n', &line))
        printf("  %.*s\n", WS_STR_ARGS(line));
}
