#include "report/out.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "analysis/model/profile.h"

enum { DRAIN_SIZE = 64 << 10, NARROWEST = 20 };

ws_out ws_out_to(int fd)
{
    ws_out out = {.fd = fd};
    struct winsize size;
    if (isatty(fd)) {
        const char *no_color = getenv("NO_COLOR");
        const char *term = getenv("TERM");
        out.color = !(no_color && *no_color) && !(term && strcmp(term, "dumb") == 0);
        out.width = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    }
    const char *columns = getenv("COLUMNS");
    uint64_t width;
    if (columns && ws_str_to_u64(ws_str_of(columns), &width))
        out.width = width;
    if (out.width)
        out.width = WS_MAX(out.width, NARROWEST);
    return out;
}

static void (*before_showing)(void);

void ws_out_before_showing(void (*hook)(void))
{
    before_showing = hook;
}

static void flush(ws_out *out)
{
    if (out->fd < 0)
        return;
    /* Only files, and devices such as /dev/null, can seek. */
    if (before_showing && out->buf.len && lseek(out->fd, 0, SEEK_CUR) < 0)
        before_showing();
    if (!out->failure && !ws_write_all(out->fd, out->buf.data, out->buf.len))
        out->failure = errno ? errno : EIO;
    out->buf.len = 0;
}

bool ws_out_drain(ws_out *out)
{
    if (out->buf.len >= DRAIN_SIZE)
        flush(out);
    return !out->failure;
}

bool ws_out_finish(ws_out *out)
{
    flush(out);
    ws_buf_free(&out->buf);
    return !out->failure;
}

void ws_put_styled(ws_out *out, ws_style style, ws_str text)
{
    static const char *const codes[] = {
        [WS_BOLD] = "1",    [WS_DIM] = "2",    [WS_RED] = "1;31",
        [WS_YELLOW] = "33", [WS_GREEN] = "32", [WS_CYAN] = "36",
    };
    bool styled = out->color && style != WS_PLAIN && text.len;
    if (styled)
        ws_buf_printf(&out->buf, "\033[%sm", codes[style]);
    ws_buf_put_printable(&out->buf, text);
    if (styled)
        ws_buf_put_text(&out->buf, "\033[0m");
}

WS_PRINTF(3, 0) static void print(ws_out *out, ws_style style, const char *format, va_list args)
{
    size_t len = strlen(format);
    size_t leading = strspn(format, "\n");
    size_t trailing = 0;
    while (leading + trailing < len && format[len - 1 - trailing] == '\n')
        trailing++;
    ws_buf text = {0};
    ws_buf_vprintf(&text, format, args);
    ws_buf_put(&out->buf, format, leading);
    if (text.len > leading + trailing)
        ws_put_styled(out, style,
                      (ws_str){(const char *)text.data + leading, text.len - leading - trailing});
    ws_buf_put(&out->buf, format + len - trailing, trailing);
    ws_buf_free(&text);
}

void ws_print(ws_out *out, ws_style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print(out, style, format, args);
    va_end(args);
}

static void print_wrapped(ws_out *out, ws_style style, size_t column, const char *format,
                          va_list args) WS_PRINTF(4, 0);

static void print_wrapped(ws_out *out, ws_style style, size_t column, const char *format,
                          va_list args)
{
    ws_buf text = {0};
    ws_buf_vprintf(&text, format, args);
    ws_str rest = ws_str_of(ws_buf_text(&text)), line = {rest.data, 0};
    for (ws_str word; ws_str_split(&rest, ' ', &word);) {
        size_t longer = (size_t)(word.data + word.len - line.data);
        if (line.len && out->width && column + longer > out->width) {
            ws_put_styled(out, style, line);
            ws_buf_put_text(&out->buf, "\n ");
            column = 1;
            line = word;
        } else {
            line.len = longer;
        }
    }
    ws_put_styled(out, style, line);
    ws_buf_put_u8(&out->buf, '\n');
    ws_buf_free(&text);
}

void ws_print_heading(ws_out *out, const char *format, ...)
{
    ws_buf_put_u8(&out->buf, '\n');
    va_list args;
    va_start(args, format);
    print_wrapped(out, WS_BOLD, 0, format, args);
    va_end(args);
}

void ws_print_note(ws_out *out, ws_style style, const char *label, const char *format, ...)
{
    ws_put_styled(out, style, ws_str_of(label));
    va_list args;
    va_start(args, format);
    print_wrapped(out, WS_PLAIN, strlen(label), format, args);
    va_end(args);
}

/* Three digits in the largest unit that fits. `units` ends with NULL. */
static ws_short_text scaled(uint64_t value, double step, const char *const *units)
{
    double number = (double)value;
    size_t unit = 0;
    for (; number >= step - 0.5 && units[unit + 1]; unit++)
        number /= step;
    int decimals = unit ? (number < 99.95) + (number < 9.995) : 0;
    ws_short_text label;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, number, units[unit]);
    return label;
}

ws_short_text ws_amount(uint64_t value, const char *unit)
{
    if (unit && strcmp(unit, WS_UNIT_TIME) == 0)
        return scaled(value, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
    if (unit && strcmp(unit, WS_UNIT_BYTES) == 0)
        return scaled(value, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
    ws_buf text = {0};
    ws_buf_put_grouped(&text, value);
    ws_short_text label;
    snprintf(label.text, sizeof label.text, "%s", ws_buf_text(&text));
    ws_buf_free(&text);
    return label;
}

ws_short_text ws_quantity(uint64_t value, const char *unit)
{
    ws_short_text label = ws_amount(value, unit);
    if (ws_unit_is_plain(unit)) {
        bool singular = value == 1 && ws_str_ends(ws_str_of(unit), "s") && strcmp(unit, "gas") != 0;
        size_t used = strlen(label.text);
        snprintf(label.text + used, sizeof label.text - used, " %.*s", (int)strlen(unit) - singular,
                 unit);
    }
    return label;
}

ws_short_text ws_percent(uint64_t part, uint64_t whole)
{
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part < whole)
        percent = WS_MIN(percent, 99.9);
    ws_short_text label = {"<0.1%"};
    if (!part || !whole || percent >= 0.05)
        snprintf(label.text, sizeof label.text, "%.1f%%", percent);
    return label;
}

void ws_put_name(ws_buf *out, const char *name, char reserved, char substitute)
{
    size_t at = out->len;
    ws_buf_put_printable(out, ws_str_of(name[0] ? name : "?"));
    for (; at < out->len; at++) {
        if (out->data[at] == (uint8_t)reserved)
            out->data[at] = (uint8_t)substitute;
    }
}

bool ws_unit_is_plain(const char *unit)
{
    return strcmp(unit, WS_UNIT_TIME) != 0 && strcmp(unit, WS_UNIT_BYTES) != 0;
}
