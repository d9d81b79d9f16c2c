#include "cli/options.h"

#include <ctype.h>
#include <string.h>

static const ws_option help_option = {"help", NULL, "show this help", 'h'};

static const ws_option *find_long(const ws_option_vec *options, ws_str name)
{
    WS_EACH (option, options) {
        if (ws_str_is(name, (*option)->name))
            return *option;
    }
    return NULL;
}

static const ws_option *find_short(const ws_option_vec *options, char letter)
{
    WS_EACH (option, options) {
        if ((*option)->letter == letter)
            return *option;
    }
    return NULL;
}

static void add_options(ws_option_vec *options, const ws_option *list)
{
    for (; list && list->name; list++) {
        if (!find_long(options, ws_str_of(list->name)))
            WS_PUSH(options, list);
    }
}

ws_option_vec ws_command_options(const ws_command *command)
{
    ws_option_vec options = {0};
    for (size_t i = 0; i < WS_MAX_OPTION_LISTS; i++)
        add_options(&options, command->options[i]);
    if (find_long(&options, ws_str_of("tool"))) {
        for (const ws_command *const *tool = ws_commands; *tool; tool++) {
            if ((*tool)->runs_guest && strcmp((*tool)->name, "profile") != 0)
                add_options(&options, (*tool)->options[0]);
        }
    }
    WS_PUSH(&options, &help_option);
    return options;
}

static int unknown_option(const ws_command *command, const ws_option_vec *options, const char *word)
{
    ws_text_vec names = {0};
    WS_EACH (option, options)
        WS_PUSH(&names, (*option)->name);
    int length = (int)strcspn(word, "=");
    int dashes = (int)strspn(word, "-");
    char *typed = ws_format("%.*s", length - dashes, word + dashes);
    const char *near = ws_nearest(typed, names.items, names.len);
    free(typed);
    WS_FREE(&names);
    if (near)
        return ws_usage_error(command, "%s has no option %.*s; did you mean --%s?", command->name,
                              length, word, near);
    return ws_usage_error(command, "%s has no option %.*s", command->name, length, word);
}

/* Reads the option at `**next`, and leaves `*next` at its last word. */
static int parse_option(const ws_command *command, const ws_option_vec *options, char ***next,
                        ws_settings *settings)
{
    const char *word = **next;
    const ws_option *option = NULL;
    const char *value = NULL;
    if (word[1] == '-') {
        size_t length = strcspn(word + 2, "=");
        option = find_long(options, (ws_str){word + 2, length});
        value = word[2 + length] ? word + 3 + length : NULL;
    } else if (!find_long(options, (ws_str){word + 1, strcspn(word + 1, "=")})) {
        option = find_short(options, word[1]);
        value = word[2] ? word + 2 : NULL;
    }
    if (!option)
        return unknown_option(command, options, word);
    if (!option->value && value)
        return ws_usage_error(command, "--%s takes no value", option->name);
    if (option->value && !value) {
        value = *++*next;
        if (!value)
            return ws_usage_error(command, "%s needs a value, %s: %s", word, option->value,
                                  option->help);
    }
    ws_settings_add(settings, option->name, value ? value : "");
    return WS_EXIT_OK;
}

int ws_parse_args(const ws_command *command, char **words, ws_args *args)
{
    *args = (ws_args){.operands = words};
    ws_option_vec options = ws_command_options(command);
    int status = WS_EXIT_OK;
    bool options_over = false;
    for (char **next = words; status == WS_EXIT_OK && *next; next++) {
        char *word = *next;
        if (!options_over && strcmp(word, "--") == 0) {
            options_over = true;
            args->after_dashes = args->operand_count == 0;
        } else if (!options_over && word[0] == '-' && word[1] && !isdigit((unsigned char)word[1])) {
            status = parse_option(command, &options, &next, &args->settings);
        } else {
            words[args->operand_count++] = word;
            options_over |= command->runs_guest;
        }
    }
    words[args->operand_count] = NULL;
    WS_FREE(&options);
    return status;
}
