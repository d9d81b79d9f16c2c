#include "report/grid.h"

#include <assert.h>
#include <string.h>

#include "symbols/abbreviate.h"

enum {
    GAP = 2,
    NARROWEST_TEXT = 12,
    FIGURES_KEPT = 2,
    /* With no limit on width nothing is cut, but names are abbreviated to this, and one long cell
     * does not pad all the others. */
    WIDEST_PADDING = 72,
};

typedef struct ws_grid_column {
    const char *title;
    ws_column_kind kind;
    size_t width; /* 0 if it is left out */
} column;

typedef struct ws_grid_cell {
    size_t start, len; /* in ws_grid.text */
    size_t column;     /* SIZE_MAX for a remark */
    ws_style style;
    size_t name_start, name_len; /* the part to abbreviate, from `start` */
} cell;

void ws_grid_column(ws_grid *grid, const char *title, ws_column_kind kind)
{
    WS_PUSH(&grid->columns, (column){title, kind});
}

static size_t next_column(const ws_grid *grid)
{
    if (!grid->cells.len || WS_LAST(&grid->cells).column == SIZE_MAX)
        return 0;
    return (WS_LAST(&grid->cells).column + 1) % grid->columns.len;
}

WS_PRINTF(4, 0)
static void add_cell(ws_grid *grid, size_t at, ws_style style, const char *format, va_list args)
{
    ws_buf raw = {0};
    ws_buf_vprintf(&raw, format, args);
    size_t start = grid->text.len;
    ws_buf_put_printable(&grid->text, (ws_str){(const char *)raw.data, raw.len});
    WS_PUSH(&grid->cells, (cell){start, grid->text.len - start, at, style});
    ws_buf_free(&raw);
}

void ws_grid_cell(ws_grid *grid, ws_style style, const char *format, ...)
{
    assert(grid->columns.len);
    va_list args;
    va_start(args, format);
    add_cell(grid, next_column(grid), style, format, args);
    va_end(args);
}

void ws_grid_name(ws_grid *grid, ws_style style, const char *before, const char *name,
                  const char *after)
{
    ws_grid_cell(grid, style, "%s%s%s", before, name, after);
    cell *added = &WS_LAST(&grid->cells);
    added->name_start = strlen(before);
    added->name_len = added->len - strlen(before) - strlen(after);
}

void ws_grid_remark(ws_grid *grid, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_cell(grid, SIZE_MAX, WS_DIM, format, args);
    va_end(args);
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static size_t bytes_of_first(ws_str text, size_t characters)
{
    size_t at = 0;
    while (at < text.len && !(starts_character(text.data[at]) && characters-- == 0))
        at++;
    return at;
}

static ws_str text_of(const ws_grid *grid, const cell *at)
{
    return (ws_str){(const char *)grid->text.data + at->start, at->len};
}

/* A path gives way sooner than a name. */
static size_t claim_of(const column *at)
{
    return at->width <= NARROWEST_TEXT ? 0 : at->width * (at->kind == WS_COLUMN_PATH ? 3 : 2);
}

/* Narrows the widest text column until the rows fit. Returns false if none can give more. */
static bool shrink(ws_grid *grid)
{
    column *widest = NULL;
    WS_EACH (each, &grid->columns) {
        if (each->kind != WS_COLUMN_NUMBER && (!widest || claim_of(each) >= claim_of(widest)))
            widest = each;
    }
    if (!widest || widest->width <= NARROWEST_TEXT)
        return false;
    widest->width--;
    return true;
}

static size_t row_width(const ws_grid *grid)
{
    size_t width = 0;
    WS_EACH (each, &grid->columns)
        width += each->width ? GAP + each->width : 0;
    return width;
}

static void measure(ws_grid *grid, size_t limit)
{
    WS_EACH (each, &grid->columns)
        each->width = 0;
    WS_EACH (each, &grid->cells) {
        if (each->column == SIZE_MAX || !each->len)
            continue;
        column *at = &grid->columns.items[each->column];
        size_t width = WS_MAX(ws_str_width(text_of(grid, each)), strlen(at->title));
        width = WS_MIN(width, limit ? limit : WIDEST_PADDING);
        at->width = WS_MAX(at->width, width);
    }
    while (limit && row_width(grid) > limit && shrink(grid))
        continue;
    /* On a very narrow terminal, the columns after the first text go, and then the last figures
     * before it. */
    size_t first_text = 0;
    while (first_text < grid->columns.len &&
           grid->columns.items[first_text].kind == WS_COLUMN_NUMBER)
        first_text++;
    for (size_t i = grid->columns.len; limit && row_width(grid) > limit && i-- > first_text + 1;)
        grid->columns.items[i].width = 0;
    for (size_t i = first_text; limit && row_width(grid) > limit && i-- > FIGURES_KEPT;)
        grid->columns.items[i].width = 0;
}

/* A name that is still too long loses its end here, so that what follows it stays. */
static void abbreviate(ws_grid *grid, cell *at, bool may_cut)
{
    ws_str text = text_of(grid, at), name = {text.data + at->name_start, at->name_len};
    size_t width = grid->columns.items[at->column].width;
    if (ws_str_width(text) <= width)
        return;
    size_t around = ws_str_width(text) - ws_str_width(name);
    size_t room = width > around + NARROWEST_TEXT ? width - around : NARROWEST_TEXT;
    ws_buf shorter = {0};
    ws_buf_put(&shorter, text.data, at->name_start);
    ws_name_abbreviate(&shorter, name, room);
    ws_str left = {ws_buf_text(&shorter) + at->name_start, shorter.len - at->name_start};
    if (may_cut && ws_str_width(left) > room) {
        shorter.len = at->name_start + bytes_of_first(left, room - 1);
        ws_buf_put_text(&shorter, "…");
    }
    ws_buf_put(&shorter, name.data + name.len, text.len - at->name_start - name.len);
    *at = (cell){grid->text.len, shorter.len, at->column, at->style};
    ws_buf_put(&grid->text, shorter.data, shorter.len);
    ws_buf_free(&shorter);
}

/* From a slash if there is one, so that no folder is left with half of its name. */
static ws_str end_of_path(ws_str path, size_t characters)
{
    size_t cut = bytes_of_first(path, ws_str_width(path) - characters);
    const char *slash = memchr(path.data + cut, '/', path.len - cut);
    cut = slash ? (size_t)(slash - path.data) : cut;
    return (ws_str){path.data + cut, path.len - cut};
}

/* Spaces are owed in `*pad`, and paid only before text, so that no line ends with them. */
static void print_cell(ws_out *out, const column *at, ws_style style, ws_str text, size_t *pad)
{
    if (!at->width)
        return;
    size_t width = ws_str_width(text);
    size_t spare = at->width - WS_MIN(width, at->width);
    *pad += GAP + (at->kind == WS_COLUMN_NUMBER ? spare : 0);
    if (text.len) {
        ws_buf_printf(&out->buf, "%*s", (int)*pad, "");
        *pad = 0;
    }
    if (width <= at->width || !out->width || at->kind == WS_COLUMN_NUMBER) {
        ws_put_styled(out, style, text);
    } else if (at->kind == WS_COLUMN_PATH) {
        ws_str end = end_of_path(text, at->width - 1);
        ws_print(out, style, "…%.*s", WS_STR_ARGS(end));
        spare = at->width - 1 - ws_str_width(end);
    } else {
        ws_print(out, style, "%.*s…", (int)bytes_of_first(text, at->width - 1), text.data);
    }
    *pad += at->kind == WS_COLUMN_NUMBER ? 0 : spare;
}

static void print_remark(const ws_grid *grid, ws_out *out, const cell *remark)
{
    size_t pad = GAP;
    for (size_t i = 0; i < grid->columns.len && grid->columns.items[i].kind == WS_COLUMN_NUMBER;
         i++)
        pad += grid->columns.items[i].width ? GAP + grid->columns.items[i].width : 0;
    if (out->width && pad + GAP > out->width / 2)
        pad = GAP;
    pad += GAP;
    size_t room = out->width ? out->width - pad : SIZE_MAX;
    for (ws_str rest = text_of(grid, remark); rest.len;) {
        size_t len = bytes_of_first(rest, room);
        const char *space = len < rest.len ? memrchr(rest.data, ' ', len) : NULL;
        len = space && space > rest.data ? (size_t)(space - rest.data) : len;
        ws_buf_printf(&out->buf, "%*s", (int)pad, "");
        ws_put_styled(out, remark->style, (ws_str){rest.data, len});
        rest = ws_str_trim((ws_str){rest.data + len, rest.len - len});
        ws_buf_put_text(&out->buf, rest.len ? "\n" : "");
    }
}

void ws_grid_print(ws_grid *grid, ws_out *out)
{
    ws_buf_text(&grid->text);
    measure(grid, out->width);
    WS_EACH (each, &grid->cells) {
        if (each->name_len)
            abbreviate(grid, each, out->width > 0);
    }
    measure(grid, out->width);
    size_t pad = 0;
    bool titled = false;
    WS_EACH (each, &grid->columns) {
        print_cell(out, each, WS_DIM, ws_str_of(each->title), &pad);
        titled |= each->width && each->title[0];
    }
    if (titled)
        ws_buf_put_u8(&out->buf, '\n');
    WS_EACH (each, &grid->cells) {
        if (each->column == 0)
            pad = 0;
        if (each->column == SIZE_MAX)
            print_remark(grid, out, each);
        else
            print_cell(out, &grid->columns.items[each->column], each->style, text_of(grid, each),
                       &pad);
        if (each->column >= grid->columns.len - 1)
            ws_buf_put_u8(&out->buf, '\n');
        ws_out_drain(out);
    }
    WS_FREE(&grid->columns);
    WS_FREE(&grid->cells);
    ws_buf_free(&grid->text);
}
