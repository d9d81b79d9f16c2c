#include "analysis/analysis.h"

#include <string.h>

#include "analysis/model/sums.h"
#include "analysis/modules/hints.h"
#include "recording/samples.h"

static bool check_tool(const ws_analysis *analysis, ws_error *err)
{
    const ws_recording *recording = analysis->recording;
    if (analysis->tool)
        return true;
    if (!recording->tool[0])
        return ws_fail(err, "%s: the start of the recording is missing or damaged",
                       recording->path) ||
               ws_advise(err, "record it again");
    return ws_fail_as(err, WS_ERROR_UNSUPPORTED,
                      "%s: recorded by `%s`, a tool that this wasmscope does not have",
                      recording->path, recording->tool);
}

static bool use_symbols(ws_analysis *analysis, ws_error *err)
{
    WS_EACH (path, &analysis->options->symbols) {
        if (!ws_modules_use_symbols(analysis->modules, *path, err))
            return false;
    }
    return true;
}

ws_analysis *ws_analysis_of(ws_recording *recording, const ws_tool *tool,
                            const ws_read_options *options)
{
    static const ws_read_options none;
    ws_analysis *analysis = ws_alloc(1, sizeof *analysis);
    analysis->recording = recording;
    analysis->modules = analysis->profile.modules = ws_modules_new(recording);
    analysis->tool = tool;
    analysis->options = options ? options : &none;
    return analysis;
}

/* A command may load many modules, so none of them can refuse a file that is not its own. */
static void warn_of_unused_symbols(ws_recording *recording)
{
    const char *given = recording->symbols;
    if (!given || !recording->modules.len || !recording->complete)
        return;
    WS_EACH (module, &recording->modules) {
        if (module->attachments[WS_ATTACHMENT_SYMBOLS] != WS_NONE ||
            module->attachments[WS_ATTACHMENT_SOURCE_MAP] != WS_NONE)
            return;
    }
    ws_recording_warn(recording,
                      "--symbols %s matches no module; give it to `wasmscope report` to see why",
                      given);
}

ws_analysis *ws_analysis_open(const char *path, const ws_tool *const *tools,
                              const ws_read_options *options, ws_error *err)
{
    ws_recording *recording = ws_recording_open(path, err);
    return recording ? ws_analysis_read(recording, tools, options, err) : NULL;
}

ws_analysis *ws_analysis_read(ws_recording *recording, const ws_tool *const *tools,
                              const ws_read_options *options, ws_error *err)
{
    warn_of_unused_symbols(recording);
    ws_analysis *analysis =
        ws_analysis_of(recording, ws_tool_find(tools, recording->tool), options);
    if (check_tool(analysis, err) && use_symbols(analysis, err))
        return analysis;
    ws_analysis_close(analysis);
    return NULL;
}

/* A merged recording has sums in place of the tool's own data. */
static bool build(ws_analysis *analysis, ws_error *err)
{
    ws_recording *recording = analysis->recording;
    ws_u32_vec sums = {0};
    bool has_own = recording->instances.len;
    for (uint32_t i = 0; analysis->tool->analyzer->is_summed && i < recording->chunks.len; i++) {
        if (recording->chunks.items[i].head.type == WS_CHUNK_SUMS)
            WS_PUSH(&sums, i);
        has_own |= recording->chunks.items[i].head.type == WS_CHUNK_SAMPLES;
    }
    bool ok = (sums.len && !has_own) || analysis->tool->analyzer->build(analysis, err);
    WS_EACH (chunk, &sums)
        ok = ok && ws_sums_read(&analysis->profile, recording,
                                ws_recording_payload(recording, *chunk), err);
    WS_FREE(&sums);
    return ok;
}

bool ws_analysis_build(ws_analysis *analysis, ws_error *err)
{
    if (!analysis->built && !build(analysis, err))
        return ws_fail_in(err, "%s", analysis->recording->path);
    analysis->built = true;
    if (!analysis->profile.metric_count)
        ws_profile_metric(&analysis->profile, "events", "events");
    bool nothing_ran = !analysis->recording->instances.len && !analysis->profile.samples.len;
    for (size_t i = 0; i < analysis->profile.metric_count; i++)
        analysis->profile.metrics[i].unmeasured |= nothing_ran;
    return true;
}

void ws_analysis_close(ws_analysis *analysis)
{
    if (!analysis)
        return;
    if (analysis->results && analysis->tool->analyzer->free_results)
        analysis->tool->analyzer->free_results(analysis->results);
    WS_EACH (hints, &analysis->hints)
        ws_hints_free(*hints);
    WS_FREE(&analysis->hints);
    ws_profile_free(&analysis->profile);
    ws_modules_free(analysis->modules);
    ws_recording_close(analysis->recording);
    ws_arena_free(&analysis->arena);
    free(analysis);
}

const ws_text_vec *ws_analysis_warnings(ws_analysis *analysis)
{
    ws_modules_collect_warnings(analysis->modules);
    return &analysis->recording->warnings;
}

void ws_warn_of_folding(ws_recording *recording, const char *module, unsigned depth)
{
    ws_recording_warn(recording,
                      "%s: recursion more than %u frames deep, or too varied to keep, is counted "
                      "with an earlier call of the same function; calls and self figures are still "
                      "exact",
                      module, depth);
}

bool ws_warn_of_unwinding(ws_recording *recording, const ws_loaded_module *loaded)
{
    const char *switcher = ws_stack_switcher(loaded->module);
    if (switcher)
        ws_recording_warn(recording,
                          "%s: %s unwinds the stack to suspend a function, so each time a function "
                          "resumes counts as a new call",
                          loaded->name, switcher);
    return switcher != NULL;
}

const char *ws_toolchain_name(const ws_loaded_module *loaded)
{
    return ws_toolchain_of(loaded->module)->name;
}

bool ws_module_is_selected(const ws_analysis *analysis, uint32_t module)
{
    if (!analysis->options->module)
        return true;
    if (module >= analysis->recording->modules.len)
        return false;
    const char *glob = analysis->options->module;
    return ws_recorded_module_matches(&analysis->recording->modules.items[module], glob) ||
           ws_str_glob(ws_str_of(glob), ws_str_of(ws_modules_name(analysis->modules, module)));
}

const char *ws_analysis_hint(ws_analysis *analysis, uint32_t function)
{
    const ws_loaded_module *loaded = ws_function_module(&analysis->profile, function);
    const ws_function *found = &analysis->profile.functions.items[function];
    if (!loaded || found->kind != WS_FUNCTION_WASM || found->index >= loaded->module->funcs.len)
        return NULL;
    WS_RESIZE(&analysis->hints, analysis->recording->modules.len);
    ws_hints **hints = &analysis->hints.items[loaded->index];
    if (!*hints)
        *hints = ws_hints_new(loaded->module, loaded->symbols);
    return ws_hints_wanted(*hints, found->index) ? ws_hints_for(*hints, found->index)->text : NULL;
}
