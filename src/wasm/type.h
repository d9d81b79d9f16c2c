/* Value types, and the definitions of the type section. */
#ifndef WS_WASM_TYPE_H
#define WS_WASM_TYPE_H

#include "base/buf.h"
#include "base/cursor.h"

/* The low byte is the binary format's code. A reference always has the long form, WS_REF or
 * WS_REF_NULL, with its heap type in the upper 24 bits. */
typedef uint32_t ws_type;

enum {
    WS_UNKNOWN = 0, /* an operand of unreachable code, which matches any type */
    WS_I32 = 0x7f,
    WS_I64 = 0x7e,
    WS_F32 = 0x7d,
    WS_F64 = 0x7c,
    WS_V128 = 0x7b,
    WS_I8 = 0x78, /* this and WS_I16 only in fields */
    WS_I16 = 0x77,
    WS_REF = 0x64,
    WS_REF_NULL = 0x63,
};

/* A heap type is a type index, or one of these. */
enum {
    WS_HEAP_ABSTRACT = 0x7fff00,
    WS_HEAP_UNKNOWN = WS_HEAP_ABSTRACT,
    WS_HEAP_EXN = WS_HEAP_ABSTRACT | 0x69,
    WS_HEAP_ARRAY,
    WS_HEAP_STRUCT,
    WS_HEAP_I31,
    WS_HEAP_EQ,
    WS_HEAP_ANY,
    WS_HEAP_EXTERN,
    WS_HEAP_FUNC,
    WS_HEAP_NONE,
    WS_HEAP_NOEXTERN,
    WS_HEAP_NOFUNC,
    WS_HEAP_NOEXN,
};

static inline ws_type ws_ref_type(uint32_t heap, bool nullable)
{
    return heap << 8 | (nullable ? WS_REF_NULL : WS_REF);
}

static inline bool ws_type_is_ref(ws_type type)
{
    return (type & 0xff) == WS_REF || (type & 0xff) == WS_REF_NULL;
}

static inline bool ws_type_is_nullable(ws_type type)
{
    return (type & 0xff) == WS_REF_NULL;
}

static inline bool ws_type_has_default(ws_type type)
{
    return (type & 0xff) != WS_REF;
}

static inline uint32_t ws_type_heap(ws_type type)
{
    return type >> 8;
}

/* WS_BLOCK_VOID, the ws_type of a single result, or ws_block_of_type(index). */
typedef uint64_t ws_block_type;
enum { WS_BLOCK_VOID = 0x40 };

static inline ws_block_type ws_block_of_type(uint32_t index)
{
    return UINT64_C(1) << 32 | index;
}

static inline bool ws_block_is_indexed(ws_block_type block)
{
    return block >> 32 != 0;
}

typedef struct ws_types {
    const ws_type *items;
    size_t len;
} ws_types;

/* For example WS_TYPES(WS_I32, WS_I64). */
#define WS_TYPES(...) \
    ((ws_types){(const ws_type[]){__VA_ARGS__}, sizeof((ws_type[]){__VA_ARGS__}) / sizeof(ws_type)})
#define WS_NO_TYPES ((ws_types){0})

typedef struct ws_field {
    ws_type type;
    bool is_mutable;
} ws_field;

typedef enum ws_def_kind { WS_DEF_ARRAY = 0x5e, WS_DEF_STRUCT, WS_DEF_FUNC } ws_def_kind;

typedef struct ws_type_def {
    ws_def_kind kind;
    bool is_final;
    uint32_t super;     /* type index, or WS_NONE */
    uint32_t canonical; /* the lowest index of an equal type */
    ws_types params, results;
    const ws_field *fields; /* an array has one */
    uint32_t field_count;
} ws_type_def;

/* Readers check the encoding, not that a type index exists. */
ws_type ws_type_read(ws_cursor *c);
uint32_t ws_heap_read(ws_cursor *c);
void ws_type_write(ws_buf *out, ws_type type);
void ws_heap_write(ws_buf *out, uint32_t heap);

/* As the text format writes them. */
void ws_type_print(ws_buf *out, ws_type type);
void ws_heap_print(ws_buf *out, uint32_t heap);

/* The bytes of a number or a vector; 0 for a reference. */
uint32_t ws_type_size(ws_type type);
bool ws_types_equal(ws_types a, ws_types b);

#endif
