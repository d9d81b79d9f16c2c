/* A typed value in a stopped program, and its parts. */
#ifndef WS_SYMBOLS_VARIABLES_OBJECT_H
#define WS_SYMBOLS_VARIABLES_OBJECT_H

#include "symbols/variables/types.h"
#include "wasm/value.h"

/* What a variable's location may refer to. All of it is borrowed, and any of it may be empty. */
typedef struct ws_program_state {
    ws_values locals, operands, globals;
    ws_bytes memory;
    /* For each local, how many bytes back in the code it may last have been set; or WS_NONE. */
    const uint32_t *set_distances;
} ws_program_state;

enum { WS_HELD_BYTES = 64 };

/* It is in memory 0, or else it holds its first bytes itself. */
typedef struct ws_object {
    const ws_data_type *type;
    bool in_memory, in_local;
    uint8_t bit_offset, bit_size;
    uint64_t address; /* or the index of the wasm local */
    uint64_t known;   /* a bit for each of `held`; the others are optimised away */
    uint8_t held[WS_HELD_BYTES];
    /* Its wasm local has been set since the location began to hold. LLVM reuses locals without
     * ending their locations, so the value may be another variable's. */
    bool uncertain;
} ws_object;

ws_object ws_object_at(const ws_data_type *type, uint64_t address);
ws_object ws_object_holding(const ws_data_type *type, uint64_t bits);
ws_object ws_object_member(const ws_object *whole, const ws_member *member);
/* Looks in base classes and anonymous members too. */
bool ws_object_field(const ws_object *whole, ws_str name, ws_object *field);

/* NULL if any of its first `size` bytes is optimised away or outside the memory. */
const uint8_t *ws_object_bytes(const ws_program_state *state, const ws_object *object,
                               uint64_t size);
/* A scalar's low 64 bits, with the sign extended. False where ws_object_bytes gives NULL. */
bool ws_object_bits(const ws_program_state *state, const ws_object *object, uint64_t *bits);

typedef enum ws_shape {
    WS_SHAPE_PLAIN,   /* it has no parts */
    WS_SHAPE_POINTER, /* `base` is what it points to */
    WS_SHAPE_RECORD,  /* the parts are the members of `base` */
    WS_SHAPE_LIST,    /* the parts have the type `element`, and start at `base` */
    WS_SHAPE_TEXT,    /* a list of bytes that is a string */
} ws_shape;

/* What an object means, seen through the standard libraries' strings, vectors and enums. */
typedef struct ws_contents {
    ws_shape shape;
    ws_object base;
    const ws_data_type *element;
    uint64_t count;
    const char *variant; /* of a Rust enum, or NULL */
} ws_contents;

ws_contents ws_object_contents(const ws_program_state *state, const ws_object *object);
/* `index` is below the count, unless the contents are a list. */
ws_object ws_contents_part(const ws_contents *contents, uint64_t index);
/* Appends "[2]", "*" or a field's name. */
void ws_contents_put_label(ws_buf *out, const ws_contents *contents, uint64_t index);

/* Appends the fields and elements that lead to some bytes of a type, as ".limits[2]". */
void ws_put_path(ws_buf *out, const ws_data_type *type, uint64_t offset, uint64_t size);

#endif
