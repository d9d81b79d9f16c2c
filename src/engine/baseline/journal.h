/* What a guest asked of its host and what it got, so that a second instance can be led along the
 * same path without doing anything twice. */
#ifndef WS_ENGINE_BASELINE_JOURNAL_H
#define WS_ENGINE_BASELINE_JOURNAL_H

#include "base/buf.h"
#include "engine/library.h"
#include "wasm/wasi.h"

/* Start with a zeroed one. */
typedef struct ws_journal {
    ws_buf bytes;
    size_t followed; /* how many of them the second instance has used */
} ws_journal;

/* A call to WASI, with the guest's memory. */
typedef struct ws_wasi_call {
    const ws_wasi_func *wasi;
    bool unstable;
    uint64_t args[WS_WASI_MAX_PARAMS];
    uint8_t *memory;
    size_t size;
} ws_wasi_call;

void ws_wasi_call_take_args(ws_wasi_call *call, const wasmtime_val_raw_t *values);
/* A hash of the function, its arguments and all that it reads. */
uint64_t ws_wasi_call_question(const ws_wasi_call *call);

/* Adds an entry, after the call. `question` is any hash of what was asked. `call` is NULL if
 * nothing was written to memory. */
void ws_journal_add(ws_journal *journal, uint64_t question, uint64_t answer,
                    const ws_wasi_call *call);
/* Takes the next entry and repeats its writes, unless it has another question. */
bool ws_journal_follow(ws_journal *journal, uint64_t question, uint64_t *answer,
                       const ws_wasi_call *call);

static inline bool ws_journal_is_used_up(const ws_journal *journal)
{
    return journal->followed == journal->bytes.len;
}

#endif
