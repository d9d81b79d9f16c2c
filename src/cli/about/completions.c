/* Shell completions, from the table of commands. */
#include <stdio.h>
#include <string.h>

#include "cli/arguments.h"

static void print_names(const ws_command *const *commands)
{
    for (const ws_command *const *row = commands; *row; row++) {
        if (!(*row)->hidden)
            printf("%s ", (*row)->name);
    }
}

/* The arms of a `case` that sets $offers to a command's options. */
static void print_cases(const ws_command *const *commands)
{
    for (const ws_command *const *row = commands; *row; row++) {
        ws_option_vec options = ws_command_options(*row);
        printf("    %s) offers='", (*row)->name);
        WS_EACH (option, &options)
            printf("--%s ", (*option)->name);
        puts("' ;;");
        WS_FREE(&options);
    }
}

static void print_bash(const ws_command *const *commands)
{
    fputs("_wasmscope() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} offers=''\n"
          "    [[ $word == -* ]] && case ${COMP_WORDS[1]} in\n",
          stdout);
    print_cases(commands);
    fputs("    esac\n    [[ $COMP_CWORD == 1 ]] && offers='", stdout);
    print_names(commands);
    puts("'\n    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$word\")\n}\n"
         "complete -o default -F _wasmscope wasmscope");
}

static void print_zsh(const ws_command *const *commands)
{
    fputs("#compdef wasmscope\nlocal offers=''\n[[ $PREFIX == -* ]] && case $words[2] in\n",
          stdout);
    print_cases(commands);
    fputs("esac\n(( CURRENT == 2 )) && offers='", stdout);
    print_names(commands);
    puts("'\nif [[ -n $offers ]]; then compadd -- ${=offers}; else _files; fi");
}

static void print_fish_description(const char *text)
{
    fputs(" -d '", stdout);
    for (; *text; text++)
        printf("%s%c", strchr("'\\", *text) ? "\\" : "", *text);
    puts("'");
}

static void print_fish(const ws_command *const *commands)
{
    for (const ws_command *const *row = commands; *row; row++) {
        if ((*row)->hidden)
            continue;
        printf("complete -c wasmscope -n __fish_use_subcommand -f -a %s", (*row)->name);
        print_fish_description((*row)->summary);
        ws_option_vec options = ws_command_options(*row);
        WS_EACH (option, &options) {
            printf("complete -c wasmscope -n '__fish_seen_subcommand_from %s' -l %s%s",
                   (*row)->name, (*option)->name, (*option)->value ? " -r" : "");
            print_fish_description((*option)->help);
        }
        WS_FREE(&options);
    }
}

static int describe(const ws_command *command, const ws_args *args,
                    const ws_command *const *commands)
{
    ws_str shell = ws_str_of(args->operand_count == 1 ? args->operands[0] : NULL);
    if (ws_str_is(shell, "bash"))
        print_bash(commands);
    else if (ws_str_is(shell, "zsh"))
        print_zsh(commands);
    else if (ws_str_is(shell, "fish"))
        print_fish(commands);
    else
        return ws_usage_error(command, "name a shell: bash, zsh or fish");
    return WS_EXIT_OK;
}

const ws_command ws_cmd_completions = {
    .name = "completions",
    .summary = "print a shell's completion script",
    .usage = "bash|zsh|fish",
    .examples = "source <(wasmscope completions bash)",
    .describe = describe,
};
