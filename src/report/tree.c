/* `report --tree`. */
#include "analysis/derived/tree.h"

#include <math.h>
#include <string.h>

#include "report/sections.h"

/* JSON_DEPTH keeps within the nesting that common parsers accept. */
enum { TEXT_DEPTH = 64, FOREST_DEPTH = 3, JSON_DEPTH = 400, DEEPEST_INDENT = 16, CHAINS_FROM = 4 };

static const struct {
    const char *name, *title;
} kinds[] = {
    [WS_TOP_DOWN] = {"top-down", "Top down: from the entry point to what it calls"},
    [WS_BOTTOM_UP] = {"bottom-up", "Bottom up: from the hottest code to its callers"},
    [WS_CALLEES] = {"callees", "Callees: each function, then what it calls"},
    [WS_CALLERS] = {"callers", "Callers: each function, then what calls it"},
};

static ws_tree_options read_options(const ws_report *report, bool json)
{
    const ws_read_options *given = report->analysis->options;
    ws_tree_kind kind = (ws_tree_kind)given->tree.value;
    uint64_t depth =
        kind == WS_TOP_DOWN || report->selection->focus ? TEXT_DEPTH : FOREST_DEPTH + 1;
    depth = WS_GIVEN_OR(given->depth, json ? JSON_DEPTH : depth);
    double percent = WS_GIVEN_OR(given->min_percent, json ? 0 : 1);
    double least = ceil((double)report->selection->total * percent / 100);
    return (ws_tree_options){kind, (uint64_t)WS_MIN(least, 0x1p63), depth ? depth : SIZE_MAX,
                             report->top};
}

/* The nodes still to visit on each open level. */
typedef struct level {
    uint32_t next, end;
    bool single;
} level;

typedef WS_VEC(level) levels;

static void open_level(levels *open, const ws_tree_node *node)
{
    WS_PUSH(open, (level){node->first_child, node->first_child + node->child_count,
                          node->child_count == 1});
}

/* Far from the root, a chain of only children stays in one column, where each └ is a child of the
 * row above. */
static void put_guides(ws_buf *guides, const levels *open)
{
    size_t indent = 0;
    for (size_t i = 1; i < open->len; i++) {
        const level *at = &open->items[i];
        bool last = i + 1 == open->len, more = at->next < at->end;
        if (!last && i >= CHAINS_FROM && at->single && at[1].single)
            continue;
        if (++indent == DEEPEST_INDENT) {
            ws_buf_printf(guides, "[%zu] ", open->len);
            return;
        }
        const char *own = more ? "├ " : "└ ", *passing = more ? "│ " : "  ";
        ws_buf_put_text(guides, last ? own : passing);
    }
}

static void add_row(ws_grid *grid, const ws_selection *selection, const ws_tree *tree,
                    const ws_tree_node *node, const levels *open)
{
    ws_profile *profile = selection->profile;
    ws_buf guides = {0};
    put_guides(&guides, open);
    bool inlined = profile->functions.items[node->function].kind == WS_FUNCTION_INLINED;
    /* Beside a caller's name, the root's own weight would be read as that caller's. */
    bool with_self = node->self && (!tree->upwards || node->depth == 1);
    ws_grid_weight(grid, selection, node->total);
    ws_grid_cell(grid, WS_PLAIN, "%s",
                 with_self ? ws_percent(node->self, selection->total).text : "");
    static const char *const marks[2][2] = {{"", " +"}, {" (inlined)", " (inlined) +"}};
    ws_grid_name(grid, open->len == 1 ? WS_BOLD : WS_PLAIN, ws_buf_text(&guides),
                 ws_function_name(profile, node->function),
                 marks[inlined][node->pruned && !node->child_count]);
    const ws_tree_line *line = node->line_count ? &tree->lines.items[node->first_line] : NULL;
    ws_grid_place(grid, line ? ws_path_base(ws_profile_file(profile, line->file)) : NULL,
                  line ? line->line : 0);
    ws_buf_free(&guides);
}

static void open_node(ws_json *json, ws_profile *profile, const ws_tree *tree,
                      const ws_tree_node *node)
{
    ws_json_object(json, NULL);
    ws_json_function(json, profile, node->function);
    ws_json_u64(json, "self", node->self);
    ws_json_u64(json, "total", node->total);
    if (node->pruned)
        ws_json_bool(json, "pruned", true);
    ws_json_array(json, "lines");
    for (uint32_t i = 0; i < node->line_count; i++) {
        const ws_tree_line *line = &tree->lines.items[node->first_line + i];
        ws_json_object(json, NULL);
        ws_json_text(json, "file", ws_profile_file(profile, line->file));
        ws_json_u64(json, "line", line->line);
        ws_json_u64(json, "self", line->self);
        ws_json_u64(json, "total", line->total);
        ws_json_object_end(json);
    }
    ws_json_array_end(json);
    ws_json_array(json, "children");
}

/* Writes to `json` if there is one, and otherwise to `grid`. */
static void walk(const ws_report *report, const ws_tree *tree, ws_json *json, ws_grid *grid)
{
    levels open = {0};
    open_level(&open, &tree->nodes.items[0]);
    while (open.len) {
        if (WS_LAST(&open).next == WS_LAST(&open).end) {
            if (--open.len && json) {
                ws_json_array_end(json);
                ws_json_object_end(json);
            }
            continue;
        }
        const ws_tree_node *node = &tree->nodes.items[WS_LAST(&open).next++];
        if (json)
            open_node(json, report->selection->profile, tree, node);
        else
            add_row(grid, report->selection, tree, node, &open);
        open_level(&open, node);
        ws_out_drain(report->out);
    }
    WS_FREE(&open);
}

static void print_tree(const ws_report *report, const ws_tree *tree, ws_tree_kind kind)
{
    ws_grid grid = {0};
    ws_grid_weight_columns(&grid, "total");
    ws_grid_column(&grid, "self", WS_COLUMN_NUMBER);
    ws_grid_column(&grid, "function", WS_COLUMN_TEXT);
    ws_grid_column(&grid, "hottest line", WS_COLUMN_PATH);
    walk(report, tree, NULL, &grid);
    bool pruned = false;
    WS_EACH (node, &tree->nodes)
        pruned |= node->pruned;
    ws_print_heading(report->out, "%s", kinds[kind].title);
    ws_grid_print(&grid, report->out);
    if (pruned)
        ws_print_note(
            report->out, WS_DIM, "  ",
            "Light and deep nodes are left out (+): see --min-percent, --depth and --top.");
}

void ws_report_tree(const ws_report *report, ws_json *json)
{
    ws_tree_options options = read_options(report, json != NULL);
    ws_recording *recording = report->analysis->recording;
    if (!report->selection->profile->has_stacks)
        ws_recording_warn(recording, "this recording has no stacks, so the tree shows no calls; "
                                     "`count --stacks` and `profile` record them");
    ws_tree tree = ws_tree_of(report->selection, options);
    if (tree.cut)
        ws_recording_warn(recording, "the tree is too large, and its lightest nodes are left out");
    if (json) {
        ws_json_text(json, "tree_kind", kinds[options.kind].name);
        ws_json_array(json, "tree");
        walk(report, &tree, json, NULL);
        ws_json_array_end(json);
    } else {
        print_tree(report, &tree, options.kind);
    }
    ws_tree_free(&tree);
}
