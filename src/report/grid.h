/* A table for the terminal: add the columns, then the cells row by row, then print it. */
#ifndef WS_REPORT_GRID_H
#define WS_REPORT_GRID_H

#include "base/vec.h"
#include "report/out.h"

typedef enum ws_column_kind {
    WS_COLUMN_NUMBER, /* aligned right, and never cut */
    WS_COLUMN_TEXT,   /* loses its end on a narrow terminal */
    WS_COLUMN_PATH,   /* loses its start */
} ws_column_kind;

/* A zeroed one is empty. */
typedef struct ws_grid {
    WS_VEC(struct ws_grid_column) columns;
    WS_VEC(struct ws_grid_cell) cells;
    ws_buf text;
} ws_grid;

/* `title` is borrowed. A column whose cells are all empty is left out. */
void ws_grid_column(ws_grid *grid, const char *title, ws_column_kind kind);
/* Control characters are escaped. */
void ws_grid_cell(ws_grid *grid, ws_style style, const char *format, ...) WS_PRINTF(3, 4);
/* A cell with a function's name, which is abbreviated if it is long, between two texts of ours. */
void ws_grid_name(ws_grid *grid, ws_style style, const char *before, const char *name,
                  const char *after);
/* A line of its own under the row just completed, which starts at that row's first text column. */
void ws_grid_remark(ws_grid *grid, const char *format, ...) WS_PRINTF(2, 3);
/* Prints the grid and frees it. */
void ws_grid_print(ws_grid *grid, ws_out *out);

#endif
