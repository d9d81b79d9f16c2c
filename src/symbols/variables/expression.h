/* Expressions over a frame's variables, in C's syntax. docs/debug.md lists what they may have. */
#ifndef WS_SYMBOLS_VARIABLES_EXPRESSION_H
#define WS_SYMBOLS_VARIABLES_EXPRESSION_H

#include "base/arena.h"
#include "symbols/variables/variables.h"

typedef struct ws_evaluation {
    ws_object object;
    bool in_frame; /* it is a part of a local variable, and so ends with its call */
} ws_evaluation;

/* Types that it makes live in `arena`. A mistake of syntax is a WS_ERROR_USAGE. */
bool ws_evaluate(const ws_scope *scope, const char *text, ws_arena *arena, ws_evaluation *result,
                 ws_error *err);
/* Whether the expression is other than zero. */
bool ws_evaluate_condition(const ws_scope *scope, const char *text, bool *holds, ws_error *err);

/* A wasm local, operand or global as an object. */
ws_object ws_object_of_value(ws_value value);

#endif
