/* What a process says of the code that it generates: a perf map, or a jitdump file. Both grow
 * while they are read, and may use an address again. */
#ifndef WS_SYMBOLS_JIT_H
#define WS_SYMBOLS_JIT_H

#include "base/buf.h"
#include "base/map.h"
#include "symbols/source.h"

typedef struct ws_jit_code {
    uint64_t start, size;
    uint64_t time; /* it was not there before this */
    const char *name;
    uint32_t first_line, line_count;
} ws_jit_code;

typedef struct ws_jit_line {
    uint64_t address;
    ws_source_line at;
    uint32_t garbled; /* the length of a file name that V8 wrote wrongly, or 0 */
} ws_jit_line;

/* Zero it, then set `is_dump`. */
typedef struct ws_jit {
    bool is_dump;
    WS_VEC(ws_jit_code) codes; /* in the order of the file */

    /* Private. */
    ws_buf unread;
    bool has_header, has_times, broken;
    bool from_v8;
    WS_VEC(ws_jit_line) lines;
    uint32_t unclaimed_lines; /* the first of those that wait for their code */
    ws_map buckets;           /* the newest link, plus 1 */
    ws_u64_vec links;         /* a pair: a code, and the next link plus 1 */
    uint64_t bucket_sizes;    /* each power of two that is in use */
    ws_interner texts;
} ws_jit;

/* Takes the next bytes of the file, which may end anywhere. They were written after `time`. What
 * is malformed is skipped. */
void ws_jit_feed(ws_jit *jit, ws_bytes bytes, uint64_t time);
/* The index of the code that held `address` at `time`, or failing that of the first to hold it
 * later, since engines tell of code after it starts to run. WS_NONE if there is none. */
uint32_t ws_jit_find(const ws_jit *jit, uint64_t address, uint64_t time);
ws_source_line ws_jit_line_at(const ws_jit *jit, uint32_t code, uint64_t address);
void ws_jit_free(ws_jit *jit);

/* A wrapper is the code that converts a call between JavaScript and wasm. */
typedef enum ws_jit_kind { WS_JIT_OTHER, WS_JIT_SCRIPT, WS_JIT_WASM, WS_JIT_WRAPPER } ws_jit_kind;

/* One of V8's names without its tier, so that every compilation of a function reads the same. The
 * strings borrow from the name. */
typedef struct ws_jit_name {
    ws_jit_kind kind;
    ws_str function;       /* empty if it is anonymous */
    ws_str script;         /* of JavaScript: a path or URL */
    uint32_t line, column; /* where it is declared there */
    uint32_t index;        /* of a wasm function */
    bool baseline;         /* wasm from the first tier */
} ws_jit_name;

ws_jit_name ws_jit_parse_name(ws_str name);

#endif
