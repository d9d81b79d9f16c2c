/* Messages on stderr. */
#include <stdio.h>
#include <string.h>

#include "base/buf.h"
#include "cli/command.h"
#include "report/progress.h"

static void say(const char *format, va_list args) WS_PRINTF(1, 0);

static void say(const char *format, va_list args)
{
    /* The format's newlines travel as a byte that UTF-8 never has, to tell them from an argument's.
     */
    const char own_newline = '\xff';
    char *marked = ws_strdup(format);
    size_t newlines = 0;
    for (char *at = marked; (at = strchr(at, '\n')); newlines++)
        *at = own_newline;
    ws_buf raw = {0}, shown = {0};
    ws_buf_vprintf(&raw, marked, args);

    ws_buf_put_text(&shown, "wasmscope: ");
    ws_str rest = {(const char *)raw.data, raw.len}, line;
    for (; newlines && ws_str_split(&rest, own_newline, &line); newlines--) {
        ws_buf_put_printable(&shown, line);
        ws_buf_put_u8(&shown, '\n');
    }
    ws_buf_put_printable(&shown, rest);
    if (rest.len)
        ws_buf_put_u8(&shown, '\n');
    ws_progress_end();
    fputs(ws_buf_text(&shown), stderr);
    ws_buf_free(&shown);
    ws_buf_free(&raw);
    free(marked);
}

void ws_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
}

int ws_usage_error(const ws_command *command, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(format, args);
    va_end(args);
    fprintf(stderr, "Try 'wasmscope %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return WS_EXIT_USAGE;
}

int ws_command_failed(const ws_command *command, const ws_error *err)
{
    if (err->kind == WS_ERROR_USAGE)
        return ws_usage_error(command, "%s", ws_explain(err).text);
    ws_say("%s", ws_explain(err).text);
    return command->tool ? WS_EXIT_FAILED : WS_EXIT_BAD_INPUT;
}

const char *ws_nearest(const char *typed, const char *const *names, size_t count)
{
    const char *best = NULL;
    size_t best_distance = strlen(typed) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        bool begun = strlen(typed) > 2 && ws_str_starts(ws_str_of(names[i]), typed);
        size_t distance = begun ? 1 : ws_str_distance(ws_str_of(typed), ws_str_of(names[i]));
        if (distance < best_distance) {
            best = names[i];
            best_distance = distance;
        }
    }
    return best;
}

void ws_say_unknown(const char *what, const char *typed, const char *const *names, size_t count)
{
    const char *near = ws_nearest(typed, names, count);
    if (near)
        ws_say("there is no %s `%s`; did you mean `%s`? These are:", what, typed, near);
    else
        ws_say("there is no %s `%s`; these are:", what, typed);
}
