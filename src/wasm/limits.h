/* The largest modules that we read, and the largest output that engines load. */
#ifndef WS_WASM_LIMITS_H
#define WS_WASM_LIMITS_H

/* What we read. Each is at or above the limit of the JavaScript API. */
enum {
    WS_MAX_MODULE_BYTES = 0x7fffffff,
    WS_MAX_BODY_BYTES = 32 << 20,
    WS_MAX_TYPES = 1000000,
    WS_MAX_SUBTYPE_DEPTH = 63,
    WS_MAX_PARAMS = 1000,  /* and results */
    WS_MAX_FIELDS = 10000, /* and operands of array.new_fixed */
    WS_MAX_LOCALS = 100000,
    WS_MAX_ITEMS = 10000000,        /* in any one section */
    WS_MAX_OPERAND_TYPES = 1 << 26, /* popped and pushed in one function */
};

/* What the JavaScript API and Wasmtime load. */
enum {
    WS_ENGINE_BODY_BYTES = 7654321,
    WS_ENGINE_LOCALS = 50000,
    WS_ENGINE_FUNCS = 1000000,
    WS_ENGINE_TYPES = 1000000,
    WS_ENGINE_GLOBALS = 1000000,
    WS_ENGINE_MEMORIES = 100,
    WS_ENGINE_MODULE_BYTES = 1 << 30,
};

#endif
