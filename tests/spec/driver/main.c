/* The part of the spec harness that calls the library, for every module of a script in one process.
 * DIR holds a script (see tests/spec/convert.mjs), and the answer is JSON on stdout.
 *
 *   spec-driver validate DIR                     the error, by file, of each module that we refuse
 *   spec-driver run DIR [OUT TOOL OPTION...]     the outcome of each command on Wasmtime
 *   spec-driver rewrite DIR OUT TOOL OPTION...   instruments the modules for a JavaScript host;
 *                                                the error, by command, of each that is refused */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "engine/library.h"
#include "script.h"
#include "tools/tools.h"
#include "wasm/body.h"

static json_t *read_script(const char *dir)
{
    char *path = ws_format("%s/script.json", dir);
    json_error_t error;
    json_t *script = json_load_file(path, JSON_ALLOW_NUL, &error);
    if (!script) {
        fprintf(stderr, "%s: %s\n", path, error.text);
        exit(1);
    }
    free(path);
    return script;
}

static void validate_each(const char *dir, const json_t *modules, json_t *errors)
{
    for (size_t i = 0; i < json_array_size(modules); i++) {
        char *path = script_module_path(dir, json_array_get(modules, i));
        ws_error err;
        ws_file file;
        if (!ws_file_open(&file, path, &err))
            spec_die(&err);
        /* A copy of just the right size, so that ASan sees any read past the end. */
        uint8_t *copy = ws_alloc(file.bytes.len, 1);
        if (file.bytes.len)
            memcpy(copy, file.bytes.data, file.bytes.len);
        ws_module *module = ws_module_decode((ws_bytes){copy, file.bytes.len}, &err);
        if (!module || !ws_module_validate(module, &err))
            json_object_set_new(errors, ws_path_base(path),
                                json_string_nocheck(ws_explain(&err).text));
        ws_module_free(module);
        free(copy);
        ws_file_close(&file);
        free(path);
    }
}

static json_t *validate(const char *dir, const json_t *script)
{
    json_t *errors = json_object();
    validate_each(dir, json_object_get(script, "valid"), errors);
    validate_each(dir, json_object_get(script, "invalid"), errors);
    return errors;
}

static json_t *rewrite(const char *dir, const json_t *commands, const spec_pass *pass)
{
    json_t *refusals = json_array();
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const json_t *command = json_array_get(commands, i);
        json_t *refusal = json_null();
        if (json_object_get(command, "file") && !json_object_get(command, "host")) {
            char *path = script_module_path(dir, command);
            ws_error err;
            probed *module = probed_create(pass, path, i, &err);
            if (!module)
                refusal = json_string_nocheck(ws_explain(&err).text);
            probed_finish(module);
            free(path);
        }
        json_array_append_new(refusals, refusal);
    }
    return refusals;
}

/* `words` are OUT, TOOL, then options of the form --NAME or --NAME=VALUE. */
static void read_pass(spec_pass *pass, char **words, ws_host host)
{
    *pass = (spec_pass){.out = words[0], .host = host};
    const ws_tool *tool = ws_tool_find(ws_tools, words[1]);
    if (!tool || !tool->pass) {
        fprintf(stderr, "there is no pass '%s'\n", words[1]);
        exit(2);
    }
    for (char **word = words + 2; *word; word++) {
        char *equals = strchr(*word, '=');
        if (equals)
            *equals = '\0';
        pass->single_memory |= strcmp(*word, "--single-memory") == 0;
        WS_PUSH(&pass->arguments,
                (ws_argument){*word + strspn(*word, "-"), equals ? equals + 1 : ""});
    }
    ws_error err;
    if (!ws_tool_options_bind(&pass->options, tool, &pass->arguments, &err) ||
        !ws_tool_options_load(&pass->options, &err))
        spec_die(&err);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[1] : "";
    bool has_pass = argc > 4, runs = strcmp(mode, "run") == 0;
    bool rewrites = has_pass && strcmp(mode, "rewrite") == 0;
    if (!runs && !rewrites && strcmp(mode, "validate") != 0) {
        fputs("usage: spec-driver validate|run|rewrite DIR [OUT TOOL OPTION...]\n", stderr);
        return 2;
    }
    ws_error err;
    if (runs && !ws_wasmtime_load(&err))
        spec_die(&err);

    const char *dir = argv[2];
    json_t *script = read_script(dir);
    const json_t *commands = json_object_get(script, "commands");
    spec_pass pass = {0};
    if (has_pass)
        read_pass(&pass, argv + 3, runs ? WS_HOST_EMBEDDED : WS_HOST_JS);
    json_t *answer = runs       ? script_run(dir, commands, has_pass ? &pass : NULL)
                     : rewrites ? rewrite(dir, commands, &pass)
                                : validate(dir, script);
    int status = json_dumpf(answer, stdout, JSON_COMPACT) != 0;
    json_decref(answer);
    json_decref(script);
    if (has_pass)
        ws_tool_options_free(&pass.options);
    WS_FREE(&pass.arguments);
    return status;
}
