#include "report/trace/request.h"

#include <ctype.h>
#include <string.h>

#include "analysis/trace/lines.h"
#include "symbols/pattern.h"

/* A lone number has `size`, and a missing bound is left as it was. */
static bool parse_range(const char *text, uint64_t size, uint64_t *begin, uint64_t *end)
{
    const char *dots = strstr(text, ".."), *plus = strchr(text, '+');
    const char *split = dots ? dots : plus;
    ws_str first = {text, split ? (size_t)(split - text) : strlen(text)};
    if ((first.len || !dots) && !ws_str_to_u64(first, begin))
        return false;
    if (dots)
        return !dots[2] || (ws_str_to_u64(ws_str_of(dots + 2), end) && *end >= *begin);
    if (plus && !ws_str_to_size(ws_str_of(plus + 1), &size))
        return false;
    *end = *begin + WS_MIN(size, UINT64_MAX - *begin);
    return true;
}

bool ws_parse_steps(const char *text, ws_step_range *range, ws_error *err)
{
    *range = (ws_step_range){0, UINT64_MAX};
    return !text || parse_range(text, 1, &range->begin, &range->end) ||
           ws_fail_usage(err, "`%s` is no range of steps", text) ||
           ws_advise(err, "write 1000..1100, 1000+100, 1000.. or 1000");
}

bool ws_parse_memory(ws_trace *trace, const char *text, uint64_t default_size,
                     ws_memory_range *range, ws_error *err)
{
    const char *colon = strchr(text, ':');
    uint64_t memory = 0, begin = 0, end = UINT64_MAX;
    if ((colon && !ws_str_to_u64((ws_str){text, (size_t)(colon - text)}, &memory)) ||
        !parse_range(colon ? colon + 1 : text, default_size, &begin, &end))
        return ws_fail_usage(err, "`%s` is not an address", text) ||
               ws_advise(err,
                         "write 0x1000, 0x1000+16 or 0x1000..0x1010, and 1:0x1000 for memory 1");
    if (memory >= ws_trace_module(trace)->module->memories.len)
        return ws_fail_usage(err, "%s has no memory %llu", ws_trace_module(trace)->name,
                             (unsigned long long)memory);
    *range = (ws_memory_range){(uint32_t)memory, begin, end - begin};
    return true;
}

bool ws_is_address(const char *text)
{
    return isdigit((unsigned char)*text) || *text == '.';
}

ws_trace *ws_open_chosen_trace(ws_analysis *analysis, ws_error *err)
{
    uint32_t instance = ws_trace_choose_instance(analysis, err);
    return instance == WS_NONE ? NULL : ws_open_instance_trace(analysis, instance, err);
}

ws_verdict ws_close_trace(ws_trace *trace, ws_verdict verdict, ws_error *err)
{
    if (verdict == WS_VERDICT_OK && ws_trace_failed(trace, err))
        verdict = WS_VERDICT_ERROR;
    else if (ws_trace_end(trace) != WS_TRACE_FAILED)
        ws_trace_warn(trace);
    ws_trace_close(trace);
    return verdict;
}

void ws_last_steps_add(ws_last_steps *last, uint64_t step)
{
    if (last->ring.len < last->limit)
        WS_PUSH(&last->ring, step);
    else if (last->limit)
        last->ring.items[last->seen % last->limit] = step;
    last->seen++;
}

uint64_t ws_last_steps_first(ws_last_steps *last, uint64_t otherwise)
{
    uint64_t first = last->ring.len ? last->ring.items[last->seen % last->ring.len] : otherwise;
    WS_FREE(&last->ring);
    return first;
}

/* For each function of the module, whether `text` names it. NULL if it names none. */
static bool *find_functions(ws_trace *trace, const char *text, ws_error *err)
{
    const ws_loaded_module *loaded = ws_trace_module(trace);
    const ws_module *module = loaded->module;
    ws_u32_vec found = ws_select_functions(ws_str_of(text), module, loaded->symbols);
    bool *funcs = NULL;
    if (!found.len) {
        ws_buf near = {0};
        ws_put_module_suggestions(&near, ws_str_of(text), module, loaded->symbols);
        ws_fail(err, "no function matches `%s`, unless it was inlined%s", text, ws_buf_text(&near));
        ws_buf_free(&near);
    } else if (WS_LAST(&found) < module->imported[WS_FUNC]) {
        ws_fail(err, "`%s` is an import, which has no steps", text);
        ws_advise(err, "run `wasmscope calls` on this trace to see its calls");
    } else {
        funcs = ws_alloc(module->funcs.len, sizeof *funcs);
        WS_EACH (func, &found)
            funcs[*func] = *func >= module->imported[WS_FUNC];
    }
    WS_FREE(&found);
    return funcs;
}

static bool is_file(void *context, const char *file)
{
    return ws_paths_agree(context, file);
}

/* For each byte of the module, whether an instruction of that line starts there. NULL if none. */
static bool *find_line(ws_trace *trace, ws_str file, uint32_t line, ws_error *err)
{
    const ws_loaded_module *loaded = ws_trace_module(trace);
    char *name = ws_format("%.*s", WS_STR_ARGS(file));
    ws_line_sites sites = ws_sites_of_files(trace, is_file, name + 2 * ws_str_starts(file, "./"));
    bool *chosen = NULL;
    WS_EACH (site, &sites) {
        if (site->line != line)
            continue;
        chosen = chosen ? chosen : ws_alloc(loaded->module->bytes.len, sizeof *chosen);
        chosen[site->offset] = true;
    }
    if (!chosen)
        ws_fail(err, "%s has no code from %s%s", loaded->name, sites.len ? "that line of " : "",
                name);
    if (!chosen && ws_line_with_code(&sites, line))
        ws_advise(err, "the next line with code is %u", ws_line_with_code(&sites, line));
    else if (!chosen && !ws_symbols_has_lines(loaded->symbols))
        ws_advise(err, "build it with -g, or give its unstripped twin to --symbols");
    WS_FREE(&sites);
    free(name);
    return chosen;
}

/* Which rows are wanted: those of some functions, those at some sites, or with neither all. */
typedef struct filter {
    bool *funcs, *sites;
} filter;

static const ws_row *next_row(ws_trace *trace, filter only, uint64_t end)
{
    if (ws_trace_position(trace) >= end ||
        (only.funcs && !ws_trace_skip_to_function(trace, only.funcs, end)) ||
        (only.sites && !ws_trace_skip_to_site(trace, only.sites, end)))
        return NULL;
    return ws_trace_next(trace);
}

static uint64_t start_of_last(ws_trace *trace, ws_step_range range, filter only, uint64_t count)
{
    bool all = !only.funcs && !only.sites;
    ws_trace_seek(trace, all ? range.end : range.begin);
    if (all) {
        uint64_t end = ws_trace_position(trace);
        return WS_MAX(range.begin, end - WS_MIN(end, count));
    }
    ws_last_steps last = {.limit = count};
    for (const ws_row *row; (row = next_row(trace, only, range.end));)
        ws_last_steps_add(&last, row->step);
    return ws_last_steps_first(&last, range.end);
}

ws_verdict ws_each_selected_row(ws_analysis *analysis, ws_trace *trace, ws_step_range range,
                                const char *function, ws_row_visitor *visit, void *context,
                                ws_error *err)
{
    uint64_t last = WS_GIVEN_OR(analysis->options->last, UINT64_MAX);
    function = function ? function : ws_chosen_function(analysis->options);
    filter only = {0};
    ws_str file;
    uint32_t line;
    if (function && ws_split_file_line(function, &file, &line))
        only.sites = find_line(trace, file, line, err);
    else if (function)
        only.funcs = find_functions(trace, function, err);
    if (function && !only.funcs && !only.sites)
        return WS_VERDICT_ERROR;
    if (last != UINT64_MAX)
        range.begin = start_of_last(trace, range, only, last);
    if (!ws_trace_seek(trace, range.begin) && last == UINT64_MAX)
        ws_recording_warn(analysis->recording, "the trace has only %s steps",
                          ws_amount(ws_trace_position(trace), NULL).text);
    const ws_row *row = next_row(trace, only, range.end);
    if (!row && function && last)
        ws_recording_warn(analysis->recording, "`%s` ran in none of those steps", function);
    while (row && visit(context, row))
        row = next_row(trace, only, range.end);
    free(only.funcs);
    free(only.sites);
    return WS_VERDICT_OK;
}

void ws_frames_at(ws_analysis *analysis, ws_trace *trace, const ws_u32_vec *offsets,
                  ws_stack_frames *frames)
{
    frames->len = 0;
    WS_EACH (offset, offsets)
        ws_modules_frames(analysis->modules, ws_trace_module(trace)->index, *offset, frames);
}
