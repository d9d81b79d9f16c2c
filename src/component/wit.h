/* The types of a component's functions, and how the canonical ABI lays their values out in a 32-bit
 * memory and in the parameters of a core function. */
#ifndef WS_COMPONENT_WIT_H
#define WS_COMPONENT_WIT_H

#include "base/arena.h"
#include "base/buf.h"
#include "wasm/type.h"

/* Recordings hold these numbers. */
typedef enum ws_wit_kind {
    WS_WIT_BOOL,
    WS_WIT_S8,
    WS_WIT_U8,
    WS_WIT_S16,
    WS_WIT_U16,
    WS_WIT_S32,
    WS_WIT_U32,
    WS_WIT_S64,
    WS_WIT_U64,
    WS_WIT_F32,
    WS_WIT_F64,
    WS_WIT_CHAR,
    WS_WIT_STRING,
    WS_WIT_LIST, /* one member */
    WS_WIT_RECORD,
    WS_WIT_TUPLE,
    WS_WIT_VARIANT, /* the members of this kind and the next three are cases */
    WS_WIT_ENUM,
    WS_WIT_OPTION,
    WS_WIT_RESULT,
    WS_WIT_FLAGS,
    WS_WIT_OWN,
    WS_WIT_BORROW,
    WS_WIT_KIND_COUNT
} ws_wit_kind;

enum {
    WS_WIT_MAX_FLAT = 16,   /* more parameters than this are passed in memory */
    WS_WIT_MAX_DEPTH = 100, /* Wasmtime's limit too, as is the next */
    WS_WIT_MAX_WEIGHT = 1000000,
};

/* Of strings. In the compact encoding each string is either Latin-1 or UTF-16. */
typedef enum ws_encoding { WS_UTF8, WS_UTF16, WS_COMPACT } ws_encoding;

/* The name of a function or a resource. Either part may be empty. */
typedef struct ws_wit_name {
    ws_str interface, item;
} ws_wit_name;

typedef struct ws_wit_member {
    ws_str name;
    const struct ws_wit_type *type; /* NULL for a flag, and for a case without a payload */
} ws_wit_member;

typedef struct ws_wit_type {
    ws_wit_kind kind;
    const ws_wit_member *members;
    uint32_t count;
    const ws_wit_name *resource; /* of a handle */

    uint32_t size, align;
    uint32_t tag_size;   /* of the number of a case */
    uint32_t flat_count; /* WS_WIT_MAX_FLAT + 1 stands for any more */
    ws_type flat[WS_WIT_MAX_FLAT];
    uint32_t depth, weight; /* of the tree, and the number of its nodes */
    bool owns;              /* it may hold a handle that it owns */
    bool points;            /* it may hold a string or a list */
} ws_wit_type;

typedef struct ws_wit_func {
    ws_wit_name name;
    const ws_wit_type *params; /* a record, which may be empty */
    const ws_wit_type *result; /* may be NULL */
} ws_wit_func;

static inline bool ws_wit_has_cases(const ws_wit_type *type)
{
    return type->kind >= WS_WIT_VARIANT && type->kind <= WS_WIT_RESULT;
}

static inline bool ws_wit_has_fields(const ws_wit_type *type)
{
    return type->kind == WS_WIT_RECORD || type->kind == WS_WIT_TUPLE;
}

/* Where a member of this type lies, if the one before it ends at `offset`. */
static inline uint32_t ws_wit_place(uint32_t offset, const ws_wit_type *type)
{
    return (offset + type->align - 1) & -type->align;
}

/* Where the payload of any case lies. */
static inline uint32_t ws_wit_payload_offset(const ws_wit_type *type)
{
    return ws_wit_place(type->tag_size, type);
}

/* Borrows the members and the resource. NULL if the type is past the limits. */
const ws_wit_type *ws_wit_make(ws_arena *arena, ws_wit_kind kind, const ws_wit_member *members,
                               uint32_t count, const ws_wit_name *resource);

/* As WIT spells it, such as `list<option<u32>>`. */
void ws_wit_print_type(ws_buf *out, const ws_wit_type *type);
/* `name: type, ...` */
void ws_wit_print_params(ws_buf *out, const ws_wit_func *func);

/* For a recording: docs/formats/calls.md. What is read borrows from the cursor, which fails if the
 * bytes are malformed. */
void ws_wit_write(ws_buf *out, const ws_wit_func *func);
const ws_wit_func *ws_wit_read(ws_cursor *in, ws_arena *arena);

#endif
