/* The formats are in Linux's tools/perf/Documentation: jit-interface.txt and
 * jitdump-specification.txt. */
#include "symbols/jit.h"

#include <ctype.h>
#include <string.h>

#include "base/cursor.h"

enum {
    SMALLEST_BUCKET_BITS = 10,
    LARGEST_CODE_BITS = 40,
    LONGEST_SEARCH = 4096, /* links in a bucket, from the newest */
    LARGEST_RECORD = 256 << 20,
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER_SIZE = 40,
    DUMP_OWN_CLOCK = 1, /* a flag */
    RECORD_HEADER_SIZE = 16,
    ELF_HEADER_SIZE = 64,
};

/* V8 fills the header's padding with this. It gives each line the address that its code will have
 * behind the ELF header that `perf inject` makes (kElfHeaderSize in src/diagnostics/perf-jit.cc).
 */
static const uint32_t V8_PADDING = 0xdeadbeef;

enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO };

static uint64_t bucket_of(uint64_t address, unsigned bits)
{
    return address >> bits << 6 | bits;
}

/* Code goes in buckets at least as big as itself, so in two at most. */
static void add_code(ws_jit *jit, ws_jit_code code)
{
    if (!code.size || code.size >> LARGEST_CODE_BITS || code.start + code.size < code.start)
        return;
    unsigned bits = SMALLEST_BUCKET_BITS;
    while (code.size >> bits)
        bits++;
    jit->bucket_sizes |= (uint64_t)1 << bits;
    uint64_t keys[] = {bucket_of(code.start, bits), bucket_of(code.start + code.size - 1, bits)};
    for (size_t i = 0; i < (keys[0] == keys[1] ? 1U : 2U); i++) {
        uint64_t *newest = ws_map_at(&jit->buckets, keys[i], NULL);
        WS_PUSH(&jit->links, ws_pair((uint32_t)jit->codes.len, (uint32_t)*newest));
        *newest = jit->links.len;
    }
    WS_PUSH(&jit->codes, code);
}

uint32_t ws_jit_find(const ws_jit *jit, uint64_t address, uint64_t time)
{
    uint32_t before = WS_NONE, after = WS_NONE;
    for (uint64_t sizes = jit->bucket_sizes; sizes; sizes &= sizes - 1) {
        const uint64_t *newest =
            ws_map_find(&jit->buckets, bucket_of(address, (unsigned)__builtin_ctzll(sizes)));
        uint32_t link = newest ? (uint32_t)*newest : 0;
        for (size_t steps = 0; link && steps < LONGEST_SEARCH; steps++) {
            uint32_t index = (uint32_t)(jit->links.items[link - 1] >> 32);
            link = (uint32_t)jit->links.items[link - 1];
            const ws_jit_code *code = &jit->codes.items[index];
            if (address - code->start >= code->size)
                continue;
            if (code->time <= time) {
                before = before == WS_NONE ? index : WS_MAX(before, index);
                break;
            }
            after = WS_MIN(after, index);
        }
    }
    return before != WS_NONE ? before : after;
}

ws_source_line ws_jit_line_at(const ws_jit *jit, uint32_t code, uint64_t address)
{
    const ws_jit_code *in = &jit->codes.items[code];
    size_t count = WS_COUNT_WHILE(line, jit->lines.items + in->first_line, in->line_count,
                                  line->address <= address);
    return count ? jit->lines.items[in->first_line + count - 1].at : (ws_source_line){0};
}

static const char *keep(ws_jit *jit, ws_str text)
{
    uint32_t id = ws_intern(&jit->texts, text);
    return jit->texts.strings.items[id].data;
}

static bool read_hex(ws_str *line, uint64_t *value)
{
    ws_str field;
    if (!ws_str_split(line, ' ', &field))
        return false;
    size_t at = ws_str_starts(field, "0x") ? 2 : 0;
    if (at == field.len || field.len - at > 16)
        return false;
    for (*value = 0; at < field.len; at++) {
        int digit = tolower((unsigned char)field.data[at]);
        if (!isxdigit(digit))
            return false;
        *value = *value << 4 | (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return true;
}

/* These two return how many bytes they have used. */
static size_t read_map(ws_jit *jit, ws_bytes bytes, uint64_t time)
{
    const uint8_t *last = memrchr(bytes.data, '\n', bytes.len);
    size_t used = last ? (size_t)(last + 1 - bytes.data) : 0;
    for (ws_str rest = {(const char *)bytes.data, used}, line; ws_str_split(&rest, '\n', &line);) {
        ws_jit_code code = {.time = time};
        if (read_hex(&line, &code.start) && read_hex(&line, &code.size) && line.len) {
            code.name = keep(jit, ws_str_trim(line));
            add_code(jit, code);
        }
    }
    return used;
}

static const char *read_text(ws_jit *jit, ws_cursor *c)
{
    const char *text = (const char *)c->data + c->pos;
    size_t len = strnlen(text, ws_cursor_left(c));
    ws_cursor_bytes(c, len + 1);
    return keep(jit, (ws_str){text, len});
}

/* The V8 of Node 24 may write, for a script's name, as many bytes from somewhere else. They hold
 * NULs, so the next entry is found by its address. Gives the bytes that it skips. */
static uint32_t skip_garbled_name(ws_cursor *c, uint64_t address)
{
    enum { LONGEST_NAME = 4096, LONGEST_STEP = 1 << 20 };
    for (uint32_t skip = 0; skip < LONGEST_NAME && skip + sizeof address <= ws_cursor_left(c);
         skip++) {
        uint64_t next;
        memcpy(&next, c->data + c->pos + skip, sizeof next);
        if (next - address < LONGEST_STEP && !c->data[c->pos + skip - 1]) {
            ws_cursor_bytes(c, skip);
            return skip;
        }
    }
    return 0;
}

/* A garbled name as long as that of the code's own script is taken for it. */
static void mend_file_names(ws_jit *jit, const ws_jit_code *code)
{
    ws_str script = ws_jit_parse_name(ws_str_of(code->name)).script;
    size_t len = script.len + (strstr(code->name, " file://") ? strlen("file://") : 0);
    for (uint32_t i = 0; i < code->line_count; i++) {
        ws_jit_line *line = &jit->lines.items[code->first_line + i];
        if (line->garbled)
            line->at = line->garbled == len ? (ws_source_line){keep(jit, script), line->at.line}
                                            : (ws_source_line){0};
    }
}

static void read_lines(ws_jit *jit, ws_cursor *c)
{
    jit->lines.len = jit->unclaimed_lines;
    ws_cursor_u64(c); /* the code's address */
    for (uint64_t count = ws_cursor_u64(c); count && !c->error; count--) {
        ws_jit_line line = {.address = ws_cursor_u64(c) - (jit->from_v8 ? ELF_HEADER_SIZE : 0)};
        line.at.line = ws_cursor_u32(c);
        ws_cursor_u32(c); /* discriminator */
        line.at.file = read_text(jit, c);
        if (c->error)
            return;
        uint32_t skipped = jit->from_v8 && count > 1 ? skip_garbled_name(c, line.address) : 0;
        if (skipped)
            line.garbled = (uint32_t)strlen(line.at.file) + skipped;
        else if (count == 1 && jit->lines.len > jit->unclaimed_lines)
            line.garbled = WS_LAST(&jit->lines).garbled;
        WS_PUSH(&jit->lines, line);
    }
}

static void read_record(ws_jit *jit, uint32_t kind, ws_cursor *c, uint64_t time)
{
    if (kind == CODE_DEBUG_INFO)
        read_lines(jit, c);
    if (kind != CODE_LOAD && kind != CODE_MOVE)
        return;
    ws_cursor_bytes(c, 16); /* process, thread, virtual address */
    uint32_t moved = kind == CODE_MOVE ? ws_jit_find(jit, ws_cursor_u64(c), time) : WS_NONE;
    ws_jit_code code = {.start = ws_cursor_u64(c), .time = time};
    code.size = ws_cursor_u64(c);
    ws_cursor_u64(c); /* index */
    if (kind == CODE_LOAD) {
        code.name = read_text(jit, c);
        code.first_line = jit->unclaimed_lines;
        code.line_count = (uint32_t)jit->lines.len - code.first_line;
        jit->unclaimed_lines = (uint32_t)jit->lines.len;
        mend_file_names(jit, &code);
    } else if (moved != WS_NONE) {
        code.name = jit->codes.items[moved].name;
    }
    if (code.name && !c->error)
        add_code(jit, code);
}

static size_t read_dump(ws_jit *jit, ws_bytes bytes, uint64_t time)
{
    ws_cursor c = ws_cursor_of(bytes, 0);
    if (!jit->has_header) {
        uint32_t magic = ws_cursor_u32(&c);
        ws_cursor_u32(&c); /* version */
        uint32_t size = ws_cursor_u32(&c);
        ws_cursor_u32(&c); /* machine */
        jit->from_v8 = ws_cursor_u32(&c) == V8_PADDING;
        ws_cursor_bytes(&c, 12); /* process, time */
        jit->has_times = !(ws_cursor_u64(&c) & DUMP_OWN_CLOCK);
        jit->broken = !c.error && (magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE);
        ws_cursor_bytes(&c, size - DUMP_HEADER_SIZE);
        if (c.error || jit->broken)
            return 0;
        jit->has_header = true;
    }
    for (;;) {
        size_t used = c.pos;
        uint32_t kind = ws_cursor_u32(&c), size = ws_cursor_u32(&c);
        uint64_t stamp = ws_cursor_u64(&c);
        jit->broken = !c.error && size < RECORD_HEADER_SIZE;
        ws_cursor record = ws_cursor_of(ws_cursor_bytes(&c, size - RECORD_HEADER_SIZE), 0);
        if (c.error || jit->broken)
            return used;
        read_record(jit, kind, &record, jit->has_times ? stamp : time);
    }
}

void ws_jit_feed(ws_jit *jit, ws_bytes bytes, uint64_t time)
{
    if (jit->broken || !bytes.len)
        return;
    ws_buf *unread = &jit->unread;
    ws_buf_put(unread, bytes.data, bytes.len);
    size_t used = (jit->is_dump ? read_dump : read_map)(jit, ws_buf_bytes(unread), time);
    unread->len -= used;
    if (used)
        memmove(unread->data, unread->data + used, unread->len);
    jit->broken |= unread->len > LARGEST_RECORD;
}

void ws_jit_free(ws_jit *jit)
{
    WS_FREE(&jit->codes);
    ws_buf_free(&jit->unread);
    WS_FREE(&jit->lines);
    ws_map_free(&jit->buckets);
    WS_FREE(&jit->links);
    ws_interner_free(&jit->texts);
    *jit = (ws_jit){.is_dump = jit->is_dump};
}
