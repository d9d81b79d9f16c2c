#include "analysis/derived/coverage.h"

#include "analysis/derived/listing.h"

typedef struct collector {
    const ws_selection *selection;
    ws_coverage *coverage;
    ws_listing listing;
    ws_map lines, branches; /* from (file, line) to its count, and to how many branches it has */
} collector;

static void add_branch(collector *c, const ws_listed *row, ws_frame at)
{
    uint32_t number = (uint32_t)(*ws_map_at(&c->branches, ws_pair(at.file, at.line), NULL))++;
    for (uint32_t arm = 0; arm < row->arm_count; arm++)
        WS_PUSH(c->coverage,
                (ws_covered){at.file, at.line, WS_COVERED_ARM, number, arm, row->count > 0,
                             c->listing.arms.items[row->first_arm + arm].count});
}

static void add_function(collector *c, uint32_t function)
{
    ws_profile *profile = c->selection->profile;
    if (!ws_listing_read(&c->listing, c->selection, function))
        return;
    ws_map own = {0};
    ws_frame declared = ws_function_declaration(profile, function);
    if (declared.line) {
        uint64_t calls = profile->functions.items[function].calls;
        WS_PUSH(c->coverage, (ws_covered){declared.file, declared.line, WS_COVERED_FUNCTION,
                                          function, .count = calls});
        *ws_map_at(&own, ws_pair(declared.file, declared.line), NULL) = calls;
    }
    WS_EACH (row, &c->listing.rows) {
        ws_frame at =
            row->countable ? ws_profile_line(profile, function, row->offset) : (ws_frame){0};
        if (!at.line)
            continue;
        uint64_t *count = ws_map_at(&own, ws_pair(at.file, at.line), NULL);
        *count = WS_MAX(*count, row->count);
        if (row->arm_count > 1)
            add_branch(c, row, at);
    }
    WS_EACH (line, &own.entries)
        *ws_map_at(&c->lines, line->key, NULL) += line->value;
    ws_map_free(&own);
}

static int in_file_order(const void *left, const void *right)
{
    const ws_covered *a = left, *b = right;
    int order = WS_ORDER(ws_pair(a->file, a->kind), ws_pair(b->file, b->kind));
    order = order ? order : WS_ORDER(ws_pair(a->line, a->id), ws_pair(b->line, b->id));
    return order ? order : WS_ORDER(a->arm, b->arm);
}

void ws_coverage_of(const ws_selection *selection, ws_coverage *coverage)
{
    collector c = {selection, coverage};
    for (uint32_t module = 0; module < selection->analysis->recording->modules.len; module++) {
        const ws_loaded_module *loaded = ws_modules_get(selection->analysis->modules, module);
        /* A module with no plan ran uncounted, and zeros for it would be false. */
        if (!loaded || !loaded->plan.data || !ws_symbols_has_lines(loaded->symbols))
            continue;
        for (uint32_t i = loaded->module->imported[WS_FUNC]; i < loaded->module->funcs.len; i++)
            add_function(&c, ws_profile_wasm_function(selection->profile, module, i));
    }
    WS_EACH (line, &c.lines.entries)
        WS_PUSH(coverage, (ws_covered){(uint32_t)(line->key >> 32), (uint32_t)line->key,
                                       WS_COVERED_LINE, .count = line->value});
    WS_SORT(coverage, in_file_order);
    ws_listing_free(&c.listing);
    ws_map_free(&c.lines);
    ws_map_free(&c.branches);
}
