/* What the symbols layer knows of a module, as JSON Lines. Tests and benchmarks compare it with
 * other symbolizers. */
#include <stdio.h>

#include "analysis/modules/attach.h"
#include "analysis/modules/hints.h"
#include "base/json.h"
#include "cli/command.h"
#include "wasm/body.h"

typedef struct fields {
    bool functions, toolchain;
    const char *addresses;
    ws_number every;
    ws_text_vec symbols;
} fields;

#define FIELD(member) WS_FIELD(fields, member)

typedef struct job {
    const ws_module *module;
    ws_symbols *symbols;
    ws_buf row;
    ws_json json;
    ws_source_frames frames;
} job;

static void end_row(job *j)
{
    ws_json_object_end(&j->json);
    ws_json_newline(&j->json);
    fwrite(j->row.data, 1, j->row.len, stdout);
    j->row.len = 0;
}

static void put_place(ws_json *json, ws_source_line at)
{
    ws_json_text(json, "file", at.file);
    ws_json_u64(json, "line", at.line);
    ws_json_u64(json, "column", at.column);
}

static void put_offset(job *j, uint32_t offset)
{
    ws_symbols_frames(j->symbols, offset, &j->frames);
    ws_json_object(&j->json, NULL);
    ws_json_u64(&j->json, "offset", offset);
    ws_json_u64(&j->json, "address",
                offset - ws_module_section(j->module, WS_SECTION_CODE)->payload.offset);
    ws_json_array(&j->json, "frames");
    WS_EACH (frame, &j->frames) {
        ws_json_object(&j->json, NULL);
        ws_json_text(&j->json, "function", frame->function);
        put_place(&j->json, frame->at);
        ws_json_object_end(&j->json);
    }
    ws_json_array_end(&j->json);
    end_row(j);
}

static bool put_instructions(job *j, uint64_t step, ws_error *err)
{
    ws_body body = {0};
    bool ok = true;
    uint64_t count = 0;
    for (uint32_t func = j->module->imported[WS_FUNC]; ok && func < j->module->funcs.len; func++) {
        ok = ws_body_read(&body, j->module, func, err);
        for (size_t i = 0; ok && i < body.insns.len; i++) {
            if (count++ % step == 0)
                put_offset(j, body.insns.items[i].offset);
        }
    }
    ws_body_free(&body);
    return ok;
}

/* The file has one on each line, counted from the code section's payload as DWARF does. */
static bool put_addresses(job *j, const char *path, ws_error *err)
{
    const ws_section *code = ws_module_section(j->module, WS_SECTION_CODE);
    ws_file file;
    if (!ws_file_open(&file, path, err))
        return false;
    ws_str rest = {(const char *)file.bytes.data, file.bytes.len}, line;
    bool ok = true;
    for (size_t number = 0; ok && ws_str_next_line(&rest, &line, &number);) {
        uint64_t address;
        if (ws_str_to_u64(line, &address) && code && address < code->payload.size)
            put_offset(j, code->payload.offset + (uint32_t)address);
        else
            ok = ws_fail(err, "%s: line %zu is not an address in the code", path, number);
    }
    ws_file_close(&file);
    return ok;
}

static void put_params(job *j, uint32_t func)
{
    static const char *const kinds[] = {"plain", "unsigned", "bool", "pointer", "string", "chars"};
    const ws_param *params = ws_symbols_params(j->symbols, func);
    if (!params)
        return;
    ws_json_array(&j->json, "params");
    for (size_t i = 0; i < ws_func_type(j->module, func)->params.len; i++) {
        ws_json_array(&j->json, NULL);
        ws_json_text(&j->json, NULL, params[i].name);
        ws_json_text(&j->json, NULL, kinds[params[i].kind]);
        ws_json_array_end(&j->json);
    }
    ws_json_array_end(&j->json);
}

static void put_functions(job *j, uint64_t step)
{
    ws_hints *hints = ws_hints_new(j->module, j->symbols);
    for (uint32_t func = 0; func < j->module->funcs.len; func += (uint32_t)step) {
        ws_source_line declared = ws_symbols_declaration(j->symbols, func);
        ws_json_object(&j->json, NULL);
        ws_json_u64(&j->json, "index", func);
        ws_json_text(&j->json, "name", ws_symbols_name(j->symbols, func));
        put_place(&j->json, declared);
        ws_json_u64(&j->json, "source_bytes",
                    ws_symbols_source_text(j->symbols, declared.file).len);
        put_params(j, func);
        if (ws_hints_wanted(hints, func))
            ws_json_text(&j->json, "hint", ws_hints_for(hints, func)->text);
        end_row(j);
    }
    ws_hints_free(hints);
}

static void put_toolchain(const ws_module *module)
{
    const char *name = ws_toolchain_of(module)->name;
    puts(name ? name : "unknown");
}

static bool symbolize(const ws_module *module, const ws_args *args, ws_error *err)
{
    ws_module_debug debug;
    const fields *given = args->fields;
    bool ok = ws_module_debug_open(&debug, module, args->operands[0], &given->symbols, err);
    uint64_t step = WS_MIN(WS_MAX(given->every.value, 1U), (uint64_t)INT32_MAX);
    job j = {.module = module, .symbols = debug.symbols, .json = {&j.row}};
    if (ok && given->toolchain)
        put_toolchain(module);
    else if (ok && given->functions)
        put_functions(&j, step);
    else if (ok && given->addresses)
        ok = put_addresses(&j, given->addresses, err);
    else if (ok)
        ok = put_instructions(&j, step, err);
    WS_EACH (warning, &debug.files.warnings)
        ws_say("warning: %s: %s", debug.name, *warning);
    const ws_text_vec *warnings = ws_symbols_warnings(debug.symbols);
    WS_EACH (warning, warnings)
        ws_say("warning: %s: %s", debug.name, *warning);
    WS_FREE(&j.frames);
    ws_module_debug_close(&debug);
    ws_buf_free(&j.row);
    return ok;
}

static int run(const ws_command *command, const ws_args *args)
{
    if (args->operand_count != 1)
        return ws_usage_error(command, "name one module");
    ws_error err;
    ws_file file;
    if (!ws_file_open(&file, args->operands[0], &err))
        return ws_command_failed(command, &err);
    ws_module *module = ws_module_decode(file.bytes, &err);
    bool ok = module ? symbolize(module, args, &err) : ws_fail_in(&err, "%s", args->operands[0]);
    ws_module_free(module);
    ws_file_close(&file);
    return ok ? WS_EXIT_OK : ws_command_failed(command, &err);
}

static const ws_option table[] = {
    {"functions", NULL, FIELD(functions), "list functions, not instructions"},
    {"toolchain", NULL, FIELD(toolchain), "only name the toolchain"},
    {"addresses", "FILE", FIELD(addresses), "list only the addresses in this file"},
    {"every", "N", FIELD(every), "list only every Nth"},
    {"symbols", "FILE", FIELD(symbols), "take names and lines from this file"},
    {0},
};

const ws_command ws_cmd_symbolize = {
    .name = "symbolize",
    .summary = "list the source frames of a module's instructions",
    .usage = "[OPTIONS] app.wasm",
    .examples = "wasmscope symbolize --functions app.wasm",
    .options = {table},
    .fields_size = sizeof(fields),
    .hidden = true,
    .run = run,
};
