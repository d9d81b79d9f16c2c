/* Turns the effects of rows into memory records. A read's value comes from the row and its previous
 * access from the records before it, so verifying them checks the decoder too. */
#include "analysis/trace/zk.h"

#include <string.h>

#include "replay/cursor.h"

enum { PAGE_WORDS = 32 };

ws_zk_word *ws_zk_word_at(ws_zk_words *words, uint64_t address)
{
    uint64_t key = address / WS_ZK_WORD / PAGE_WORDS;
    size_t way = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 58);
    if (words->recent[way].key != key || !words->recent[way].words) {
        bool added;
        uint64_t *number = ws_map_at(&words->page_numbers, key, &added);
        if (added) {
            *number = words->pages.len;
            WS_PUSH(&words->pages, WS_NEW(&words->arena, ws_zk_word, PAGE_WORDS));
        }
        words->recent[way].key = key;
        words->recent[way].words = words->pages.items[*number];
    }
    return &words->recent[way].words[address / WS_ZK_WORD % PAGE_WORDS];
}

void ws_zk_touch(ws_zk_word *word, const ws_zk_record *record, uint64_t step, ws_zk_spans *spans)
{
    if (word->last.shard != record->now.shard) {
        word->span = (uint32_t)spans->len;
        WS_PUSH(spans, (ws_zk_span){record->address, word->last, record->now});
    }
    spans->items[word->span].last = word->last = record->now;
    word->step = step;
}

void ws_zk_words_free(ws_zk_words *words)
{
    ws_map_free(&words->page_numbers);
    WS_FREE(&words->pages);
    ws_arena_free(&words->arena);
}

typedef struct generator {
    const ws_zk_sink *sink;
    bool stopped;
    ws_trace *start; /* stays before step 0 */
    ws_zk_words words;
    ws_zk_step step;
    ws_zk_shard shard;
    uint64_t timestamp;
} generator;

static uint64_t initial_value(const generator *g, uint64_t space, uint64_t offset)
{
    uint64_t value = 0;
    if (space == WS_ZK_GLOBALS) {
        ws_value global = ws_trace_global(g->start, (uint32_t)(offset / WS_ZK_SLOT));
        value = offset % WS_ZK_SLOT ? global.high : global.bits;
    } else if (space >= WS_ZK_MEMORIES) {
        ws_bytes memory = ws_trace_memory(g->start, (uint32_t)(space - WS_ZK_MEMORIES));
        if (offset < memory.len)
            memcpy(&value, memory.data + offset, sizeof value);
    }
    return value;
}

/* An access to some of the bytes of one word is one to the whole word. */
static void add_record(generator *g, bool writes, uint64_t space, uint64_t offset,
                       const void *bytes, size_t len)
{
    uint64_t aligned = offset - offset % WS_ZK_WORD;
    uint64_t address = space << WS_ZK_SPACE_SHIFT | aligned;
    ws_zk_word *word = ws_zk_word_at(&g->words, address);
    if (!word->known) {
        *word = (ws_zk_word){.last.value = initial_value(g, space, aligned), .known = true};
        g->stopped = g->stopped || !g->sink->init(g->sink->context, address, word->last.value);
    }
    ws_zk_record record = {
        writes, address, {word->last.value, g->shard.shard, ++g->timestamp}, word->last};
    memcpy((uint8_t *)&record.now.value + offset % WS_ZK_WORD, bytes, len);
    ws_zk_touch(word, &record, g->step.step, &g->shard.spans);
    WS_PUSH(&g->step.records, record);
}

static void add_value(generator *g, bool writes, uint64_t space, uint64_t slot, ws_value value)
{
    add_record(g, writes, space, slot * WS_ZK_SLOT, &value.bits, WS_ZK_WORD);
    if (value.type == WS_V128)
        add_record(g, writes, space, slot * WS_ZK_SLOT + WS_ZK_WORD, &value.high, WS_ZK_WORD);
}

static void add_effect(generator *g, const ws_effect *effect)
{
    ws_effect_kind kind = effect->kind;
    if (kind == WS_EFFECT_SLOT_READ || kind == WS_EFFECT_SLOT_WRITE)
        add_value(g, kind == WS_EFFECT_SLOT_WRITE, WS_ZK_STACK, effect->address, effect->value);
    if (kind == WS_EFFECT_GLOBAL_READ || kind == WS_EFFECT_GLOBAL_WRITE)
        add_value(g, kind == WS_EFFECT_GLOBAL_WRITE, WS_ZK_GLOBALS, effect->index, effect->value);
    for (size_t done = 0, len; done < effect->after.len; done += len) {
        uint64_t offset = effect->address + done;
        len = WS_MIN(effect->after.len - done, WS_ZK_WORD - offset % WS_ZK_WORD);
        add_record(g, kind == WS_EFFECT_MEMORY_WRITE, WS_ZK_MEMORIES + (uint64_t)effect->index,
                   offset, effect->after.data + done, len);
    }
}

static void close_shard(generator *g)
{
    g->stopped = g->stopped || !g->sink->shard(g->sink->context, &g->shard);
    g->shard.shard++;
    g->shard.first_step += g->shard.steps;
    g->shard.steps = g->shard.spans.len = g->timestamp = 0;
}

static void send_rows(generator *g, ws_trace *trace, uint64_t shard_size)
{
    for (const ws_row *row; !g->stopped && (row = ws_trace_next(trace));) {
        g->step.step = row->step;
        g->step.shard = g->shard.shard;
        g->step.row = row;
        g->step.records.len = 0;
        WS_EACH (effect, &row->effects)
            add_effect(g, effect);
        g->stopped = g->stopped || !g->sink->step(g->sink->context, &g->step);
        if (++g->shard.steps == shard_size)
            close_shard(g);
    }
    if (g->shard.steps)
        close_shard(g);
}

bool ws_zk_generate(ws_trace *trace, uint64_t shard_size, const ws_zk_sink *sink, ws_error *err)
{
    if (ws_trace_is_threaded(trace))
        return ws_fail(err,
                       "%s has a shared memory, and the accesses of threads have no single order",
                       trace->source.loaded->name) ||
               ws_advise(err, "memory records need a run without threads");
    generator g = {sink, .start = ws_trace_open(&trace->source, err), .shard.shard = 1};
    if (!g.start)
        return false;
    *ws_trace_settings(trace) = (ws_trace_options){.max_bytes = SIZE_MAX, .slots = true};
    send_rows(&g, trace, shard_size);
    bool failed = ws_trace_failed(trace, err);
    if (!g.stopped && !failed)
        sink->end(sink->context, g.shard.first_step, g.shard.shard - 1);
    ws_trace_close(g.start);
    ws_zk_words_free(&g.words);
    WS_FREE(&g.step.records);
    WS_FREE(&g.shard.spans);
    return !failed;
}
