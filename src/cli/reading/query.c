#include <string.h>
#include <unistd.h>

#include "cli/reading/shared.h"
#include "report/export.h"

static const ws_question *find_question(const char *name)
{
    const ws_question *const *question = ws_questions;
    while (*question && !(name && strcmp((*question)->name, name) == 0))
        question++;
    return *question;
}

static bool can_answer(const ws_question *question, const ws_analysis *analysis)
{
    for (ws_str rest = ws_str_of(question->tools), word; ws_str_split(&rest, ' ', &word);) {
        if (ws_is_recorded_by(analysis, word))
            return true;
    }
    return false;
}

static void print_questions(ws_out *out)
{
    ws_grid grid = {0};
    ws_grid_column(&grid, "question", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "recorded by", WS_COLUMN_TEXT);
    for (const ws_question *const *row = ws_questions; *row; row++) {
        ws_grid_cell(&grid, WS_BOLD, "%s %s", (*row)->name, (*row)->usage ? (*row)->usage : "");
        ws_grid_cell(&grid, WS_PLAIN, "%s", (*row)->tools);
        ws_grid_remark(&grid, "%s", (*row)->summary);
    }
    ws_grid_print(&grid, out);
}

static int list_questions(const char *typed)
{
    ws_text_vec names = {0};
    for (const ws_question *const *row = ws_questions; *row; row++)
        WS_PUSH(&names, (*row)->name);
    if (typed)
        ws_say_unknown("question", typed, names.items, names.len);
    else
        ws_say("query needs a question, one of these:");
    WS_FREE(&names);
    ws_out out = ws_out_to(STDERR_FILENO);
    print_questions(&out);
    ws_out_finish(&out);
    return WS_EXIT_USAGE;
}

static ws_verdict ask(const ws_question *question, ws_analysis *analysis, char *const *operands,
                      ws_out *out, ws_error *err)
{
    if (can_answer(question, analysis))
        return question->answer(analysis, operands, out, err);
    ws_fail(err, "%s was recorded by `%s`", analysis->recording->path, analysis->tool->name);
    ws_advise(err, "to ask for `%s`, record with `wasmscope %.*s`", question->name,
              (int)strcspn(question->tools, " "), question->tools);
    return WS_VERDICT_ERROR;
}

static int run(const ws_command *command, const ws_args *args)
{
    char *const *words = args->operands;
    bool names_recording =
        args->operand_count > 1
            ? find_question(words[1]) || !find_question(words[0])
            : words[0] && !find_question(words[0]) && access(words[0], F_OK) == 0;
    const char *path = names_recording ? *words++ : NULL;
    const ws_question *question = find_question(*words);
    if (!question)
        return list_questions(*words);

    ws_error err;
    ws_analysis *analysis = ws_open_operand(path, args, &err);
    if (!analysis && !(path && question->answer_file))
        return ws_command_failed(command, &err);
    ws_out out = ws_out_to(STDOUT_FILENO);
    if (!analysis)
        return ws_exit_status(command, question->answer_file(path, args->fields, &out, &err), &out,
                              &err);
    int status =
        ws_exit_status(command, ask(question, analysis, words + 1, &out, &err), &out, &err);
    ws_say_warnings(analysis);
    ws_analysis_close(analysis);
    return status;
}

static const ws_option table[] = {
    {"json", NULL, WS_READ(json), "print JSON Lines: one object for each row"},
    {"function", "FUNCTION", WS_READ(functions), "only this function: a name, a glob or an index"},
    {"last", "N", WS_READ(last), "calls, steps, writes, reads: only the last N"},
    {"failed", NULL, WS_READ(failed), "calls: only those that threw, trapped or gave a WASI error"},
    {"memory", "ADDRESS+SIZE", WS_READ(memory),
     "state: show this range of memory; may be repeated"},
    {"shard-size", "N", WS_READ(shard_size), "verify: steps in a shard (default 1M)", .least = 1},
    {"instance", "N", WS_READ(instance),
     "a trace's questions: this instance (default: the longest)"},
    {"thread", "THREAD", WS_READ(threads), "only this thread: ID, PROCESS/ID or a name"},
    {0},
};

const ws_command ws_cmd_query = {
    .name = "query",
    .summary = "ask a recording about its calls, heap events or steps",
    .usage = "[RECORDING] QUESTION [OPERANDS...] [OPTIONS]",
    .examples = "wasmscope query    # lists the questions\n"
                "wasmscope query wasmscope.wscope calls\n"
                "wasmscope query wasmscope.wscope steps 1000..1100 --json\n"
                "wasmscope query wasmscope.wscope writes 0x11a40\n"
                "wasmscope query wasmscope.wscope reads 'config.limits[2]'",
    .fields_size = sizeof(ws_read_options),
    .options = {table, ws_symbols_table},
    .print_choices = print_questions,
    .run = run,
};
