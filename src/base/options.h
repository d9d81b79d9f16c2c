/* Options as typed fields of a struct.
 *
 * A table of ws_option says which field each option sets, and the field's C type decides how the
 * option's text is read. A zeroed struct has no option given. Strings are borrowed. */
#ifndef WS_BASE_OPTIONS_H
#define WS_BASE_OPTIONS_H

#include "base/error.h"
#include "base/str.h"
#include "base/vec.h"

/* A whole number, with an optional K, M or G. */
typedef struct ws_number {
    bool given;
    uint64_t value;
} ws_number;

/* Such as "2%" or "0.5". */
typedef struct ws_percentage {
    bool given;
    double value;
} ws_percentage;

/* Such as "1.5s" or "200ms", and seconds without a unit. The value is in nanoseconds. */
typedef struct ws_duration {
    bool given;
    uint64_t value;
} ws_duration;

/* One of the words of ws_option.value, such as "lost|live|none". The value is its position. */
typedef struct ws_choice {
    bool given;
    unsigned value;
} ws_choice;

/* The value of one of those four, or the default if the option was not given. */
#define WS_GIVEN_OR(option, otherwise) ((option).given ? (option).value : (otherwise))

typedef enum ws_option_type {
    WS_FIELD_FLAG,  /* bool */
    WS_FIELD_TEXT,  /* const char *: the last value, or NULL */
    WS_FIELD_TEXTS, /* ws_text_vec: every value, in order */
    WS_FIELD_NUMBER,
    WS_FIELD_PERCENT,
    WS_FIELD_DURATION,
    WS_FIELD_CHOICE,
} ws_option_type;

typedef struct ws_option_field {
    ws_option_type type;
    size_t offset;
} ws_option_field;

#define WS_FIELD(owner, member)           \
    {_Generic(((owner *)0)->member,       \
         bool: WS_FIELD_FLAG,             \
         const char *: WS_FIELD_TEXT,     \
         ws_text_vec: WS_FIELD_TEXTS,     \
         ws_number: WS_FIELD_NUMBER,      \
         ws_percentage: WS_FIELD_PERCENT, \
         ws_duration: WS_FIELD_DURATION,  \
         ws_choice: WS_FIELD_CHOICE),     \
     offsetof(owner, member)}

typedef struct ws_option {
    const char *name;  /* without dashes; NULL ends a table */
    const char *value; /* its value's name in --help; NULL for a flag */
    ws_option_field field;
    const char *help;
    char letter;          /* of the short form, or 0 */
    uint64_t least, most; /* of a number; a `most` of 0 sets no limit */
    bool reads_file;      /* its value may name an input file */
} ws_option;

/* An option as the user typed it. This form is what a recording keeps, what a cache key is made of,
 * and what a JavaScript host passes back to us. */
typedef struct ws_argument {
    const char *name;  /* the long option, without its dashes */
    const char *value; /* "" for a flag */
} ws_argument;

typedef WS_VEC(ws_argument) ws_arguments;

/* NULL if the table, which may be NULL, has no such option. */
const ws_option *ws_option_find(const ws_option *table, const char *name);

/* Sets the fields of `*fields` from those arguments that the table lists. A bad value is a
 * WS_ERROR_USAGE. Release the fields whether or not this succeeds. */
bool ws_options_bind(const ws_option *table, const ws_arguments *arguments, void *fields,
                     ws_error *err);
void ws_options_release(const ws_option *table, void *fields);

#endif
