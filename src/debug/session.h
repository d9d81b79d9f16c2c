/* The state of one debugging session, and its requests. Private to this folder. */
#ifndef WS_DEBUG_SESSION_H
#define WS_DEBUG_SESSION_H

#include "analysis/sources/files.h"
#include "debug/breakpoints.h"
#include "debug/stepping.h"
#include "debug/wire.h"

typedef enum ws_handle_kind {
    WS_HANDLE_LOCALS,
    WS_HANDLE_STATICS,
    WS_HANDLE_WASM,
    WS_HANDLE_OBJECT,
} ws_handle_kind;

/* What a variablesReference stands for, until the cursor moves. */
typedef struct ws_handle {
    ws_handle_kind kind;
    const ws_scope *scope;
    ws_object object;
} ws_handle;

typedef struct ws_session {
    ws_analysis *analysis;
    ws_trace *trace;
    const ws_loaded_module *loaded;
    ws_source_files *files;
    uint32_t first_line, first_column; /* as the client counts: 0 or 1 */
    ws_breakpoints breakpoints;
    ws_stepper stepper;
    ws_live_stack stack;
    WS_VEC(ws_handle) handles;
    ws_interner sources; /* a sourceReference is one more than a name's number */
} ws_session;

/* Adds the members of its response's body. None of these moves the cursor. */
typedef bool ws_request(ws_session *s, const json_t *args, ws_json *body, ws_error *err);

/* ---- sources.c ---- */

ws_request ws_request_source, ws_request_disassemble;
/* Adds the source under `key`, "line" and "column". Does nothing without a file. */
void ws_put_place(ws_session *s, ws_json *json, const char *key, ws_source_line at);
/* The name that the debug info has for a source of the protocol, or else its path. */
const char *ws_source_name(ws_session *s, const json_t *source);
/* An instruction's reference is its offset in the file, and a datum's is its address. */
void ws_put_reference(ws_json *json, const char *key, uint64_t number);

/* ---- inspect.c ---- */

ws_request ws_request_stack, ws_request_scopes, ws_request_variables, ws_request_evaluate,
    ws_request_memory;
/* The child `name` of variablesReference, or without one the expression `name` in frameId. */
bool ws_requested_object(ws_session *s, const json_t *args, ws_object *object, ws_error *err);

/* ---- placing.c ---- */

ws_request ws_request_line_breakpoints, ws_request_function_breakpoints,
    ws_request_instruction_breakpoints, ws_request_data_info, ws_request_data_breakpoints;

#endif
