#include "analysis/modules/hints_data.h"

#include <ctype.h>
#include <string.h>

enum { MAX_DATA = 256 << 20, SHORTEST = 4, LONGEST = 400 };

typedef struct placement {
    uint64_t address;
    uint32_t segment;
} placement;

typedef WS_VEC(placement) placements;

static bool is_const(const ws_insn *insn)
{
    return insn->op == WS_OP_I32_CONST || insn->op == WS_OP_I64_CONST;
}

/* With threads all segments are passive, and the start function copies each into place:
 * `ADDRESS; const 0; const SIZE; memory.init`. */
static void place_passive(ws_static_data *data, const ws_module *module, placements *found)
{
    enum { LOOK_BACK = 8 };
    ws_body body = {0};
    ws_error ignored;
    if (module->start != WS_NONE && module->start >= module->imported[WS_FUNC] &&
        ws_body_read(&body, module, module->start, &ignored)) {
        const ws_insn *insns = body.insns.items;
        for (size_t i = 3; i < body.insns.len; i++) {
            if (insns[i].op != WS_OP_MEMORY_INIT || !is_const(&insns[i - 2]) || insns[i - 2].value)
                continue;
            size_t at = i - 3;
            while (at && i - at < LOOK_BACK && !is_const(&insns[at]))
                at--;
            if (!is_const(&insns[at]) || found->len >= module->datas.len)
                continue;
            WS_PUSH(found, (placement){insns[at].value, insns[i].index});
            const ws_insn *other =
                insns[at + 1].op == WS_OP_GLOBAL_GET || !at ? &insns[at + 1] : &insns[at - 1];
            if (other->op == WS_OP_GLOBAL_GET && other->index < module->imported[WS_GLOBAL])
                data->base = other->index;
        }
    }
    ws_body_free(&body);
}

/* What lies from an address to the end of the data; empty outside it. */
static ws_str from(const ws_static_data *data, uint64_t address)
{
    if (address < data->begin || address >= data->end)
        return (ws_str){"", 0};
    return (ws_str){(const char *)data->bytes + (address - data->begin), data->end - address};
}

/* 0 outside the data. */
static uint64_t word_at(const ws_static_data *data, uint64_t address, size_t size)
{
    ws_str rest = from(data, address);
    uint64_t value = 0;
    memcpy(&value, rest.data, WS_MIN(size, rest.len));
    return value;
}

void ws_static_data_load(ws_static_data *data, const ws_module *module, bool counted_strings)
{
    *data =
        (ws_static_data){.begin = UINT64_MAX, .base = WS_NONE, .counted_strings = counted_strings};
    placements found = {0};
    place_passive(data, module, &found);
    for (uint32_t i = 0; i < module->datas.len; i++) {
        const ws_data *segment = &module->datas.items[i];
        uint64_t address;
        uint32_t global;
        if (segment->mode != WS_ACTIVE || segment->memory ||
            !ws_module_eval(module, segment->offset, &address, &global))
            continue;
        WS_PUSH(&found, (placement){address, i});
        data->base = global == WS_NONE ? data->base : global;
    }
    WS_EACH (place, &found)
        data->begin = WS_MIN(data->begin, place->address);
    /* Optimisers cut zeros off the ends of segments, so the last string's NUL may be missing. */
    size_t size = 0;
    WS_EACH (place, &found) {
        if (place->address - data->begin < MAX_DATA)
            size = WS_MAX(size, place->address - data->begin +
                                    module->datas.items[place->segment].bytes.size + 2);
    }
    if (size && data->begin <= UINT64_MAX - size) {
        data->bytes = ws_alloc(size, 1);
        data->end = data->begin + size;
        size_t budget = module->bytes.len; /* one segment may be copied many times */
        WS_EACH (place, &found) {
            ws_bytes bytes = ws_module_span(module, module->datas.items[place->segment].bytes);
            if (place->address - data->begin >= MAX_DATA || bytes.len > budget)
                continue;
            memcpy(data->bytes + (place->address - data->begin), bytes.data, bytes.len);
            budget -= bytes.len;
        }
    }
    WS_FREE(&found);
}

void ws_static_data_free(ws_static_data *data)
{
    free(data->bytes);
    *data = (ws_static_data){0};
}

/* Whether it pushes the base, which may have been put in a local a little earlier. */
static bool gets_base(const ws_static_data *data, const ws_body *body, size_t position)
{
    enum { LOOK_BACK = 256 };
    const ws_insn *insns = body->insns.items;
    size_t at = position;
    if (insns[at].op == WS_OP_LOCAL_GET || insns[at].op == WS_OP_LOCAL_TEE) {
        while (at && position - at < LOOK_BACK &&
               !((insns[at].op == WS_OP_LOCAL_SET || insns[at].op == WS_OP_LOCAL_TEE) &&
                 insns[at].index == insns[position].index))
            at--;
        at -= at != 0;
    }
    return insns[at].op == WS_OP_GLOBAL_GET && insns[at].index == data->base;
}

bool ws_static_address(const ws_static_data *data, const ws_body *body, size_t position)
{
    /* A constant is never last, and `end` is. */
    const ws_insn *insn = &body->insns.items[position], *next = insn + 1;
    if (!is_const(insn) || insn->value < data->begin || insn->value >= data->end)
        return false;
    if (data->base != WS_NONE) {
        bool adds = next->op == WS_OP_I32_ADD || next->op == WS_OP_I64_ADD;
        return adds ? position && gets_base(data, body, position - 1)
                    : gets_base(data, body, position + 1);
    }
    /* The operand of arithmetic or of a comparison is a number. */
    return next->op < WS_OP_I32_EQZ || next->op > WS_OP_I64_ROTR;
}

/* The bytes of readable text at the start, up to LONGEST. */
static size_t text_length(ws_str rest)
{
    size_t len = 0;
    while (len < rest.len && len < LONGEST) {
        uint32_t c;
        size_t size = ws_utf8_char((ws_str){rest.data + len, rest.len - len}, &c);
        if (!size || (c < ' ' && c != '\n' && c != '\t') || (c >= 0x7f && c < 0xa0))
            break;
        len += size;
    }
    return len;
}

/* Tables of small numbers are printable too, but words are mostly letters, and various ones. */
static bool reads_as_words(ws_str text)
{
    size_t letters = 0, changes = 0, run = 0, longest_run = 0;
    for (size_t i = 0; i < text.len; i++) {
        run = isalpha((uint8_t)text.data[i]) ? run + 1 : 0;
        letters += run != 0;
        longest_run = WS_MAX(longest_run, run);
        changes += i && text.data[i] != text.data[i - 1];
    }
    return text.len >= SHORTEST && longest_run >= 3 && letters * 2 >= text.len &&
           changes * 3 >= text.len * 2;
}

static bool put_counted(const ws_static_data *data, uint64_t address, uint64_t len, ws_buf *text)
{
    ws_str rest = from(data, address), string = {rest.data, len};
    if (len > text_length(rest) || !reads_as_words(string))
        return false;
    ws_buf_put(text, string.data, string.len);
    return true;
}

/* Only from its first character: a number may point anywhere into the text. */
static bool put_c_string(const ws_static_data *data, uint64_t address, ws_buf *text)
{
    size_t len = text_length(from(data, address));
    return !word_at(data, address - 1, 1) && (len >= LONGEST || !word_at(data, address + len, 1)) &&
           put_counted(data, address, len, text);
}

/* AssemblyScript puts a class id and a size before each object. */
static bool put_utf16(const ws_static_data *data, uint64_t address, ws_buf *text)
{
    uint64_t id = word_at(data, address - 8, 4), size = word_at(data, address - 4, 4);
    if (address % 16 || (id != 1 && id != 2) || size % 2)
        return false;
    for (uint64_t at = 0; at < WS_MIN(size, (uint64_t)LONGEST); at += 2) {
        uint64_t unit = word_at(data, address + at, 2);
        ws_buf_put_u8(text, unit >= ' ' && unit < 0x7f ? (uint8_t)unit : '?');
    }
    if (!reads_as_words(ws_str_of(ws_buf_text(text))))
        text->len = 0;
    return text->len != 0;
}

/* A string's address and length in the data. After a Rust file's name comes the line of a panic. */
static bool put_indirect(const ws_static_data *data, uint64_t address, ws_buf *text)
{
    const size_t word = sizeof(uint32_t);
    if (address % 4 ||
        !put_counted(data, word_at(data, address, word), word_at(data, address + word, word), text))
        return false;
    if (ws_str_ends(ws_str_of(ws_buf_text(text)), ".rs"))
        ws_buf_printf(text, ":%u", (unsigned)word_at(data, address + 2 * word, 4));
    return true;
}

/* The length is the next argument, or is stored in the next or the previous field. */
static bool put_with_length(const ws_static_data *data, const ws_body *body, size_t position,
                            ws_buf *text)
{
    static const int distances[] = {1, 3, -3};
    const ws_insn *insns = body->insns.items;
    for (size_t i = 0; i < WS_COUNT_OF(distances); i++) {
        size_t at = position + (size_t)distances[i];
        if (at < body->insns.len && insns[at].op == insns[position].op)
            return put_counted(data, insns[position].value, insns[at].value, text);
    }
    return false;
}

bool ws_static_string(const ws_static_data *data, const ws_body *body, size_t position,
                      ws_buf *text)
{
    uint64_t address = body->insns.items[position].value;
    text->len = 0;
    if (put_utf16(data, address, text))
        return true;
    if (!data->counted_strings)
        return put_c_string(data, address, text);
    /* Rust may be linked with C, whose strings are short beside a run of Rust's. */
    enum { LONGEST_C_STRING = 80, MASK_BITS = 0xfff };
    if ((address & MASK_BITS) == 0 || (address & MASK_BITS) == MASK_BITS)
        return false;
    return put_indirect(data, address, text) || put_with_length(data, body, position, text) ||
           (text_length(from(data, address)) < LONGEST_C_STRING &&
            put_c_string(data, address, text));
}
