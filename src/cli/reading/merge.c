#include "analysis/merge/merge.h"

#include <string.h>

#include "cli/reading/shared.h"
#include "recording/writer.h"
#include "report/progress.h"
#include "tools/tools.h"

/* A result inside a directory that was merged would count each run twice the next time. */
static bool check_output(const char *output, char *const *operands, const ws_inputs *inputs,
                         ws_error *err)
{
    char *folder = ws_format("%.*s.", (int)(ws_path_base(output) - output), output);
    bool inside = false;
    for (; *operands; operands++)
        inside |= ws_is_same_file(*operands, folder);
    free(folder);
    inside &= ws_str_ends(ws_str_of(output), WS_RECORDING_ENDING);
    WS_EACH (path, &inputs->paths)
        inside |= ws_is_same_file(*path, output);
    if (inside)
        return ws_fail_usage(err, "-o %s is among the recordings to merge", output) ||
               ws_advise(err, "write the result somewhere else");
    return ws_output_check(output, &ws_recording_kind, 1, err);
}

static bool merge(char *const *operands, const char *path, ws_inputs *inputs, ws_error *err)
{
    for (char *const *operand = operands; *operand; operand++) {
        if (!ws_inputs_add(inputs, *operand, err))
            return false;
    }
    ws_output output;
    if (!check_output(path, operands, inputs, err) ||
        !ws_output_open(&output, path, WS_FILE_PRIVATE, err))
        return false;
    bool ok = ws_merge(&(ws_merge_job){inputs, ws_tools, output.fd, ws_progress_report}, err);
    return ws_output_close(&output, ok, err) && ok;
}

static int run(const ws_command *command, const ws_args *args)
{
    const ws_read_options *options = args->fields;
    if (!args->operand_count)
        return ws_usage_error(command, "name the recordings, or a directory of them");
    if (!options->output || strcmp(options->output, "-") == 0)
        return ws_usage_error(command, "say where to write the result, as in: -o all.wscope");
    ws_inputs inputs = {0};
    ws_error err;
    bool ok = merge(args->operands, options->output, &inputs, &err);
    if (ok)
        ws_say("merged %s into %s", ws_quantity(inputs.paths.len, "recordings").text,
               options->output);
    ws_inputs_free(&inputs);
    return ok ? WS_EXIT_OK : ws_command_failed(command, &err);
}

static const ws_option table[] = {
    {"output", "FILE", WS_READ(output), "where to write the merged recording", 'o'},
    {0},
};

const ws_command ws_cmd_merge = {
    .name = "merge",
    .summary = "add up many recordings of one tool in a single one",
    .usage = "RECORDING|DIR... -o FILE",
    .examples = "wasmscope merge runs/ -o all.wscope\n"
                "wasmscope merge unit.wscope integration.wscope -o all.wscope",
    .options = {table},
    .fields_size = sizeof(ws_read_options),
    .run = run,
};
