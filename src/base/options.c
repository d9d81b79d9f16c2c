#include "base/options.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/buf.h"

const ws_option *ws_option_find(const ws_option *table, const char *name)
{
    for (; table && table->name; table++) {
        if (strcmp(table->name, name) == 0)
            return table;
    }
    return NULL;
}

static bool read_number(const ws_option *option, const char *text, ws_number *number, ws_error *err)
{
    number->given = true;
    if (!ws_str_to_size(ws_str_of(text), &number->value))
        return ws_fail_usage(err, "--%s takes a whole number, such as 500 or 64M, not '%s'",
                             option->name, text);
    if (option->most && (number->value < option->least || number->value > option->most))
        return ws_fail_usage(err, "--%s takes a number from %" PRIu64 " to %" PRIu64, option->name,
                             option->least, option->most);
    return number->value >= option->least ||
           ws_fail_usage(err, "--%s must be at least %" PRIu64, option->name, option->least);
}

/* Reads a number that is not negative, and returns the text after it, or NULL. */
static const char *read_quantity(const char *text, double *value)
{
    char *unit;
    *value = strtod(text, &unit);
    return unit != text && isfinite(*value) && *value >= 0 ? unit : NULL;
}

static bool read_percent(const ws_option *option, const char *text, ws_percentage *percent,
                         ws_error *err)
{
    percent->given = true;
    const char *unit = read_quantity(text, &percent->value);
    return (unit && (!*unit || strcmp(unit, "%") == 0)) ||
           ws_fail_usage(err, "--%s takes a percentage, such as 2%% or 0.5%%, not '%s'",
                         option->name, text);
}

static bool read_duration(const ws_option *option, const char *text, ws_duration *duration,
                          ws_error *err)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {{"", 1e9}, {"m", 6e10}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    double number;
    const char *unit = read_quantity(text, &number);
    for (size_t i = 0; unit && i < WS_COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0) {
            *duration =
                (ws_duration){true, (uint64_t)WS_MIN(number * units[i].nanoseconds + 0.5, 0x1p62)};
            return true;
        }
    }
    return ws_fail_usage(err, "--%s takes a time, such as 1.5s or 200ms, not '%s'", option->name,
                         text);
}

static bool read_choice(const ws_option *option, const char *text, ws_choice *choice, ws_error *err)
{
    *choice = (ws_choice){.given = true};
    for (ws_str rest = ws_str_of(option->value), word; ws_str_split(&rest, '|', &word);
         choice->value++) {
        if (ws_str_is(word, text))
            return true;
    }
    ws_buf words = {0};
    for (ws_str rest = ws_str_of(option->value), word; ws_str_split(&rest, '|', &word);)
        ws_buf_printf(&words, "%s%.*s",
                      !words.len ? ""
                      : rest.len ? ", "
                                 : " or ",
                      WS_STR_ARGS(word));
    ws_fail_usage(err, "--%s takes %s, not '%s'", option->name, ws_buf_text(&words), text);
    ws_buf_free(&words);
    return false;
}

static bool set_field(const ws_option *option, const char *text, void *field, ws_error *err)
{
    switch (option->field.type) {
    case WS_FIELD_FLAG:
        *(bool *)field = true;
        break;
    case WS_FIELD_TEXT:
        *(const char **)field = text;
        break;
    case WS_FIELD_TEXTS:
        WS_PUSH((ws_text_vec *)field, text);
        break;
    case WS_FIELD_NUMBER:
        return read_number(option, text, field, err);
    case WS_FIELD_PERCENT:
        return read_percent(option, text, field, err);
    case WS_FIELD_DURATION:
        return read_duration(option, text, field, err);
    case WS_FIELD_CHOICE:
        return read_choice(option, text, field, err);
    }
    return true;
}

bool ws_options_bind(const ws_option *table, const ws_arguments *arguments, void *fields,
                     ws_error *err)
{
    WS_EACH (argument, arguments) {
        const ws_option *option = ws_option_find(table, argument->name);
        if (option &&
            !set_field(option, argument->value, (char *)fields + option->field.offset, err))
            return false;
    }
    return true;
}

void ws_options_release(const ws_option *table, void *fields)
{
    for (; table && table->name; table++) {
        if (table->field.type == WS_FIELD_TEXTS)
            WS_FREE((ws_text_vec *)((char *)fields + table->field.offset));
    }
}
