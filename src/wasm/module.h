/* A decoded module. Every offset counts from the start of its file. */
#ifndef WS_WASM_MODULE_H
#define WS_WASM_MODULE_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"
#include "wasm/type.h"

enum { WS_PAGE = 65536 };

typedef enum ws_kind { WS_FUNC, WS_TABLE, WS_MEMORY, WS_GLOBAL, WS_TAG, WS_KIND_COUNT } ws_kind;

typedef enum ws_section_id {
    WS_SECTION_CUSTOM,
    WS_SECTION_TYPE,
    WS_SECTION_IMPORT,
    WS_SECTION_FUNC,
    WS_SECTION_TABLE,
    WS_SECTION_MEMORY,
    WS_SECTION_GLOBAL,
    WS_SECTION_EXPORT,
    WS_SECTION_START,
    WS_SECTION_ELEM,
    WS_SECTION_CODE,
    WS_SECTION_DATA,
    WS_SECTION_DATA_COUNT,
    WS_SECTION_TAG,
    WS_SECTION_COUNT
} ws_section_id;

/* The order in which a file has them, custom sections apart. */
extern const ws_section_id ws_section_order[WS_SECTION_COUNT - 1];

/* Bytes of the module's file. */
typedef struct ws_span {
    uint32_t offset, size;
} ws_span;

typedef struct ws_section {
    ws_section_id id;
    ws_str name;     /* of a custom section */
    ws_span payload; /* after a custom section's name */
} ws_section;

typedef struct ws_limits {
    uint64_t min, max;
    bool has_max, shared, is64;
} ws_limits;

typedef struct ws_import {
    ws_str module, name;
    ws_kind kind;
    uint32_t index; /* among the module's things of that kind */
} ws_import;

typedef struct ws_export {
    ws_str name;
    ws_kind kind;
    uint32_t index;
} ws_export;

typedef struct ws_func {
    uint32_t type;
    uint32_t import; /* index into imports, or WS_NONE */
    ws_span body;    /* from the locals vector to the last `end`; empty for an import */
    bool exported;
    bool referenced; /* by an element segment or an initialiser; an exported one may be, too */
} ws_func;

/* Below, an initialiser's span includes its `end`, and is empty where there is none. */
typedef struct ws_table {
    ws_type element;
    ws_limits limits;
    ws_span init;
} ws_table;

typedef struct ws_global {
    ws_type type;
    bool is_mutable;
    ws_span init;
} ws_global;

typedef enum ws_segment_mode { WS_ACTIVE, WS_PASSIVE, WS_DECLARED } ws_segment_mode;

typedef struct ws_elem {
    ws_segment_mode mode;
    uint32_t table;
    ws_span offset;
    ws_type type;
    uint32_t count;
    const uint32_t *funcs; /* each item's function, or WS_NONE if it is not a plain ref.func */
    const ws_span *exprs;  /* each item's initialiser; NULL if the segment lists indices */
} ws_elem;

typedef struct ws_data {
    ws_segment_mode mode;
    uint32_t memory;
    ws_span offset;
    ws_span bytes;
} ws_data;

/* Each index space lists its imports first. */
typedef struct ws_module {
    ws_bytes bytes;
    WS_VEC(ws_section) sections; /* in file order */
    WS_VEC(ws_type_def) types;
    WS_VEC(ws_import) imports;
    WS_VEC(ws_func) funcs;
    WS_VEC(ws_table) tables;
    WS_VEC(ws_limits) memories;
    WS_VEC(ws_global) globals;
    ws_u32_vec tags; /* each tag's type */
    WS_VEC(ws_export) exports;
    WS_VEC(ws_elem) elems;
    WS_VEC(ws_data) datas;
    uint32_t imported[WS_KIND_COUNT];
    uint32_t start;      /* function, or WS_NONE */
    uint32_t data_count; /* from its section, or WS_NONE */
    ws_arena arena;
} ws_module;

/* Decodes and validates everything but the function bodies (see body.h), so it is quick on a big
 * module. The result borrows `bytes`, and only reads after this, so threads may share it.
 *
 * Returns NULL and fills `err` with "offset 0x...: cause". A file that is no core module (text,
 * HTML, gzip, a component) is called what it is. The caller adds the file's name. */
ws_module *ws_module_decode(ws_bytes bytes, ws_error *err);
/* Accepts NULL. */
void ws_module_free(ws_module *module);

static inline ws_bytes ws_module_span(const ws_module *module, ws_span span)
{
    return (ws_bytes){module->bytes.data + span.offset, span.size};
}

static inline ws_cursor ws_module_cursor(const ws_module *module, ws_span span)
{
    return ws_cursor_of(ws_module_span(module, span), span.offset);
}

static inline const ws_type_def *ws_func_type(const ws_module *module, uint32_t func)
{
    return &module->types.items[module->funcs.items[func].type];
}

static inline ws_type ws_address_type(const ws_limits *limits)
{
    return limits->is64 ? WS_I64 : WS_I32;
}

size_t ws_module_count(const ws_module *module, ws_kind kind);

/* The first such section, or NULL. */
const ws_section *ws_module_section(const ws_module *module, ws_section_id id);
const ws_section *ws_module_custom(const ws_module *module, const char *name);

/* These give an index among the things of that kind, or WS_NONE. */
uint32_t ws_module_export(const ws_module *module, ws_kind kind, const char *name);
uint32_t ws_module_import(const ws_module *module, ws_kind kind, const char *from,
                          const char *name);
/* The function whose body holds a file offset. */
uint32_t ws_module_func_at(const ws_module *module, uint32_t offset);

/* Evaluates an integer initialiser of the form `constant`, `global.get` or their sum. `*global` is
 * WS_NONE or the global whose value is to be added. False for any other form. */
bool ws_module_eval(const ws_module *module, ws_span init, uint64_t *constant, uint32_t *global);

/* Whether a value of type `sub` may stand where `super` is expected. */
bool ws_type_matches(const ws_module *module, ws_type sub, ws_type super);
bool ws_types_match(const ws_module *module, ws_types sub, ws_types super);
/* The greatest heap type of its family: any, func, extern or exn. */
uint32_t ws_heap_top(const ws_module *module, uint32_t heap);
/* The parameters and results of a block. `*single` holds a lone result's type for the caller. */
void ws_block_signature(const ws_module *module, ws_block_type block, ws_type *single,
                        ws_types *params, ws_types *results);

#endif
