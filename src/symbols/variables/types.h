/* The types of a program's source language, as its DWARF describes them.
 *
 * Typedefs and qualifiers show only in `name`. Damaged DWARF may make a type contain itself, so
 * whatever walks one bounds its depth. */
#ifndef WS_SYMBOLS_VARIABLES_TYPES_H
#define WS_SYMBOLS_VARIABLES_TYPES_H

#include "base/vec.h"

#include <stdbool.h>

typedef enum ws_data_kind {
    WS_DATA_OPAQUE, /* void, or a type that is only declared */
    WS_DATA_FUNCTION,
    WS_DATA_ARRAY,
    WS_DATA_STRUCT, /* also a class, a union, and a Rust enum with data */
    /* From here on, they are scalars. */
    WS_DATA_FLOAT,
    WS_DATA_INTEGER,
    WS_DATA_BOOL,
    WS_DATA_CHAR,
    WS_DATA_ENUM,
    WS_DATA_POINTER,
} ws_data_kind;

typedef struct ws_data_type ws_data_type;

/* A field, a base class, an enumerator or a variant. */
typedef struct ws_member {
    const char *name; /* "" if it has none */
    const ws_data_type *type;
    uint64_t offset;
    uint8_t bit_offset, bit_size; /* of a bit field, from the lowest bit at `offset` */
    bool is_base;
    bool has_value; /* the default variant has none */
    uint64_t value;
} ws_member;

struct ws_data_type {
    ws_data_kind kind;
    const char *name;     /* as the source has it */
    const char *own_name; /* with its scopes, and with no typedef or qualifier */
    uint64_t size, count; /* the count is an array's */
    bool is_signed, is_reference;
    /* What it points to, its element, or its first template argument. Never NULL. */
    const ws_data_type *target;
    WS_VEC(ws_member) members;
    bool has_variants; /* the members are those of a Rust enum, of which `tag` chooses one */
    ws_member tag;     /* its type is NULL if there is only one variant */
};

#endif
