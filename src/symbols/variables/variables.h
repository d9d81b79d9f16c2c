/* The variables that a module's DWARF describes. One thread at a time. */
#ifndef WS_SYMBOLS_VARIABLES_VARIABLES_H
#define WS_SYMBOLS_VARIABLES_VARIABLES_H

#include "base/error.h"
#include "symbols/variables/object.h"

typedef struct ws_variables ws_variables;
struct ws_wasm_dwarf;

typedef struct ws_variable {
    const char *name;
    bool is_parameter;
    ws_object object;
} ws_variable;

typedef WS_VEC(ws_variable) ws_variable_vec;

/* Borrows `dwarf`, and reads all of its entries once. */
ws_variables *ws_variables_new(const struct ws_wasm_dwarf *dwarf);
/* Accepts NULL. */
void ws_variables_free(ws_variables *variables);

/* A frame of the source. Without DWARF `variables` is NULL, and every lookup finds nothing. */
typedef struct ws_scope {
    ws_variables *variables;
    uint64_t address; /* DWARF's; UINT64_MAX outside every function */
    uint32_t inlined; /* 0 for the real function, 1 for the call inlined into it, and so on */
    ws_program_state state;
} ws_scope;

/* Each replaces `out`. Parameters come first, and a variable comes after those that it hides. */
void ws_scope_locals(const ws_scope *scope, ws_variable_vec *out);
/* Those of the frame's compilation unit, outside its functions. */
void ws_scope_statics(const ws_scope *scope, ws_variable_vec *out);
/* Looks among the locals, the fields of `this`, the unit's statics and then all others. A static
 * may be named with any of its inner scopes, a function among them: "main::buffer". */
bool ws_scope_find(const ws_scope *scope, ws_str name, ws_object *object, bool *is_local,
                   ws_error *err);

/* If static data has that address, appends its name, as "config.limits[2]". Accepts NULL. */
bool ws_variables_put_name(ws_variables *variables, ws_buf *out, uint64_t address, uint64_t size);

#endif
