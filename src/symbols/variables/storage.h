/* Lists the variables that have a place in memory, for checking accesses against them. */
#ifndef WS_SYMBOLS_VARIABLES_STORAGE_H
#define WS_SYMBOLS_VARIABLES_STORAGE_H

#include "symbols/source.h"
#include "symbols/variables/variables.h"

typedef enum ws_stored_shape {
    WS_STORED_SCALAR,
    WS_STORED_ARRAY,
    WS_STORED_RECORD
} ws_stored_shape;

typedef struct ws_stored {
    const char *name; /* NULL for a literal */
    ws_source_line declared;
    uint64_t address; /* or the distance from the frame's base */
    uint64_t size;
    ws_stored_shape shape;
    bool open_ended;  /* it ends in a flexible array member, so it may be larger */
    uint32_t inlined; /* as in ws_scope */
    /* Its part of ws_frame_storage.ranges. It is empty if the scope is the whole function. */
    uint32_t first_range, range_count;
} ws_stored;

typedef WS_VEC(ws_stored) ws_stored_vec;

/* A zeroed one is empty. */
typedef struct ws_frame_storage {
    bool described;     /* DWARF has the function */
    bool has_variables; /* and more than its lines */
    bool is_rust;
    uint32_t base_local; /* the wasm local that holds the frame's base, or WS_NONE */
    ws_stored_vec variables;
    ws_stored_vec unplaced; /* the others, which have no scope or address here, and maybe no size */
    ws_u64_vec ranges;      /* pairs of DWARF's addresses */
} ws_frame_storage;

/* Appends the statics and literals that have a fixed address. */
void ws_list_statics(ws_variables *variables, ws_stored_vec *out);
/* Replaces `out` with what lies at a fixed place in the real function's frame. `scope` must have
 * variables. */
void ws_list_frame(const ws_scope *scope, ws_frame_storage *out);

static inline bool ws_is_in_scope(const ws_frame_storage *frame, const ws_stored *variable,
                                  uint64_t address)
{
    for (size_t i = 0; i < variable->range_count; i++) {
        const uint64_t *range = frame->ranges.items + 2 * (variable->first_range + i);
        if (address >= range[0] && address < range[1])
            return true;
    }
    return !variable->range_count;
}

static inline void ws_frame_storage_free(ws_frame_storage *frame)
{
    WS_FREE(&frame->variables);
    WS_FREE(&frame->unplaced);
    WS_FREE(&frame->ranges);
}

#endif
