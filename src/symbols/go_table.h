/* The tables that Go's run-time keeps for its stack traces (`pclntab`), from Go 1.18 on. They are
 * in the data section, so stripping leaves them.
 *
 * Go numbers its functions from 0, and within each it counts a "pc" that advances at every call and
 * at the end of every block. A return address is (WS_GO_FIRST_SLOT + number) << 16 | pc. */
#ifndef WS_SYMBOLS_GO_TABLE_H
#define WS_SYMBOLS_GO_TABLE_H

#include "base/map.h"
#include "symbols/source.h"
#include "wasm/module.h"

enum { WS_GO_FIRST_SLOT = 0x1000 };
/* Globals: the stack pointer, an i32, and the running goroutine, an i64. */
enum { WS_GO_SP = 0, WS_GO_G = 2 };

typedef struct ws_go_table ws_go_table;

/* NULL if the module is not Go's. Borrows `module`. */
ws_go_table *ws_go_table_new(const ws_module *module);
/* Accepts NULL. */
void ws_go_table_free(ws_go_table *table);

/* Go's number for a function of the module, or WS_NONE. */
uint32_t ws_go_number(const ws_go_table *table, uint32_t func);
/* These take a function of the module, and give nothing or 0 if it has no number. */
ws_str ws_go_name(const ws_go_table *table, uint32_t func);
ws_source_line ws_go_declaration(ws_go_table *table, uint32_t func);
/* Its bytes on the goroutine's stack, without the return address. */
uint32_t ws_go_frame_size(const ws_go_table *table, uint32_t func);
/* Replaces `frames` with one or more. */
void ws_go_frames(ws_go_table *table, uint32_t func, uint32_t pc, ws_source_frames *frames);
/* Every function, and every one that was inlined. */
const ws_source_functions *ws_go_functions(ws_go_table *table);

/* Whether a source file is of the standard library. */
bool ws_go_is_standard(ws_go_table *table, const char *path);
/* The name of the type whose descriptor is at an address, or nothing. */
ws_str ws_go_type_name(const ws_go_table *table, uint64_t address);
/* The address of the four words that bound the variables with pointers: the start and end of the
 * initialised ones, and then of the others. */
uint64_t ws_go_variables(const ws_go_table *table);
/* Whether it is the type of Go's functions: they take the pc to start at, and give 1 to unwind. */
static inline bool ws_is_go_signature(const ws_type_def *type)
{
    return type->params.len == 1 && type->params.items[0] == WS_I32 && type->results.len == 1 &&
           type->results.items[0] == WS_I32;
}

/* The N of the release 1.N that built the module, or 0. */
uint32_t ws_go_release(const ws_module *module);

#endif
