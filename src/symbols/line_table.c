/* Section 6.2 of the DWARF 5 standard, which also tells how earlier versions differ. */
#include "symbols/line_table.h"

#include <dwarf.h>
#include <string.h>

#include "base/cursor.h"
#include "symbols/path.h"

enum { MAX_PATH_PART = 4096 };

typedef struct reader {
    ws_cursor c;
    const ws_line_sections *sections;
    ws_line_table *table;
    size_t offset_size;
    uint64_t version;
    uint8_t step, line_range, opcode_base;
    int8_t line_base;
    ws_bytes operand_counts;
    ws_line_row row;
    bool dropped;          /* the address counts from a tombstone */
    uint64_t dropped_rows; /* in this sequence */
} reader;

static uint64_t read_fixed(ws_cursor *c, size_t size)
{
    ws_bytes bytes = ws_cursor_bytes(c, size);
    uint64_t value = 0;
    for (size_t i = WS_MIN(bytes.len, sizeof value); i--;)
        value = value << 8 | bytes.data[i];
    return value;
}

static ws_str string_at(ws_bytes section, uint64_t offset)
{
    if (offset >= section.len)
        return (ws_str){0};
    const char *text = (const char *)section.data + offset;
    return (ws_str){text, strnlen(text, WS_MIN(section.len - offset, (size_t)MAX_PATH_PART))};
}

static ws_str read_string(ws_cursor *c)
{
    ws_str text = string_at((ws_bytes){c->data, c->len}, c->pos);
    ws_cursor_bytes(c, text.len);
    if (ws_cursor_u8(c))
        ws_cursor_fail(c, "a path is too long");
    return text;
}

/* Gives a number, or sets `*text`. */
static uint64_t read_form(reader *r, uint64_t form, ws_str *text)
{
    switch (form) {
    case DW_FORM_string:
        *text = read_string(&r->c);
        return 0;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
        *text = string_at(form == DW_FORM_strp ? r->sections->str : r->sections->line_str,
                          read_fixed(&r->c, r->offset_size));
        return 0;
    case DW_FORM_udata:
        return ws_cursor_uleb(&r->c);
    case DW_FORM_data1:
        return read_fixed(&r->c, 1);
    case DW_FORM_data2:
        return read_fixed(&r->c, 2);
    case DW_FORM_data4:
        return read_fixed(&r->c, 4);
    case DW_FORM_data8:
        return read_fixed(&r->c, 8);
    case DW_FORM_data16:
        return read_fixed(&r->c, 16);
    case DW_FORM_block:
        return ws_cursor_sized(&r->c).len;
    default:
        ws_cursor_fail(&r->c, "a file entry has an unknown form");
        return 0;
    }
}

/* DWARF 5 describes its directories and its files in one way. */
static void read_entries(reader *r, bool are_files)
{
    uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
    uint8_t field_count = ws_cursor_u8(&r->c);
    for (size_t i = 0; i < field_count; i++) {
        contents[i] = ws_cursor_uleb(&r->c);
        forms[i] = ws_cursor_uleb(&r->c);
    }
    for (uint32_t left = ws_cursor_count(&r->c); left && !r->c.error; left--) {
        ws_line_file entry = {0};
        for (size_t i = 0; i < field_count; i++) {
            ws_str text = {0};
            uint64_t number = read_form(r, forms[i], &text);
            if (contents[i] == DW_LNCT_path)
                entry.name = text;
            else if (contents[i] == DW_LNCT_directory_index)
                entry.dir = number;
        }
        if (are_files)
            WS_PUSH(&r->table->files, entry);
        else
            WS_PUSH(&r->table->dirs, entry.name);
    }
}

/* Before DWARF 5 both lists count from 1. */
static void read_old_entries(reader *r)
{
    WS_RESIZE(&r->table->dirs, 1);
    WS_RESIZE(&r->table->files, 1);
    for (ws_str dir; (dir = read_string(&r->c)).len;)
        WS_PUSH(&r->table->dirs, dir);
    for (ws_str name; (name = read_string(&r->c)).len;) {
        uint64_t dir = ws_cursor_uleb(&r->c);
        ws_cursor_uleb(&r->c); /* time */
        ws_cursor_uleb(&r->c); /* size */
        WS_PUSH(&r->table->files, (ws_line_file){.name = name, .dir = dir});
    }
}

/* Leaves the cursor on the program. */
static void read_header(reader *r)
{
    ws_cursor *c = &r->c;
    uint64_t length = ws_cursor_u32(c);
    r->offset_size = length == UINT32_MAX ? 8 : 4;
    if (length == UINT32_MAX)
        length = ws_cursor_u64(c);
    if (length > ws_cursor_left(c))
        ws_cursor_fail(c, "a line table runs past the end of its section");
    else
        c->len = c->pos + length;
    r->version = read_fixed(c, 2);
    if (r->version < 2 || r->version > 5)
        ws_cursor_fail(c, "a line table has an unknown version");
    if (r->version >= 5)
        read_fixed(c, 2); /* the sizes of an address and a segment */
    ws_bytes header = ws_cursor_bytes(c, read_fixed(c, r->offset_size));
    if (c->error)
        return;

    ws_cursor program = *c;
    r->table->size = c->len;
    *c = ws_cursor_of(header, 0);
    r->step = ws_cursor_u8(c);
    read_fixed(c, r->version >= 4 ? 2 : 1); /* operations per instruction, and default_is_stmt */
    r->line_base = (int8_t)ws_cursor_u8(c);
    r->line_range = ws_cursor_u8(c);
    r->opcode_base = ws_cursor_u8(c);
    if (!r->line_range || !r->opcode_base)
        ws_cursor_fail(c, "a line table has an invalid header");
    r->operand_counts = ws_cursor_bytes(c, (size_t)r->opcode_base - 1);
    if (r->version >= 5) {
        read_entries(r, false);
        read_entries(r, true);
    } else {
        read_old_entries(r);
    }
    if (!c->error)
        *c = program;
}

static void start_sequence(reader *r)
{
    r->row = (ws_line_row){.file = 1, .line = 1};
    r->dropped = true;
    r->dropped_rows = 0;
}

static void add_row(reader *r)
{
    ws_line_table *table = r->table;
    if (r->dropped) {
        WS_PUSH(&table->dropped, (ws_line_row){r->dropped_rows++, r->row.file, r->row.line});
        return;
    }
    /* Of several rows for one address, the last holds. */
    if (table->rows.len > WS_LAST(&table->starts) &&
        WS_LAST(&table->rows).address == r->row.address)
        table->rows.len--;
    WS_PUSH(&table->rows, r->row);
}

static void end_sequence(reader *r)
{
    ws_line_table *table = r->table;
    uint32_t first = WS_LAST(&table->starts);
    if (table->rows.len > first) {
        uint64_t end = r->dropped ? WS_LAST(&table->rows).address + 1 : r->row.address;
        WS_PUSH(&table->sequences,
                (ws_range){table->rows.items[first].address, end, (uint32_t)table->starts.len - 1});
        WS_PUSH(&table->starts, (uint32_t)table->rows.len);
    }
    start_sequence(r);
}

static void run_extended(reader *r)
{
    ws_cursor operands = ws_cursor_of(ws_cursor_sized(&r->c), 0);
    uint8_t opcode = ws_cursor_u8(&operands);
    size_t size = ws_cursor_left(&operands);
    if (opcode == DW_LNE_end_sequence) {
        end_sequence(r);
    } else if (opcode == DW_LNE_set_address) {
        r->row.address = read_fixed(&operands, size);
        r->dropped = ws_is_tombstone(r->row.address, size);
    }
}

static void run_standard(reader *r, uint8_t opcode)
{
    ws_cursor *c = &r->c;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(r);
        break;
    case DW_LNS_advance_pc:
        r->row.address += ws_cursor_uleb(c) * r->step;
        break;
    case DW_LNS_advance_line:
        r->row.line += (uint32_t)ws_cursor_sleb(c);
        break;
    case DW_LNS_set_file:
        r->row.file = (uint32_t)ws_cursor_uleb(c);
        break;
    case DW_LNS_set_column:
        r->row.column = (uint32_t)ws_cursor_uleb(c);
        break;
    case DW_LNS_const_add_pc:
        r->row.address += (uint64_t)((UINT8_MAX - r->opcode_base) / r->line_range) * r->step;
        break;
    case DW_LNS_fixed_advance_pc:
        r->row.address += read_fixed(c, 2);
        break;
    default:
        for (size_t left = r->operand_counts.data[opcode - 1]; left; left--)
            ws_cursor_uleb(c);
    }
}

static void run_program(reader *r)
{
    start_sequence(r);
    while (ws_cursor_left(&r->c)) {
        uint8_t opcode = ws_cursor_u8(&r->c);
        if (opcode >= r->opcode_base) {
            int special = opcode - r->opcode_base;
            r->row.address += (uint64_t)(special / r->line_range) * r->step;
            r->row.line += (uint32_t)(r->line_base + special % r->line_range);
            add_row(r);
        } else if (opcode) {
            run_standard(r, opcode);
        } else {
            run_extended(r);
        }
    }
}

const char *ws_line_table_read(ws_line_table *table, const ws_line_sections *sections,
                               uint64_t offset, const char *comp_dir)
{
    *table = (ws_line_table){.comp_dir = comp_dir};
    if (offset >= sections->line.len)
        return "it is missing";
    ws_bytes rest = {sections->line.data + offset, sections->line.len - offset};
    reader r = {.c = ws_cursor_of(rest, 0), .sections = sections, .table = table};
    WS_PUSH(&table->starts, 0);
    read_header(&r);
    run_program(&r);
    ws_ranges_flatten(&table->sequences);
    return r.c.error;
}

void ws_line_table_free(ws_line_table *table)
{
    WS_FREE(&table->dirs);
    WS_FREE(&table->files);
    WS_FREE(&table->rows);
    WS_FREE(&table->dropped);
    WS_FREE(&table->starts);
    WS_FREE(&table->sequences);
}

const ws_line_row *ws_line_table_find(const ws_line_table *table, uint64_t address)
{
    const ws_range *sequence = ws_ranges_find(&table->sequences, address);
    if (!sequence)
        return NULL;
    const ws_line_row *first = &table->rows.items[table->starts.items[sequence->value]];
    size_t count = table->starts.items[sequence->value + 1] - table->starts.items[sequence->value];
    return first + WS_COUNT_WHILE(row, first + 1, count - 1, row->address <= address);
}

const char *ws_line_table_path(ws_line_table *table, uint64_t file, ws_interner *strings)
{
    ws_line_file *entry = file < table->files.len ? &table->files.items[file] : NULL;
    if (!entry || !entry->name.len)
        return NULL;
    if (!entry->path) {
        ws_buf path = {0};
        ws_str dir = entry->dir < table->dirs.len ? table->dirs.items[entry->dir] : (ws_str){0};
        /* DWARF 5's first directory is the compiler's own, again. */
        if (table->comp_dir && (entry->dir || !dir.len))
            ws_path_follow(&path,
                           (ws_str){table->comp_dir, strnlen(table->comp_dir, MAX_PATH_PART)});
        ws_path_follow(&path, dir);
        ws_path_follow(&path, entry->name);
        uint32_t id = ws_intern(strings, ws_str_of(ws_buf_text(&path)));
        entry->path = strings->strings.items[id].data;
        ws_buf_free(&path);
    }
    return entry->path;
}
