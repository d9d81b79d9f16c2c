/* The disassembly, the coverage and the source files in a page. */
#include "analysis/coverage/coverage.h"
#include "analysis/derived/listing.h"
#include "analysis/sources/files.h"
#include "report/view/parts.h"

enum { MAX_INSTRUCTIONS = 250000, MAX_SOURCE_BYTES = 24 << 20, MAX_ARMS_SHOWN = 8 };

typedef struct code {
    ws_view *view;
    ws_listing listing;
    ws_buf scratch;
    ws_interner texts;
    ws_map listed;
    ws_series functions, ends;
    ws_series offsets, nestings, text_ids, sites, counts, weights, arms;
    size_t left_out;
} code;

/* Which ways a branch went, in words. */
static void describe_arms(code *c, const ws_listed *row)
{
    if (!row->count || row->arm_count < 2)
        return;
    const ws_arm *arms = c->listing.arms.items + row->first_arm;
    if (arms[0].label == WS_NONE) {
        ws_buf_printf(&c->scratch, "taken %s", ws_percent(arms[0].count, row->count).text);
        return;
    }
    size_t shown = 0;
    for (uint32_t i = 0; i < row->arm_count && shown <= MAX_ARMS_SHOWN; i++) {
        if (arms[i].count && shown++ == MAX_ARMS_SHOWN)
            ws_buf_put_text(&c->scratch, ", ...");
        else if (arms[i].count)
            ws_buf_printf(&c->scratch, "%sto %u: %s", shown > 1 ? ", " : "", arms[i].label,
                          ws_percent(arms[i].count, row->count).text);
    }
}

static void add_function(code *c, uint32_t function)
{
    ws_view *view = c->view;
    function = ws_primary(view->profile, function);
    bool added;
    ws_map_at(&c->listed, function, &added);
    if (!added || view->profile->functions.items[function].kind != WS_FUNCTION_WASM)
        return;
    if (c->offsets.count >= MAX_INSTRUCTIONS) {
        c->left_out++;
        return;
    }
    /* The page weighs sampled instructions itself, for whatever range is selected. */
    bool counted = ws_selection_has_counts(&view->selection);
    if (!(counted ? ws_listing_read : ws_listing_read_code)(&c->listing, &view->selection,
                                                            function))
        return;
    ws_symbols *symbols = ws_function_module(view->profile, function)->symbols;
    for (size_t i = 0; i < c->listing.rows.len; i++) {
        const ws_listed *row = &c->listing.rows.items[i];
        ws_listing_text(&c->listing, i, symbols, &c->scratch);
        ws_series_text(&c->text_ids, &c->texts, &c->scratch);
        describe_arms(c, row);
        ws_series_text(&c->arms, &c->texts, &c->scratch);
        ws_series_delta(&c->offsets, row->offset);
        ws_series_id(&c->nestings, row->nesting);
        ws_series_id(&c->sites, ws_view_site_at(view, function, row->offset));
        ws_series_delta(&c->counts, row->countable ? (int64_t)row->count : -1);
        ws_series_number(&c->weights, row->weight);
    }
    ws_series_id(&c->functions, function);
    ws_series_delta(&c->ends, (int64_t)c->offsets.count);
}

void ws_view_code(ws_view *view)
{
    code c = {view};
    ws_function_totals totals = {0};
    ws_total_functions(&view->selection, &totals);
    WS_EACH (function, &view->featured)
        add_function(&c, *function);
    WS_EACH (total, &totals)
        add_function(&c, total->function);
    /* Those that weigh something only by another metric. */
    for (size_t i = 0; i < view->profile->locations.len; i++)
        add_function(&c, view->profile->locations.items[i].function);
    if (c.left_out)
        ws_view_note(view,
                     "the disassembly of the %s lightest functions is left out; "
                     "`wasmscope report --function NAME` shows any",
                     ws_amount(c.left_out, NULL).text);
    ws_json_object(view->json, "code");
    ws_payload_series(view->payload, "func", &c.functions);
    ws_payload_series(view->payload, "end", &c.ends);
    ws_payload_series(view->payload, "offset", &c.offsets);
    ws_payload_series(view->payload, "nesting", &c.nestings);
    ws_payload_series(view->payload, "text", &c.text_ids);
    ws_payload_series(view->payload, "arms", &c.arms);
    ws_payload_series(view->payload, "site", &c.sites);
    ws_payload_series(view->payload, "count", &c.counts);
    ws_payload_series(view->payload, "weight", &c.weights);
    ws_payload_strings(view->payload, "texts", &c.texts);
    ws_json_object_end(view->json);
    WS_FREE(&totals);
    ws_listing_free(&c.listing);
    ws_buf_free(&c.scratch);
    ws_interner_free(&c.texts);
    ws_map_free(&c.listed);
}

/* In the order of KINDS in viewer/model/coverage.js. */
typedef enum covered_kind { COVERED_FUNCTION, COVERED_ARM, COVERED_LINE } covered_kind;

typedef struct covered {
    ws_series kinds, files, lines, counts;
} covered;

static void add_covered(covered *all, covered_kind kind, uint32_t file, uint32_t line,
                        uint64_t count)
{
    ws_series_id(&all->kinds, kind);
    ws_series_id(&all->files, file);
    ws_series_delta(&all->lines, line);
    ws_series_number(&all->counts, count);
}

static int by_file(const void *left, const void *right)
{
    const ws_covered_file *a = left, *b = right;
    return WS_ORDER(a->file, b->file);
}

bool ws_view_coverage(ws_view *view, ws_error *err)
{
    ws_coverage coverage = {0};
    if (ws_selection_has_counts(&view->selection) &&
        !ws_coverage_of(&view->selection, &coverage, err))
        return false;
    covered all = {0};
    WS_SORT(&coverage.files, by_file);
    WS_EACH (file, &coverage.files) {
        ws_view_show_file(view, file->file, file->module);
        WS_EACH (function, &file->functions)
            add_covered(&all, COVERED_FUNCTION, file->file, function->line, function->calls);
        WS_EACH (arm, &file->arms)
            add_covered(&all, COVERED_ARM, file->file, arm->line, arm->count);
        WS_EACH (line, &file->lines)
            add_covered(&all, COVERED_LINE, file->file, line->line, line->count);
    }
    ws_json_object(view->json, "coverage");
    ws_payload_series(view->payload, "kind", &all.kinds);
    ws_payload_series(view->payload, "file", &all.files);
    ws_payload_series(view->payload, "line", &all.lines);
    ws_payload_series(view->payload, "count", &all.counts);
    ws_json_object_end(view->json);
    ws_coverage_free(&coverage);
    return true;
}

static void put_source(ws_view *view, uint32_t file, const ws_source_file *source)
{
    const char *name = source->path ? source->path : ws_profile_file(view->profile, file);
    WS_PUSH(&view->page->sources,
            ws_arena_format(&view->analysis->arena, "%s%s", ws_short_path(name),
                            source->path ? "" : " (from the debug info)"));
    ws_json_array(view->json, NULL);
    ws_json_u64(view->json, NULL, file);
    ws_json_str(view->json, NULL, source->text);
    ws_json_array_end(view->json);
}

bool ws_view_sources(ws_view *view, ws_error *err)
{
    if (view->analysis->options->no_source)
        return true;
    ws_source_files *files = ws_source_files_new(view->analysis, err);
    if (!files)
        return false;
    size_t room = MAX_SOURCE_BYTES, left_out = 0;
    ws_series changed = {0};
    ws_json_array(view->json, "sources");
    WS_EACH (shown, &view->shown_files.entries) {
        uint32_t file = (uint32_t)shown->key;
        const ws_source_file *source = ws_source_files_get(files, (uint32_t)shown->value,
                                                           ws_profile_file(view->profile, file));
        if (!source) {
            view->page->missing_sources++;
        } else if (source->text.len > room) {
            left_out++;
        } else {
            room -= source->text.len;
            put_source(view, file, source);
            if (source->changed)
                ws_series_id(&changed, file);
        }
    }
    ws_json_array_end(view->json);
    ws_payload_series(view->payload, "changedSources", &changed);
    ws_source_files_warn(files);
    if (left_out)
        ws_view_note(view, "%s did not fit in the page's %d MiB of source",
                     ws_quantity(left_out, "files").text, MAX_SOURCE_BYTES >> 20);
    ws_source_files_free(files);
    return true;
}
