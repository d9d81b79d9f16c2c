/* What a module made by `instrument --host exports` gives its host. docs/formats/pieces.md is the
 * full description. */
#ifndef WS_FORMAT_PIECES_H
#define WS_FORMAT_PIECES_H

#define WS_EXPORT_SAVE "wasmscope_save"
#define WS_EXPORT_MEMORY "wasmscope_memory"
/* The custom section with the chunks that pieces leave out: the run, the module and the plan. */
#define WS_SECTION_DESCRIPTION "wasmscope.description"
/* The shelf of the cache that has a copy of that section, under its hash. */
#define WS_DESCRIPTION_SHELF "descriptions"

enum { WS_CHUNK_PIECE = 'P' | 'I' << 8 | 'E' << 16 | 'C' << 24 };

/* The flags of a piece, in its chunk's `region`. */
enum {
    WS_PIECE_FIRST = 1,    /* of its instance */
    WS_PIECE_LOSSY = 2,    /* there was no room for some of what it should hold */
    WS_PIECE_ADDITIVE = 4, /* its words are counters, so those of several instances add up */
};

typedef enum ws_piece_record {
    WS_PIECE_WORDS = 1, /* region; then pairs of a step and a difference, and a step of 0 */
    WS_PIECE_BYTES,     /* region, position, size, bytes */
    WS_PIECE_TRAP,      /* the original offset of the instruction, or 0 */
    WS_PIECE_EXIT,      /* status */
} ws_piece_record;

/* What the next piece of an instance has in its `position`, given this piece's and its checksum. */
#define WS_PIECE_CHAIN(position, checksum) (((position) ^ (checksum)) * 0x9e3779b97f4a7c15 + 1)

#endif
