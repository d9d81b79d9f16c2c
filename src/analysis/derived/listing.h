/* A wasm function's instructions beside their figures, those that never ran included. */
#ifndef WS_ANALYSIS_DERIVED_LISTING_H
#define WS_ANALYSIS_DERIVED_LISTING_H

#include "analysis/model/selection.h"
#include "wasm/body.h"

/* One way out of a branch. A br_table has one for each distinct label. */
typedef struct ws_arm {
    uint32_t label; /* of a br_table; otherwise WS_NONE, and the first arm is "taken" */
    uint64_t count;
} ws_arm;

typedef struct ws_listed {
    uint32_t offset, nesting;
    uint32_t first_arm, arm_count;
    uint64_t count, weight; /* `count` is 0 unless the selection has counts */
    bool countable;         /* it is no marker, and control can reach it */
} ws_listed;

/* A zeroed one is ready to use, and reading into it again reuses its memory. */
typedef struct ws_listing {
    WS_VEC(ws_listed) rows;
    WS_VEC(ws_arm) arms;
    ws_body body;
    ws_profile *profile;
    uint64_t unlisted; /* the weight of copies that were compiled to other instructions */
} ws_listing;

/* Reads a primary, with the figures of its copies. False if it has no code that we can read. */
bool ws_listing_read(ws_listing *listing, const ws_selection *selection, uint32_t function);
/* Reads any one function, with only its own counts. It leaves out the weights, which for samples
 * take a pass over the whole profile. */
bool ws_listing_read_code(ws_listing *listing, const ws_selection *selection, uint32_t function);
void ws_listing_free(ws_listing *listing);
/* Appends a row's instruction in the text format, and after a call its callee's name. */
void ws_listing_text(const ws_listing *listing, size_t row, ws_symbols *symbols, ws_buf *out);

#endif
