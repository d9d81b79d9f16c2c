#include "replay/scripting.h"

#include <string.h>

/* V8 limits a br_table to 65,520 labels, and a module to 1 GiB. */
enum { MAX_ACTIONS = 60000, MAX_SCRIPT = 768 << 20 };

static bool is_open(const ws_scripting *s)
{
    return s && !s->trapped && !s->refusal;
}

void ws_script_refuse(ws_scripting *s, const char *why)
{
    if (is_open(s))
        s->refusal = why;
}

static void put_action(ws_scripting *s, ws_buf *to, ws_host_action action)
{
    uint32_t number = ws_intern(&s->numbers, (ws_str){(const char *)&action, sizeof action});
    if (number == s->script->actions.len)
        WS_PUSH(&s->script->actions, action);
    ws_buf_put_u64(to, number);
    if (number >= MAX_ACTIONS)
        ws_script_refuse(s, "the host used over 60,000 different functions");
    if (s->script->words.len > MAX_SCRIPT)
        ws_script_refuse(s, "what the host did takes over 768 MiB, which no module can hold");
}

static void put_value(ws_scripting *s, ws_buf *to, ws_type type, ws_slot value)
{
    bool is_object = ws_type_is_ref(type) && value.bits;
    if (is_object && ws_type_heap(type) != WS_HEAP_EXTERN)
        ws_script_refuse(s, "the host gave the module a reference to a function or a GC object, "
                            "and a trace does not say which");
    s->script->has_objects |= is_object;
    ws_buf_put_u64(to, is_object ? 1 : value.bits);
    if (type == WS_V128)
        ws_buf_put_u64(to, value.high);
}

static void release(ws_scripting *s)
{
    ws_buf_put(&s->script->words, s->held.data, s->held.len);
    s->held.len = 0;
}

/* Where an action goes that leaves control where it is. */
static ws_buf *place(ws_scripting *s)
{
    if (s->m->phase != WS_RUNNING)
        release(s);
    return &s->script->words;
}

static void hand_over(ws_scripting *s, ws_host_action action, ws_types types, uint32_t first)
{
    release(s);
    s->held_step = s->m->r.step;
    s->held_enters = !s->m->frames.len;
    put_action(s, &s->held, action);
    for (size_t i = 0; i < types.len; i++)
        put_value(s, &s->held, types.items[i], s->m->slots.items[first + i]);
}

void ws_script_enter(ws_scripting *s, uint32_t func, uint32_t first)
{
    if (is_open(s))
        hand_over(s, (ws_host_action){WS_PLAY_ENTER, func},
                  ws_func_type(s->m->module, func)->params, first);
}

void ws_script_return(ws_scripting *s, ws_types results, uint32_t first)
{
    if (is_open(s))
        hand_over(s, (ws_host_action){WS_PLAY_RETURN}, results, first);
}

void ws_script_abandon(ws_scripting *s, size_t keep)
{
    for (size_t i = keep; is_open(s) && i < s->m->frames.len; i++) {
        if (s->m->frames.items[i].kind == WS_IN_HOST) {
            hand_over(s, (ws_host_action){WS_PLAY_THROW}, WS_NO_TYPES, 0);
            s->script->throws = true;
        }
    }
}

/* A record is short enough for one action. */
static void put_bytes(ws_scripting *s, uint32_t memory, uint64_t address, ws_bytes bytes)
{
    enum { LENGTHS = 1 << WS_WRITE_LENGTH_BITS };
    ws_buf *words = place(s);
    uint64_t head = 0;
    if (words->len && words->len == s->write_end && memory == s->write_memory)
        memcpy(&head, words->data + s->write_head, sizeof head);
    size_t before = head % LENGTHS;
    if (head && head / LENGTHS + before == address && before + bytes.len < LENGTHS) {
        head += bytes.len;
        memcpy(words->data + s->write_head, &head, sizeof head);
        words->len = s->write_head + WS_SCRIPT_WORD + before;
    } else {
        put_action(s, words, (ws_host_action){WS_PLAY_WRITE, memory});
        s->write_head = words->len;
        ws_buf_put_u64(words, address * LENGTHS + bytes.len);
    }
    ws_buf_put(words, bytes.data, bytes.len);
    while (words->len % WS_SCRIPT_WORD)
        ws_buf_put_u8(words, 0);
    s->write_end = words->len;
    s->write_memory = memory;
}

void ws_script_write(ws_scripting *s, uint32_t memory, uint64_t address, ws_bytes bytes)
{
    if (!is_open(s) || !bytes.len)
        return;
    if (s->m->phase != WS_RUNNING) {
        put_bytes(s, memory, address, bytes);
        return;
    }
    /* A byte that is no news may be one that the module has itself written since. */
    const uint8_t *known = s->m->memories[memory].bytes + address;
    for (size_t first = 0, end = 0; first < bytes.len; first = ++end) {
        while (end < bytes.len && bytes.data[end] != known[end])
            end++;
        if (end > first)
            put_bytes(s, memory, address + first, (ws_bytes){bytes.data + first, end - first});
    }
}

static void put_growth(ws_scripting *s, ws_buf *to, ws_kind kind, uint32_t index, uint64_t size)
{
    put_action(
        s, to,
        (ws_host_action){kind == WS_MEMORY ? WS_PLAY_GROW_MEMORY : WS_PLAY_GROW_TABLE, index});
    ws_buf_put_u64(to, size);
}

void ws_script_grow(ws_scripting *s, ws_kind kind, uint32_t index, uint64_t size)
{
    if (is_open(s))
        put_growth(s, place(s), kind, index, size);
}

void ws_script_global(ws_scripting *s, uint32_t global, ws_slot value)
{
    if (!is_open(s))
        return;
    const ws_global *info = &s->m->module->globals.items[global];
    if (!info->is_mutable)
        return;
    put_action(s, place(s), (ws_host_action){WS_PLAY_GLOBAL, global});
    put_value(s, &s->script->words, info->type, value);
}

static uint64_t entry_key(uint32_t table, uint64_t entry)
{
    return ws_pair(table, (uint32_t)entry);
}

void ws_script_entry(ws_scripting *s, uint32_t table, uint64_t entry, uint64_t ref, bool host)
{
    if (!is_open(s))
        return;
    ws_map_remove(&s->stand_ins, entry_key(table, entry));
    if (!host)
        return;
    bool own = ws_ref_kind_of(ref) == WS_REF_IS_FUNC;
    ws_buf *words = place(s);
    put_action(s, words,
               own ? (ws_host_action){WS_PLAY_SET_OWN, table, (uint32_t)ref}
                   : (ws_host_action){WS_PLAY_SET_VALUE, table});
    ws_buf_put_u64(words, entry);
    if (!own)
        put_value(s, words, s->m->module->tables.items[table].element, (ws_slot){ref});
}

void ws_script_host_entry(ws_scripting *s, uint32_t table, uint64_t entry, uint32_t type)
{
    if (!is_open(s))
        return;
    bool added;
    uint64_t *known = ws_map_at(&s->stand_ins, entry_key(table, entry), &added);
    if (!added && *known == type)
        return;
    *known = type;
    ws_buf *words = &s->script->words;
    put_growth(s, words, WS_TABLE, table, entry + 1);
    put_action(s, words, (ws_host_action){WS_PLAY_SET_HOST, table, type});
    ws_buf_put_u64(words, entry);
}

void ws_script_trap(ws_scripting *s)
{
    if (!is_open(s) || s->m->phase != WS_RUNNING)
        return;
    s->trapped = true;
    s->trap_step = s->m->r.step;
}

void ws_script_end(ws_scripting *s, bool drops_held, bool hashed, uint64_t hash)
{
    if (!drops_held)
        release(s);
    put_action(s, &s->script->words, (ws_host_action){WS_PLAY_END});
    ws_buf_put_u64(&s->script->words, hashed);
    ws_buf_put_u64(&s->script->words, hash);
}
