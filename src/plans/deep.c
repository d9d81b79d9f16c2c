#include "plans/deep.h"

#include <string.h>

#include "base/cursor.h"

enum { VERSION = 1, BASIC_WORDS = sizeof(ws_heap_finding) / sizeof(uint32_t) };

static void write_finding(const ws_deep_finding *f, ws_buf *out)
{
    uint32_t words[BASIC_WORDS];
    memcpy(words, &f->basic, sizeof words);
    for (size_t i = 0; i < BASIC_WORDS; i++)
        ws_buf_put_uleb(out, words[i]);
    ws_buf_put_uleb(out, f->stack);
    ws_buf_put_uleb(out, f->step);
    ws_buf_put_uleb(out, f->count);
    ws_buf_put_uleb(out, f->storage);
    ws_buf_put_sized(out, f->name.data, f->name.len);
    ws_buf_put_sized(out, f->file.data, f->file.len);
    ws_buf_put_uleb(out, f->line);
    ws_buf_put_sized(out, f->callee.data, f->callee.len);
}

void ws_deep_results_write(const ws_deep_results *results, ws_buf *out)
{
    ws_buf plan = {0};
    ws_heap_plan_write(&results->plan, &plan);
    ws_buf_put_uleb(out, VERSION);
    ws_buf_put_sized(out, plan.data, plan.len);
    ws_buf_put_uleb(out, results->scope);
    ws_buf_put_uleb(out, results->steps);
    ws_buf_put_uleb(out, results->findings.len);
    WS_EACH (finding, &results->findings)
        write_finding(finding, out);
    ws_buf_free(&plan);
}

static ws_str read_text(ws_cursor *c)
{
    ws_bytes bytes = ws_cursor_sized(c);
    return (ws_str){(const char *)bytes.data, bytes.len};
}

static bool read_finding(ws_cursor *c, ws_deep_finding *f)
{
    uint32_t words[BASIC_WORDS];
    for (size_t i = 0; i < BASIC_WORDS; i++)
        words[i] = ws_cursor_uleb32(c);
    memcpy(&f->basic, words, sizeof words);
    f->stack = ws_cursor_uleb32(c);
    f->step = ws_cursor_uleb(c);
    f->count = ws_cursor_uleb(c);
    uint32_t storage = ws_cursor_uleb32(c);
    f->storage = storage;
    f->name = read_text(c);
    f->file = read_text(c);
    f->line = ws_cursor_uleb32(c);
    f->callee = read_text(c);
    return !c->error && f->basic.kind < WS_FINDING_KINDS && f->basic.action <= WS_PUSHES &&
           storage < WS_STORAGES &&
           (f->basic.kind != WS_UNINITIALISED || f->basic.detail[0] < WS_USES);
}

bool ws_deep_results_read(ws_deep_results *results, ws_bytes bytes)
{
    *results = (ws_deep_results){0};
    ws_cursor c = ws_cursor_of(bytes, 0);
    if (ws_cursor_uleb(&c) != VERSION || !ws_heap_plan_read(&results->plan, ws_cursor_sized(&c)))
        return false;
    results->scope = ws_cursor_uleb32(&c);
    results->steps = ws_cursor_uleb(&c);
    for (uint32_t count = ws_cursor_count(&c); count; count--) {
        ws_deep_finding finding;
        if (!read_finding(&c, &finding))
            return false;
        WS_PUSH(&results->findings, finding);
    }
    return !c.error;
}
