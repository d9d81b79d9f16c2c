/* Checks memory records against one another, trusting none. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/trace/zk.h"

bool ws_zk_reject(ws_zk_verifier *verifier, uint64_t step, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(verifier->fault.message, sizeof verifier->fault.message, format, args);
    va_end(args);
    verifier->rejected = true;
    verifier->bad_step = step;
    return false;
}

static bool same_time(ws_zk_access a, ws_zk_access b)
{
    return a.shard == b.shard && a.timestamp == b.timestamp;
}

static bool same_access(ws_zk_access a, ws_zk_access b)
{
    return a.value == b.value && same_time(a, b);
}

static bool take_init(void *context, uint64_t address, uint64_t value)
{
    ws_zk_verifier *v = context;
    ws_zk_word *word = ws_zk_word_at(&v->words, address);
    if (word->known || address % WS_ZK_WORD)
        return ws_zk_reject(v, v->steps, "address %#" PRIx64 " %s", address,
                            word->known ? "is initialised twice" : "is not aligned to a word");
    *word = (ws_zk_word){.last.value = value, .step = v->steps, .known = true};
    return true;
}

static bool take_record(ws_zk_verifier *v, const ws_zk_record *record)
{
    uint64_t address = record->address;
    ws_zk_word *word = ws_zk_word_at(&v->words, address);
    if (!word->known || address % WS_ZK_WORD)
        return ws_zk_reject(v, v->steps, "address %#" PRIx64 " was never initialised", address);
    if (record->now.shard != v->shards + 1 || record->now.timestamp <= v->timestamp)
        return ws_zk_reject(v, v->steps,
                            "time does not advance: shard %" PRIu64 ", timestamp %" PRIu64
                            " follows shard %" PRIu64 ", timestamp %" PRIu64,
                            record->now.shard, record->now.timestamp, v->shards + 1, v->timestamp);
    if (!same_time(record->previous, word->last))
        return ws_zk_reject(v, v->steps,
                            "the record of address %#" PRIx64 " does not point to its last "
                            "access, at step %" PRIu64,
                            address, word->step);
    uint64_t found = record->previous.value != word->last.value || record->writes
                         ? record->previous.value
                         : record->now.value;
    if (found != word->last.value)
        return ws_zk_reject(v, v->steps,
                            "a %s of address %#" PRIx64 " finds %" PRId64 ", but step %" PRIu64
                            " left %" PRId64 " there",
                            record->writes ? "write" : "read", address, (int64_t)found, word->step,
                            (int64_t)word->last.value);
    v->timestamp = record->now.timestamp;
    ws_zk_touch(word, record, v->steps, &v->spans);
    v->records++;
    return true;
}

static bool take_step(void *context, const ws_zk_step *step)
{
    ws_zk_verifier *v = context;
    if (step->step != v->steps)
        return ws_zk_reject(
            v, v->steps, "the records of this step are missing; step %" PRIu64 " is in its place",
            step->step);
    if (step->shard != v->shards + 1)
        return ws_zk_reject(v, v->steps,
                            "this step says that it is in shard %" PRIu64 ", but shard %" PRIu64
                            " is open",
                            step->shard, v->shards + 1);
    WS_EACH (record, &step->records)
        if (!take_record(v, record))
            return false;
    v->steps++;
    return true;
}

static bool take_shard(void *context, const ws_zk_shard *shard)
{
    ws_zk_verifier *v = context;
    if (shard->shard != v->shards + 1 || shard->first_step != v->shard_start ||
        shard->steps != v->steps - v->shard_start)
        return ws_zk_reject(v, v->shard_start,
                            "shard %" PRIu64 " does not have the steps that its summary lists",
                            v->shards + 1);
    for (size_t i = 0; i < v->spans.len; i++) {
        const ws_zk_span *own = &v->spans.items[i];
        const ws_zk_span *listed = i < shard->spans.len ? &shard->spans.items[i] : NULL;
        const char *fault = NULL;
        if (!listed || listed->address != own->address)
            fault = "leaves out";
        else if (!same_access(listed->initial, own->initial))
            fault = "does not chain to the shard before at";
        else if (!same_access(listed->first, own->first) || !same_access(listed->last, own->last))
            fault = "disagrees with its steps about";
        if (fault)
            return ws_zk_reject(v, ws_zk_word_at(&v->words, own->address)->step,
                                "shard %" PRIu64 " %s address %#" PRIx64, shard->shard, fault,
                                own->address);
    }
    if (shard->spans.len != v->spans.len)
        return ws_zk_reject(v, v->shard_start,
                            "shard %" PRIu64 " lists an address that it does not touch",
                            shard->shard);
    v->shards++;
    v->shard_start = v->steps;
    v->spans.len = v->timestamp = 0;
    return true;
}

static bool take_end(void *context, uint64_t steps, uint64_t shards)
{
    ws_zk_verifier *v = context;
    if (steps != v->steps || shards != v->shards || v->shard_start != v->steps)
        return ws_zk_reject(v, v->shard_start, "the last steps or the last shard are missing");
    return v->ended = true;
}

ws_zk_sink ws_zk_verifier_sink(ws_zk_verifier *verifier)
{
    return (ws_zk_sink){verifier, take_init, take_step, take_shard, take_end};
}

void ws_zk_verifier_free(ws_zk_verifier *verifier)
{
    ws_zk_words_free(&verifier->words);
    WS_FREE(&verifier->spans);
}
