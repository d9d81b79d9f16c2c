/* A command is a row: dispatch, option parsing and --help all read it. */
#ifndef WS_CLI_COMMAND_H
#define WS_CLI_COMMAND_H

#include "analysis/options.h"
#include "run/run.h"

typedef struct ws_args {
    ws_arguments arguments; /* the options as they were typed */
    void *fields;           /* the same, bound to the command's struct */
    char **operands;        /* ends with NULL */
    int operand_count;
    bool after_dashes; /* the operands followed a `--`: for a tool, they are a command */
    bool help;
} ws_args;

enum { WS_MAX_OPTION_TABLES = 8 };

typedef struct ws_command {
    const char *name;
    const char *summary;
    const char *usage;    /* a line for each form, without "wasmscope NAME " */
    const char *examples; /* whole lines */
    /* Tables over one struct, and its size. */
    const ws_option *options[WS_MAX_OPTION_TABLES];
    size_t fields_size;
    /* It also accepts the options of every tool that has a pass, and binds them itself. */
    bool instruments;
    /* Set if the command runs a tool. Its options then stop at the first operand. */
    const ws_tool *tool;
    /* Prints a table that --help shows before the options, such as the formats. May be NULL. */
    void (*print_choices)(ws_out *out);
    bool hidden; /* from --help: for our own hosts and tests to call */
    int (*run)(const struct ws_command *command, const ws_args *args);
    /* In place of `run`, for a command that describes the others. The table ends with NULL. */
    int (*describe)(const struct ws_command *command, const ws_args *args,
                    const struct ws_command *const *commands);
} ws_command;

/* Prints "wasmscope: MESSAGE" on stderr. Control characters are escaped, but for the newlines of
 * `format` itself. */
void ws_say(const char *format, ...) WS_PRINTF(1, 2);
/* These print, and return the exit status. `command` may be NULL in the first. */
int ws_usage_error(const ws_command *command, const char *format, ...) WS_PRINTF(2, 3);
int ws_command_failed(const ws_command *command, const ws_error *err);

/* The closest of `count` names to a mistyped one, or NULL if none is close. */
const char *ws_nearest(const char *typed, const char *const *names, size_t count);
/* Says that there is no such `what`, before the caller lists those that there are. */
void ws_say_unknown(const char *what, const char *typed, const char *const *names, size_t count);

#endif
