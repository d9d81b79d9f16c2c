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

/* Offsets in a goroutine: the bounds of its stack, its thread, and the stack pointer that it saved.
 * A thread starts with the goroutine that has its system stack. */
enum { WS_GO_STACK_LOW = 0, WS_GO_STACK_TOP = 8, WS_GO_THREAD = 48, WS_GO_SAVED_SP = 56 };
enum { WS_GO_WORD = 8 };

#define WS_GO_LOOP_NAME "wasm_pc_f_loop"

/* What a function has to do with goroutines. To switch them, every function on the wasm stack
 * returns 1. Later a loop calls each again, one at a time, where it left off. */
typedef enum ws_go_role {
    WS_GO_FOREIGN, /* an import, or assembly that takes no return address on the goroutine's stack
                    */
    WS_GO_EXPORT,  /* the host calls it, and it returns on the same goroutine */
    WS_GO_ENTRY,   /* the host calls it, and it runs every goroutine */
    WS_GO_LOOP,
    /* The rest follow Go's convention. */
    WS_GO_PLAIN,
    WS_GO_BOTTOM,   /* no real caller, but what a goroutine's first function returns to */
    WS_GO_SWITCHES, /* goes on to the system stack */
    WS_GO_GROWS,    /* the same, from a function that has no frame yet and will start again */
    WS_GO_ENDS,     /* on the system stack, disposes of the goroutine that ran */
} ws_go_role;

typedef struct ws_go_table ws_go_table;

/* NULL if the module is not Go's. Borrows `module`. */
ws_go_table *ws_go_table_new(const ws_module *module);
/* Accepts NULL. */
void ws_go_table_free(ws_go_table *table);

/* Go's number for a function of the module, or WS_NONE. */
uint32_t ws_go_number(const ws_go_table *table, uint32_t func);
/* The function of the module that a return address lies in, or WS_NONE. */
uint32_t ws_go_func_at(const ws_go_table *table, uint64_t return_address);
/* These take a function of the module, and give nothing or 0 if it has no number. */
ws_go_role ws_go_role_of(const ws_go_table *table, uint32_t func);
ws_str ws_go_name(const ws_go_table *table, uint32_t func);
ws_source_line ws_go_declaration(ws_go_table *table, uint32_t func);
/* Its bytes on the goroutine's stack, without the return address. */
uint32_t ws_go_frame_size(const ws_go_table *table, uint32_t func);
/* Replaces `frames` with one or more. */
void ws_go_frames(ws_go_table *table, uint32_t func, uint32_t pc, ws_source_frames *frames);
/* For the wrapper `(*T).M` that the compiler makes of a method `T.M`, that method. Otherwise, or if
 * the linker dropped it, WS_NONE. */
uint32_t ws_go_wrapped_method(ws_go_table *table, uint32_t func);
/* Every function, and every one that was inlined. */
const ws_source_functions *ws_go_functions(ws_go_table *table);

/* Whether a source file is of the standard library. */
bool ws_go_is_standard(ws_go_table *table, const char *path);
/* The name of the type whose descriptor is at an address, or nothing. */
ws_str ws_go_type_name(const ws_go_table *table, uint64_t address);
/* The address of the four words that bound the variables with pointers: the start and end of the
 * initialised ones, and then of the others. */
uint64_t ws_go_variables(const ws_go_table *table);

/* The N of the release 1.N that built the module, or 0. */
uint32_t ws_go_release(const ws_module *module);

#endif
