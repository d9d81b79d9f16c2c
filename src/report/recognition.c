/* `report --module`: what is known of each selected module, and from what. */
#include "report/sections.h"

typedef struct name_counts {
    uint64_t functions, by_origin[WS_NAME_DEBUG + 1];
} name_counts;

static name_counts count_names(const ws_loaded_module *loaded)
{
    name_counts counts = {0};
    const ws_module *module = loaded->module;
    for (uint32_t func = module->imported[WS_FUNC]; func < module->funcs.len; func++) {
        counts.functions++;
        counts.by_origin[ws_symbols_name_origin(loaded->symbols, func)]++;
    }
    return counts;
}

void ws_print_recognition(const ws_report *report)
{
    ws_analysis *analysis = report->analysis;
    for (uint32_t i = 0; analysis->options->module && i < analysis->recording->modules.len; i++) {
        const ws_loaded_module *loaded =
            ws_module_is_selected(analysis, i) ? ws_modules_get(analysis->modules, i) : NULL;
        if (!loaded)
            continue;
        const char *path = analysis->recording->modules.items[i].path;
        const char *toolchain = ws_toolchain_name(loaded);
        name_counts counts = count_names(loaded);
        ws_print_heading(report->out, "Module %s", loaded->name);
        ws_print_note(report->out, WS_PLAIN, "  Source: ", "%s, %s",
                      path ? ws_short_path(path) : "bytes in memory",
                      ws_amount(loaded->module->bytes.len, WS_UNIT_BYTES).text);
        ws_print_note(report->out, WS_PLAIN, "  Toolchain: ", "%s",
                      toolchain ? toolchain : "not known");
        ws_print_note(report->out, WS_PLAIN,
                      "  Names: ", "of %s, %s from debug info, %s from exports and %s inferred; %s",
                      ws_quantity(counts.functions, "functions").text,
                      ws_amount(counts.by_origin[WS_NAME_DEBUG], NULL).text,
                      ws_amount(counts.by_origin[WS_NAME_EXPORT], NULL).text,
                      ws_amount(counts.by_origin[WS_NAME_INFERRED], NULL).text,
                      ws_symbols_has_lines(loaded->symbols) ? "it has lines" : "it has no lines");
    }
}

void ws_json_recognition(ws_analysis *analysis, uint32_t module, ws_json *json)
{
    const ws_loaded_module *loaded = ws_modules_get(analysis->modules, module);
    if (!loaded)
        return;
    const char *toolchain = ws_toolchain_name(loaded);
    name_counts counts = count_names(loaded);
    if (toolchain)
        ws_json_text(json, "toolchain", toolchain);
    ws_json_bool(json, "has_lines", ws_symbols_has_lines(loaded->symbols));
    ws_json_object(json, "names");
    ws_json_u64(json, "debug", counts.by_origin[WS_NAME_DEBUG]);
    ws_json_u64(json, "export", counts.by_origin[WS_NAME_EXPORT]);
    ws_json_u64(json, "inferred", counts.by_origin[WS_NAME_INFERRED]);
    ws_json_u64(json, "none", counts.by_origin[WS_NAME_INDEX]);
    ws_json_object_end(json);
}
