/* One unit's DWARF line program, run into a table.
 *
 * libdw has a reader too, but it merges all sequences by address, after which the rows of code that
 * the linker dropped cannot be told from those of the live code that they land on. */
#ifndef WS_SYMBOLS_LINE_TABLE_H
#define WS_SYMBOLS_LINE_TABLE_H

#include "base/map.h"
#include "symbols/ranges.h"

/* Little-endian. */
typedef struct ws_line_sections {
    ws_bytes line, line_str, str;
} ws_line_sections;

typedef struct ws_line_row {
    uint64_t address;
    uint32_t file, line, column;
} ws_line_row;

typedef struct ws_line_file {
    ws_str name;
    uint64_t dir;
    const char *path; /* once asked for */
} ws_line_file;

typedef struct ws_line_table {
    size_t size; /* of the program, in bytes */
    const char *comp_dir;
    WS_VEC(ws_str) dirs;
    WS_VEC(ws_line_file) files;
    WS_VEC(ws_line_row) rows;
    ws_u32_vec starts;   /* each sequence's first row, then the number of rows */
    ws_ranges sequences; /* their values index `starts` */
    /* The rows of code that the linker dropped. Their `address` counts rows within a sequence. */
    WS_VEC(ws_line_row) dropped;
} ws_line_table;

/* Whether a linker or an optimiser has marked the code at this address as dropped. */
static inline bool ws_is_tombstone(uint64_t address, size_t address_size)
{
    return address == 0 || address >= (address_size == 4 ? UINT32_MAX : UINT64_MAX) - 1;
}

/* Borrows the sections and `comp_dir`, which may be NULL. Returns NULL, or else what is wrong; the
 * sequences before the fault are then kept. Free the table in either case. */
const char *ws_line_table_read(ws_line_table *table, const ws_line_sections *sections,
                               uint64_t offset, const char *comp_dir);
void ws_line_table_free(ws_line_table *table);

/* The row that covers an address, or NULL. */
const ws_line_row *ws_line_table_find(const ws_line_table *table, uint64_t address);
/* A file's whole path, held by `strings`. NULL if there is no such file. */
const char *ws_line_table_path(ws_line_table *table, uint64_t file, ws_interner *strings);

#endif
