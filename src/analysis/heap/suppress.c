#include "analysis/heap/suppress.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "symbols/demangle.h"

#define CALLED_BY " < "

static uint32_t kinds_of(ws_str word)
{
    word = ws_str_trim(word);
    char *lower = ws_format("%.*s", WS_STR_ARGS(word));
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    uint32_t kinds = 0;
    for (ws_finding_kind kind = 0; kind < WS_FINDING_KINDS; kind++)
        kinds |= (uint32_t)ws_str_glob(ws_str_of(lower), ws_str_of(ws_finding_name(kind))) << kind;
    free(lower);
    return kinds;
}

uint32_t ws_suppressed_kinds(ws_str rules)
{
    uint32_t kinds = 0;
    size_t number = 0;
    for (ws_str rule, word; ws_str_next_line(&rules, &rule, &number);)
        if (ws_str_split(&rule, ':', &word))
            kinds |= kinds_of(word);
    return kinds;
}

static bool append_rules(ws_str text, ws_buf *rules, ws_error *err)
{
    if (!ws_check_encoding(text, err))
        return false;
    size_t number = 0;
    for (ws_str line; ws_str_next_line(&text, &line, &number);) {
        ws_str rest = line, kind;
        if (!ws_str_split(&rest, ':', &kind) || !ws_str_trim(rest).len)
            return ws_fail(err, "line %zu: write a rule as KIND:FUNCTION, such as leak:load_config",
                           number);
        if (!kinds_of(kind))
            return ws_fail(err, "line %zu: '%.*s' is no kind of finding; '*' stands for any",
                           number, WS_STR_ARGS(kind));
        ws_buf_put(rules, line.data, line.len);
        ws_buf_put_u8(rules, '\n');
    }
    return true;
}

bool ws_suppressions_load(const ws_text_vec *paths, ws_buf *rules, ws_error *err)
{
    WS_EACH (path, paths) {
        ws_file file;
        if (!ws_file_open(&file, *path, err))
            return false;
        bool ok = append_rules((ws_str){(const char *)file.bytes.data, file.bytes.len}, rules, err);
        ws_file_close(&file);
        if (!ok)
            return ws_fail_in(err, "%s", *path);
    }
    return true;
}

static bool matches_frame(ws_str pattern, const ws_stack_frame *frame)
{
    ws_str function = ws_str_of(frame->source.function);
    const char *file = frame->source.at.file;
    return ws_str_glob(pattern, function) ||
           ws_str_glob(pattern, ws_name_without_params(function)) ||
           (file && (ws_str_glob(pattern, ws_str_of(file)) ||
                     ws_str_glob(pattern, ws_str_of(ws_path_base(file)))));
}

static bool matches_from(ws_str chain, const ws_stack_frames *frames, size_t at)
{
    for (; at < frames->len; at++) {
        const char *end = memmem(chain.data, chain.len, CALLED_BY, strlen(CALLED_BY));
        size_t len = end ? (size_t)(end - chain.data) : chain.len;
        if (!matches_frame(ws_str_trim((ws_str){chain.data, len}), &frames->items[at]))
            return false;
        if (!end)
            return true;
        chain = (ws_str){end + strlen(CALLED_BY), chain.len - len - strlen(CALLED_BY)};
    }
    return false;
}

static bool is_suppressed(ws_str rules, ws_finding_kind kind, const ws_stack_frames *frames)
{
    size_t number = 0;
    for (ws_str rule, word; ws_str_next_line(&rules, &rule, &number);) {
        if (!ws_str_split(&rule, ':', &word) || !rule.len || !(kinds_of(word) >> kind & 1))
            continue;
        for (size_t at = 0; at < frames->len; at++)
            if (matches_from(rule, frames, at))
                return true;
    }
    return false;
}

void ws_suppress(ws_profile *profile, ws_heap *heap, ws_str rules)
{
    if (!rules.len)
        return;
    ws_stack_frames frames = {0};
    size_t kept = 0;
    WS_EACH (finding, &heap->findings) {
        frames.len = 0;
        ws_finding_frames(profile, finding, &frames);
        if (is_suppressed(rules, finding->kind, &frames))
            heap->suppressed++;
        else
            heap->findings.items[kept++] = *finding;
    }
    heap->findings.len = kept;
    WS_FREE(&frames);
}

void ws_suppression_for(ws_profile *profile, const ws_finding *finding, ws_buf *out)
{
    ws_stack_frames frames = {0};
    size_t own = ws_finding_frames(profile, finding, &frames);
    /* A leak's frames name only its own function, so its caller is added. */
    size_t end = WS_MIN(own + 1 + (finding->kind == WS_LEAK || !own), frames.len);
    ws_buf_printf(out, "%s:", ws_finding_name(finding->kind));
    for (size_t i = own; i < end; i++) {
        if (i > own)
            ws_buf_put_text(out, CALLED_BY);
        ws_str name = ws_name_without_params(ws_str_of(frames.items[i].source.function));
        for (size_t at = 0; at < name.len; at++) {
            bool odd = (uint8_t)name.data[at] < ' ' || (uint8_t)name.data[at] > '~' ||
                       (name.data[at] == '<' && at && name.data[at - 1] == ' ');
            ws_buf_put_u8(out, odd ? '?' : (uint8_t)name.data[at]);
        }
    }
    WS_FREE(&frames);
}
