/* A command is a row: dispatch, option parsing and --help all read it. */
#ifndef WS_CLI_COMMAND_H
#define WS_CLI_COMMAND_H

#include "base/settings.h"

enum {
    WS_EXIT_OK = 0,
    WS_EXIT_BAD_INPUT = 1,
    WS_EXIT_USAGE = 2,
    WS_EXIT_FOUND = 99,
    WS_EXIT_FAILED = 125,
    WS_EXIT_TRAPPED = 134,
};

typedef struct ws_option {
    const char *name;  /* without dashes; NULL ends a list */
    const char *value; /* its value's name in --help; NULL for a flag */
    const char *help;
    char letter; /* of the short form, or 0 */
} ws_option;

typedef struct ws_args {
    ws_settings settings;
    char **operands; /* ends with NULL */
    int operand_count;
    bool after_dashes; /* the operands followed a `--`: for a running tool, they are a command */
} ws_args;

enum { WS_MAX_OPTION_LISTS = 8 };

struct ws_out;
struct ws_preparation;

typedef struct ws_command {
    const char *name;
    const char *summary;
    const char *usage;    /* a line for each form, without "wasmscope NAME " */
    const char *examples; /* whole lines */
    /* A tool lists its own options first. `instrument` accepts those of every tool. */
    const ws_option *options[WS_MAX_OPTION_LISTS];
    /* Prints a table that --help shows before the options, such as the formats. May be NULL. */
    void (*print_choices)(struct ws_out *out);
    bool runs_guest; /* a tool: options stop at the first operand, and its failure is 125 */
    bool hidden;     /* from --help: for our own hosts to call */
    int (*run)(const struct ws_command *command, const ws_args *args);
    /* A tool's checks of its own options, so that a mistake stops a command before it starts, and
     * not each module as it loads. The second reads the files that they name. Both may be NULL. */
    bool (*check_usage)(const ws_settings *settings, ws_error *err);
    bool (*check_files)(const ws_settings *settings, ws_error *err);
    /* Lets a tool add settings from a module's debug info: see instrument.h. May be NULL. */
    bool (*prepare)(struct ws_preparation *preparation, ws_error *err);
} ws_command;

/* Ends with NULL. */
extern const ws_command *const ws_commands[];
const ws_command *ws_command_find(const char *name);

/* Prints "wasmscope: MESSAGE" on stderr. Control characters are escaped, but for the newlines of
 * `format` itself. */
void ws_say(const char *format, ...) WS_PRINTF(1, 2);
/* These print, and return the exit status. */
int ws_usage_error(const ws_command *command, const char *format, ...) WS_PRINTF(2, 3);
int ws_command_failed(const ws_command *command, const ws_error *err);

/* The closest of `count` names to a mistyped one, or NULL if none is close. */
const char *ws_nearest(const char *typed, const char *const *names, size_t count);
/* Says that there is no such `what`, before the caller lists those that there are. */
void ws_say_unknown(const char *what, const char *typed, const char *const *names, size_t count);

#endif
