#include "analysis/heap/suppress.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "symbols/demangle.h"
#include "symbols/pattern.h"

#define CALLED_BY " < "
#define ALLOCATED_AT " allocated at "
#define INNERMOST "^"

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
            return ws_fail(err, "line %zu: '%.*s' is no kind of finding; write '*' for any kind",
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

/* A rule hides findings, so unlike other patterns it must spell out a function's scopes. */
static bool matches_frame(ws_str pattern, const ws_stack_frame *frame)
{
    const char *at = memrchr(pattern.data, '@', pattern.len);
    uint64_t number;
    if (at &&
        ws_str_to_u64((ws_str){at + 1, pattern.len - (size_t)(at + 1 - pattern.data)}, &number)) {
        if (number != frame->offset)
            return false;
        pattern.len = (size_t)(at - pattern.data);
    }
    if (ws_pattern_index(pattern, &number))
        return number == frame->func && !frame->inlined;
    ws_str function = ws_str_of(frame->source.function);
    const char *file = frame->source.at.file;
    return ws_str_glob(pattern, function) ||
           ws_str_glob(pattern, ws_name_without_params(function)) ||
           (file && (ws_str_glob(pattern, ws_str_of(file)) ||
                     ws_str_glob(pattern, ws_str_of(ws_path_base(file)))));
}

static bool matches_from(ws_str chain, const ws_stack_frames *frames, size_t at)
{
    for (size_t first = at; at < frames->len; at++) {
        const char *end = memmem(chain.data, chain.len, CALLED_BY, strlen(CALLED_BY));
        size_t len = end ? (size_t)(end - chain.data) : chain.len;
        ws_str pattern = ws_str_trim((ws_str){chain.data, len});
        bool matches = matches_frame(pattern, &frames->items[at]) ||
                       (!at && frames->items[0].host && ws_str_is(pattern, "[called by the host]"));
        /* A chain need not name the JavaScript that lies between two of its frames. */
        if (!matches && frames->items[at].host && at > first)
            continue;
        if (!matches)
            return false;
        if (!end)
            return true;
        chain = (ws_str){end + strlen(CALLED_BY), chain.len - len - strlen(CALLED_BY)};
    }
    return false;
}

static bool matches_stack(ws_str chain, const ws_stack_frames *frames)
{
    chain = ws_str_trim(chain);
    if (ws_str_starts(chain, INNERMOST))
        return chain.len == 1 ? !frames->len || frames->items[0].host
                              : matches_from((ws_str){chain.data + 1, chain.len - 1}, frames, 0);
    for (size_t at = 0; at < frames->len; at++)
        if (matches_from(chain, frames, at))
            return true;
    return false;
}

static bool matches_finding(ws_profile *profile, ws_str rule, const ws_finding *finding,
                            const ws_stack_frames *frames)
{
    const char *split = memmem(rule.data, rule.len, ALLOCATED_AT, strlen(ALLOCATED_AT));
    size_t len = split ? (size_t)(split - rule.data) : rule.len;
    bool matches = matches_stack((ws_str){rule.data, len}, frames);
    if (matches && split) {
        ws_stack_frames allocated = {0};
        ws_profile_stack_frames(profile, finding->allocated, &allocated);
        len += strlen(ALLOCATED_AT);
        matches = matches_stack((ws_str){rule.data + len, rule.len - len}, &allocated);
        WS_FREE(&allocated);
    }
    return matches;
}

static bool is_suppressed(ws_profile *profile, ws_str rules, const ws_finding *finding,
                          const ws_stack_frames *frames)
{
    size_t number = 0;
    for (ws_str rule, word; ws_str_next_line(&rules, &rule, &number);) {
        if (ws_str_split(&rule, ':', &word) && rule.len && kinds_of(word) >> finding->kind & 1 &&
            matches_finding(profile, rule, finding, frames))
            return true;
    }
    return false;
}

void ws_suppress(ws_profile *profile, ws_heap *heap, ws_str rules)
{
    if (!rules.len)
        return;
    ws_stack_frames frames = {0};
    ws_finding_vec dropped = {0};
    size_t kept = 0;
    WS_EACH (finding, &heap->findings) {
        frames.len = 0;
        ws_finding_frames(profile, finding, &frames);
        if (is_suppressed(profile, rules, finding, &frames))
            WS_PUSH(&dropped, *finding);
        else
            heap->findings.items[kept++] = *finding;
    }
    heap->findings.len = kept;
    /* They are counted as they would have been reported. */
    ws_merge_findings(profile, &dropped);
    heap->suppressed = dropped.len;
    WS_FREE(&dropped);
    WS_FREE(&frames);
}

static void put_name(ws_buf *out, const ws_stack_frame *frame)
{
    bool by_file = frame->host && frame->source.at.file && *frame->source.function == '(';
    ws_str name = by_file ? ws_str_of(ws_path_base(frame->source.at.file))
                          : ws_name_without_params(ws_str_of(frame->source.function));
    for (size_t at = 0; at < name.len; at++) {
        uint8_t c = (uint8_t)name.data[at];
        bool odd = c < ' ' || c > '~' || c == '@' || c == *INNERMOST ||
                   (c == '<' && at && name.data[at - 1] == ' ');
        ws_buf_put_u8(out, odd ? '?' : c);
    }
}

/* As ws_finding_frames, without the JavaScript: it differs from one caller to the next. */
static size_t module_frames(ws_profile *profile, const ws_finding *finding, ws_stack_frames *frames)
{
    size_t own = ws_finding_frames(profile, finding, frames);
    for (size_t i = own; i-- > 0;)
        own -= frames->items[i].host;
    ws_keep_module_frames(frames);
    return own;
}

void ws_finding_signature(ws_profile *profile, const ws_finding *finding, ws_buf *out)
{
    ws_stack_frames frames = {0};
    size_t own = module_frames(profile, finding, &frames);
    /* A leak's frames name only its own function, so its caller is added. */
    size_t end = WS_MIN(own + 1 + (finding->kind == WS_LEAK || !own), frames.len);
    ws_buf_printf(out, "%s:", ws_finding_name(finding->kind));
    for (size_t i = own; i < end; i++) {
        ws_buf_put_text(out, i > own ? CALLED_BY : "");
        put_name(out, &frames.items[i]);
    }
    WS_FREE(&frames);
}

/* A function without a name changes its index with each build, so its offset costs nothing more. */
static void put_frame(ws_profile *profile, const ws_stack_frame *frame, bool exact, ws_buf *out)
{
    const ws_loaded_module *loaded = ws_modules_get(profile->modules, frame->module);
    if (!loaded || ws_symbols_name_origin(loaded->symbols, frame->func) == WS_NAME_DEBUG) {
        put_name(out, frame);
        return;
    }
    ws_buf_printf(out, "func[%u]", frame->func);
    if (exact && frame->offset != WS_NONE)
        ws_buf_printf(out, "@0x%x", frame->offset);
}

/* Without lines, the program's frames cannot be told from its libraries'. So the rule has all that
 * tells one finding from another, as in ws_merge_findings. */
static void put_exact_rule(ws_profile *profile, const ws_finding *finding, ws_stack_frames *frames,
                           ws_buf *out)
{
    bool leak = finding->kind == WS_LEAK;
    size_t depth = leak ? SIZE_MAX : finding->kind == WS_STACK_OVERFLOW ? 1 : 2;
    ws_buf_printf(out, "%s:" INNERMOST, ws_finding_name(finding->kind));
    for (size_t i = 0; i < WS_MIN(frames->len, depth); i++) {
        ws_buf_put_text(out, i ? CALLED_BY : "");
        put_frame(profile, &frames->items[i], i || !ws_finding_spans_accesses(finding), out);
    }
    frames->len = 0;
    ws_profile_stack_frames(profile, leak ? WS_NONE : finding->allocated, frames);
    ws_keep_module_frames(frames);
    for (size_t i = 0; i < WS_MIN(frames->len, 2); i++) {
        ws_buf_put_text(out, i ? CALLED_BY : ALLOCATED_AT INNERMOST);
        put_frame(profile, &frames->items[i], true, out);
    }
}

void ws_suppression_for(ws_profile *profile, const ws_finding *finding, ws_buf *out)
{
    ws_stack_frames frames = {0};
    size_t own = module_frames(profile, finding, &frames);
    if (own < frames.len && frames.items[own].source.at.file)
        ws_finding_signature(profile, finding, out);
    else
        put_exact_rule(profile, finding, &frames, out);
    WS_FREE(&frames);
}
