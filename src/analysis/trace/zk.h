/* Memory records for zero-knowledge provers, and their verifier. docs/formats/zk.md has the rules.
 */
#ifndef WS_ANALYSIS_TRACE_ZK_H
#define WS_ANALYSIS_TRACE_ZK_H

#include "replay/trace.h"

/* An address is a space, shifted by this, plus the byte offset of a 64-bit word. */
enum { WS_ZK_SPACE_SHIFT = 44, WS_ZK_WORD = 8, WS_ZK_SLOT = 16 };
enum { WS_ZK_STACK, WS_ZK_GLOBALS, WS_ZK_MEMORIES };

/* A word's value since some moment. Shard 0 is the time before the run. */
typedef struct ws_zk_access {
    uint64_t value, shard, timestamp;
} ws_zk_access;

typedef struct ws_zk_record {
    bool writes;
    uint64_t address;
    ws_zk_access now, previous;
} ws_zk_record;

/* An address within a shard: as the shard found it, at its first access, and at its last. */
typedef struct ws_zk_span {
    uint64_t address;
    ws_zk_access initial, first, last;
} ws_zk_span;

typedef WS_VEC(ws_zk_record) ws_zk_records;
typedef WS_VEC(ws_zk_span) ws_zk_spans;

typedef struct ws_zk_step {
    uint64_t step, shard;
    const ws_row *row; /* NULL if the records come from a file */
    ws_zk_records records;
} ws_zk_step;

typedef struct ws_zk_shard {
    uint64_t shard, first_step, steps;
    ws_zk_spans spans; /* in order of first access */
} ws_zk_shard;

/* Takes the records in order. Each returns false to stop. */
typedef struct ws_zk_sink {
    void *context;
    bool (*init)(void *context, uint64_t address, uint64_t value); /* before its first access */
    bool (*step)(void *context, const ws_zk_step *step);
    bool (*shard)(void *context, const ws_zk_shard *shard); /* after its last step */
    bool (*end)(void *context, uint64_t steps, uint64_t shards);
} ws_zk_sink;

/* Sends the records of a trace that is before step 0. Fails on a threaded run and on one that
 * cannot be decoded; a sink's stopping is no failure. */
bool ws_zk_generate(ws_trace *trace, uint64_t shard_size, const ws_zk_sink *sink, ws_error *err);

/* ---- The last access of each word. A zeroed ws_zk_words is empty. ---- */

typedef struct ws_zk_word {
    ws_zk_access last;
    uint64_t step; /* of that access */
    uint32_t span; /* in the spans of `last.shard` */
    bool known;
} ws_zk_word;

typedef struct ws_zk_words {
    ws_map page_numbers;
    WS_VEC(ws_zk_word *) pages;
    struct {
        uint64_t key;
        ws_zk_word *words;
    } recent[64];
    ws_arena arena;
} ws_zk_words;

/* The address must be a word's. */
ws_zk_word *ws_zk_word_at(ws_zk_words *words, uint64_t address);
/* Makes `now` the word's last access, and keeps the shard's spans up to date. */
void ws_zk_touch(ws_zk_word *word, const ws_zk_record *record, uint64_t step, ws_zk_spans *spans);
void ws_zk_words_free(ws_zk_words *words);

/* ---- The verifier. It is a sink, which stops at the first fault. Zero it to begin. ---- */

typedef struct ws_zk_verifier {
    uint64_t steps, shards, records; /* found good so far */
    bool ended, rejected;
    uint64_t bad_step;
    ws_error fault;

    /* Private. */
    ws_zk_words words;
    ws_zk_spans spans;
    uint64_t shard_start, timestamp;
} ws_zk_verifier;

ws_zk_sink ws_zk_verifier_sink(ws_zk_verifier *verifier);
/* For faults that the reader of the records finds. Returns false. */
bool ws_zk_reject(ws_zk_verifier *verifier, uint64_t step, const char *format, ...) WS_PRINTF(3, 4);
void ws_zk_verifier_free(ws_zk_verifier *verifier);

#endif
