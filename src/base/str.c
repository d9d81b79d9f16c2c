#include "base/str.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/mem.h"

ws_str ws_str_of(const char *text)
{
    return (ws_str){text, text ? strlen(text) : 0};
}

bool ws_str_equal(ws_str a, ws_str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

bool ws_str_is(ws_str s, const char *text)
{
    return ws_str_equal(s, ws_str_of(text));
}

bool ws_str_starts(ws_str s, const char *prefix)
{
    size_t len = strlen(prefix);
    return s.len >= len && ws_str_is((ws_str){s.data, len}, prefix);
}

bool ws_str_ends(ws_str s, const char *suffix)
{
    size_t len = strlen(suffix);
    return len == 0 || (s.len >= len && ws_str_is((ws_str){s.data + s.len - len, len}, suffix));
}

static ws_str drop(ws_str s, size_t count)
{
    return (ws_str){s.data + count, s.len - count};
}

ws_str ws_str_trim(ws_str s)
{
    static const char zero_width[] = "\xef\xbb\xbf"; /* U+FEFF */
    while (s.len && (isspace((unsigned char)s.data[0]) || ws_str_starts(s, zero_width)))
        s = drop(s, ws_str_starts(s, zero_width) ? strlen(zero_width) : 1);
    while (s.len && (isspace((unsigned char)s.data[s.len - 1]) || ws_str_ends(s, zero_width)))
        s.len -= ws_str_ends(s, zero_width) ? strlen(zero_width) : 1;
    return s;
}

bool ws_str_split(ws_str *rest, char separator, ws_str *field)
{
    if (rest->len == 0)
        return false;
    const char *found = memchr(rest->data, separator, rest->len);
    *field = (ws_str){rest->data, found ? (size_t)(found - rest->data) : rest->len};
    *rest = drop(*rest, field->len + (found ? 1 : 0));
    return true;
}

bool ws_str_next_line(ws_str *rest, ws_str *line, size_t *number)
{
    while (rest->len) {
        size_t len = 0;
        while (len < rest->len && rest->data[len] != '\n' && rest->data[len] != '\r')
            len++;
        ++*number;
        *line = ws_str_trim((ws_str){rest->data, len});
        *rest = drop(*rest, len);
        *rest = drop(*rest, ws_str_starts(*rest, "\r\n") ? 2 : rest->len > 0);
        if (line->len && line->data[0] != '#')
            return true;
    }
    return false;
}

bool ws_str_to_u64(ws_str s, uint64_t *value)
{
    uint64_t base = 10;
    if (ws_str_starts(s, "0x") || ws_str_starts(s, "0X")) {
        base = 16;
        s = drop(s, 2);
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < s.len; i++) {
        int c = tolower((unsigned char)s.data[i]);
        if (base == 16 ? !isxdigit(c) : !isdigit(c))
            return false;
        uint64_t digit = (uint64_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return s.len > 0;
}

bool ws_str_to_size(ws_str s, uint64_t *bytes)
{
    static const struct {
        const char *name;
        unsigned shift;
    } units[] = {{"b", 0},   {"k", 10},   {"kb", 10}, {"kib", 10}, {"m", 20},
                 {"mb", 20}, {"mib", 20}, {"g", 30},  {"gb", 30},  {"gib", 30}};
    if (ws_str_to_u64(s, bytes))
        return true;
    for (size_t i = 0; i < WS_COUNT_OF(units); i++) {
        size_t len = strlen(units[i].name);
        if (s.len > len && strncasecmp(s.data + s.len - len, units[i].name, len) == 0 &&
            ws_str_to_u64(ws_str_trim((ws_str){s.data, s.len - len}), bytes))
            return !__builtin_mul_overflow(*bytes, UINT64_C(1) << units[i].shift, bytes);
    }
    return false;
}

bool ws_str_glob(ws_str pattern, ws_str text)
{
    size_t p = 0, t = 0;
    size_t after_star = 0, retry = 0; /* after_star is 0 until a star is seen */
    while (t < text.len) {
        if (p < pattern.len && pattern.data[p] == '*') {
            after_star = ++p;
            retry = t;
        } else if (p < pattern.len && (pattern.data[p] == '?' || pattern.data[p] == text.data[t])) {
            p++;
            t++;
        } else if (after_star) {
            p = after_star;
            t = ++retry;
        } else {
            return false;
        }
    }
    while (p < pattern.len && pattern.data[p] == '*')
        p++;
    return p == pattern.len;
}

size_t ws_str_distance(ws_str a, ws_str b)
{
    enum { LONGEST = 128 };
    if (a.len > LONGEST || b.len > LONGEST)
        return WS_MAX(a.len, b.len);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= b.len; j++)
        row[j] = j;
    for (size_t i = 1; i <= a.len; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b.len; j++) {
            bool same = strncasecmp(&a.data[i - 1], &b.data[j - 1], 1) == 0;
            size_t replaced = diagonal + (same ? 0 : 1);
            size_t shifted = WS_MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = WS_MIN(replaced, shifted);
        }
    }
    return row[b.len];
}

size_t ws_utf8_char(ws_str s, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (s.len == 0)
        return 0;
    uint32_t lead = (uint8_t)s.data[0];
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    size_t len = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || len > s.len)
        return 0;
    uint32_t value = lead & (0x7fU >> len);
    for (size_t i = 1; i < len; i++) {
        uint32_t next = (uint8_t)s.data[i];
        if ((next & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (next & 0x3f);
    }
    if (value < smallest[len] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return len;
}

bool ws_utf8_valid(ws_str s)
{
    while (s.len) {
        uint32_t code_point = 0;
        size_t len = ws_utf8_char(s, &code_point);
        if (len == 0)
            return false;
        s = drop(s, len);
    }
    return true;
}

size_t ws_str_width(ws_str s)
{
    size_t width = 0;
    for (size_t i = 0; i < s.len; i++)
        width += (s.data[i] & 0xc0) != 0x80;
    return width;
}
