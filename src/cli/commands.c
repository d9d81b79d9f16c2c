#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/running/tool.h"
#include "tools/tools.h"

#define WS_COMMAND(name) extern const ws_command ws_cmd_##name;
#include "cli/commands.def"
#undef WS_COMMAND

typedef struct table {
    WS_VEC(const ws_command *) rows; /* the tools, the other commands, then NULL */
    ws_arena arena;
} table;

static void list_commands(table *commands)
{
    for (const ws_tool *const *tool = ws_tools; *tool; tool++) {
        ws_command *row = WS_NEW(&commands->arena, ws_command, 1);
        *row = ws_tool_command(*tool);
        WS_PUSH(&commands->rows, row);
    }
#define WS_COMMAND(name) WS_PUSH(&commands->rows, &ws_cmd_##name);
#include "cli/commands.def"
#undef WS_COMMAND
    WS_PUSH(&commands->rows, NULL);
}

static const ws_command *find(const ws_command *const *commands, const char *name)
{
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

static int unknown_command(const ws_command *const *commands, const char *word)
{
    if (ws_str_ends(ws_str_of(word), ".wasm"))
        return ws_usage_error(NULL, "name a tool first, as in: wasmscope profile %s", word);
    ws_text_vec names = {0};
    for (const ws_command *const *row = commands; *row; row++) {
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

static int run_command(const ws_command *const *commands, const ws_command *command, char **words)
{
    ws_args args;
    ws_error err;
    int status = WS_EXIT_OK;
    if (!ws_parse_args(command, words, &args, &err))
        status = ws_command_failed(command, &err);
    else if (args.help)
        ws_print_help(command);
    else
        status = command->run ? command->run(command, &args)
                              : command->describe(command, &args, commands);
    ws_args_free(command, &args);
    return status;
}

static int dispatch(const ws_command *const *commands, char **words)
{
    if (!words[0])
        return ws_usage_error(NULL, "name a tool or a command, as in: wasmscope profile app.wasm");
    ws_str first = ws_str_of(words[0]);
    if (ws_str_is(first, "--version") || ws_str_is(first, "-V") || ws_str_is(first, "version")) {
        puts("wasmscope " WS_VERSION);
        return WS_EXIT_OK;
    }
    bool help = ws_str_is(first, "--help") || ws_str_is(first, "-h") || ws_str_is(first, "help");
    if (help && !words[1]) {
        ws_print_overview(commands);
        return WS_EXIT_OK;
    }
    const ws_command *command = find(commands, words[help]);
    if (!command)
        return unknown_command(commands, words[help]);
    if (!help)
        return run_command(commands, command, words);
    ws_print_help(command);
    return WS_EXIT_OK;
}

int ws_dispatch(char **words)
{
    table commands = {0};
    list_commands(&commands);
    int status = dispatch(commands.rows.items, words);
    WS_FREE(&commands.rows);
    ws_arena_free(&commands.arena);
    return status;
}
