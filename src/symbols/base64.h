/* The digits that source maps and data URLs share. */
#ifndef WS_SYMBOLS_BASE64_H
#define WS_SYMBOLS_BASE64_H

/* 0 to 63, or -1 for any other character. */
static inline int ws_base64_digit(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    if (c >= '0' && c <= '9')
        return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}

#endif
