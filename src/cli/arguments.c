#include "cli/arguments.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "tools/tools.h"

/* getopt_long gives an option without a letter as this plus its position. */
enum { FIRST_LONG = 256 };

static const ws_option help_option = {"help", .help = "show this help", 'h'};

static const ws_option *find(const ws_option_vec *options, ws_str name)
{
    WS_EACH (option, options) {
        if (ws_str_is(name, (*option)->name))
            return *option;
    }
    return NULL;
}

static void add_options(ws_option_vec *options, const ws_option *table)
{
    for (; table && table->name; table++) {
        if (!find(options, ws_str_of(table->name)))
            WS_PUSH(options, table);
    }
}

ws_option_vec ws_command_options(const ws_command *command)
{
    ws_option_vec options = {0};
    for (size_t i = 0; i < WS_MAX_OPTION_TABLES; i++)
        add_options(&options, command->options[i]);
    if (command->instruments) {
        add_options(&options, ws_run_symbols_table);
        add_options(&options, ws_probe_table);
        for (const ws_tool *const *tool = ws_tools; *tool; tool++)
            add_options(&options, (*tool)->options);
    }
    WS_PUSH(&options, &help_option);
    return options;
}

typedef struct parser {
    const ws_command *command;
    ws_option_vec options;
    WS_VEC(struct option) longs;
    ws_buf letters;
    char **words;
    int count;
} parser;

static void describe_to_getopt(parser *p)
{
    ws_buf_put_text(&p->letters, "+:"); /* it reorders nothing, and prints nothing */
    WS_EACH (each, &p->options) {
        const ws_option *option = *each;
        int code = option->letter ? option->letter : FIRST_LONG + (int)p->longs.len;
        WS_PUSH(&p->longs, (struct option){option->name, option->value != NULL, NULL, code});
        if (option->letter)
            ws_buf_printf(&p->letters, "%c%s", option->letter, option->value ? ":" : "");
    }
    WS_PUSH(&p->longs, (struct option){0});
    optind = 0;               /* starts afresh, at the word after the name */
    getopt(1, p->words, "+"); /* NOLINT(bugprone-unused-return-value): it is given no word */
}

static bool unknown_option(const parser *p, const char *word, ws_str name, ws_error *err)
{
    ws_text_vec names = {0};
    WS_EACH (option, &p->options)
        WS_PUSH(&names, (*option)->name);
    char *typed = ws_format("%.*s", WS_STR_ARGS(name));
    const char *near = ws_nearest(typed, names.items, names.len);
    free(typed);
    WS_FREE(&names);
    return ws_fail_usage(err, "%s has no option %.*s", p->command->name, (int)strcspn(word, "="),
                         word) ||
           (near && ws_advise(err, "did you mean --%s?", near));
}

static bool read_option(parser *p, ws_args *args, ws_error *err)
{
    const char *word = p->words[optind];
    bool is_long = word[1] == '-';
    ws_str name = {word + 1 + is_long, strcspn(word + 1 + is_long, "=")};
    /* getopt_long would take an abbreviation, which a later option could make ambiguous, and would
     * read `-output` as `-o utput`. */
    if (is_long != (find(&p->options, name) != NULL))
        return unknown_option(p, word, name, err);
    int code = getopt_long(p->count, p->words, ws_buf_text(&p->letters), p->longs.items, NULL);
    bool failed = code == '?' || code == ':';
    size_t at = 0;
    while (at < p->options.len && p->longs.items[at].val != (failed ? optopt : code))
        at++;
    if (at == p->options.len)
        return unknown_option(p, word, name, err);
    const ws_option *option = p->options.items[at];
    if (code == '?')
        return ws_fail_usage(err, "--%s takes no value", option->name);
    if (code == ':')
        return ws_fail_usage(err, "%s needs a value, %s: %s", word, option->value, option->help);
    args->help |= option == &help_option;
    WS_PUSH(&args->arguments, (ws_argument){option->name, option->value ? optarg : ""});
    return true;
}

static bool read_words(parser *p, ws_args *args, ws_error *err)
{
    for (bool options_over = false; optind < p->count;) {
        char *word = p->words[optind];
        if (!options_over && strcmp(word, "--") == 0) {
            options_over = true;
            args->after_dashes = args->operand_count == 0;
            optind++;
        } else if (options_over || word[0] != '-' || !word[1] || isdigit((unsigned char)word[1])) {
            args->operands[args->operand_count++] = word;
            options_over |= p->command->tool != NULL;
            optind++;
        } else if (!read_option(p, args, err)) {
            return false;
        }
    }
    args->operands[args->operand_count] = NULL;
    return true;
}

bool ws_parse_args(const ws_command *command, char **words, ws_args *args, ws_error *err)
{
    *args = (ws_args){.operands = words + 1, .fields = ws_alloc(1, command->fields_size)};
    parser p = {command, ws_command_options(command), .words = words};
    while (words[p.count])
        p.count++;
    describe_to_getopt(&p);
    bool ok = read_words(&p, args, err);
    for (size_t i = 0; ok && command->fields_size && i < WS_MAX_OPTION_TABLES; i++)
        ok = ws_options_bind(command->options[i], &args->arguments, args->fields, err);
    WS_FREE(&p.options);
    WS_FREE(&p.longs);
    ws_buf_free(&p.letters);
    return ok;
}

void ws_args_free(const ws_command *command, ws_args *args)
{
    for (size_t i = 0; command->fields_size && i < WS_MAX_OPTION_TABLES; i++)
        ws_options_release(command->options[i], args->fields);
    free(args->fields);
    WS_FREE(&args->arguments);
}
