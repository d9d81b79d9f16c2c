#include "analysis/sources/outline.h"

#include <ctype.h>
#include <string.h>

/* What has been seen of one declaration. */
typedef struct header {
    ws_token name;                /* if it may be a function */
    bool is_function, is_settled; /* no later word can be its name */
    uint32_t condition;           /* that it opened, or WS_NONE */
} header;

typedef struct parser {
    ws_tokenizer tokens;
    ws_token token, previous;
    ws_outline *outline;
    ws_u32_vec conditions; /* the open ones */
    ws_u32_vec blocks;     /* for each open one, the condition that ends with it, or WS_NONE */
    header header;
    bool unbalanced;
} parser;

static bool is(ws_token token, const char *text)
{
    return token.kind != WS_TOKEN_LITERAL && ws_str_is(token.text, text);
}

static bool is_mark(ws_token token, const char *marks)
{
    return token.kind == WS_TOKEN_MARK && token.text.data[0] && strchr(marks, token.text.data[0]);
}

static uint32_t open_condition(parser *p)
{
    WS_PUSH(&p->conditions, (uint32_t)p->outline->conditions.len);
    WS_PUSH(&p->outline->conditions, (ws_line_range){p->token.line, UINT32_MAX});
    return WS_LAST(&p->conditions);
}

static void close_condition(parser *p)
{
    if (p->conditions.len)
        p->outline->conditions.items[WS_POP(&p->conditions)].last = p->token.line;
}

/* Deals with directives on its way. */
static bool next(parser *p)
{
    p->previous = p->token;
    while (ws_next_token(&p->tokens, &p->token)) {
        ws_str name = p->token.text;
        if (p->token.kind != WS_TOKEN_DIRECTIVE)
            return true;
        if (ws_str_starts(name, "el") || ws_str_is(name, "endif"))
            close_condition(p);
        if (ws_str_starts(name, "el") || ws_str_starts(name, "if"))
            open_condition(p);
    }
    return false;
}

static void note_statement(parser *p, ws_outlined_function *function, uint32_t opening)
{
    if (is_mark(p->token, "(") && p->previous.kind == WS_TOKEN_WORD)
        WS_PUSH(&function->calls, p->previous);
    uint32_t condition = p->conditions.len ? WS_LAST(&p->conditions) : WS_NONE;
    uint32_t latest = function->lines.len ? WS_LAST(&function->lines) : opening;
    if (p->token.kind != WS_TOKEN_MARK && !is(p->token, "else") && p->token.line > latest &&
        condition == function->condition)
        WS_PUSH(&function->lines, p->token.line);
}

/* Goes from an opening bracket to its partner. `function` is given for its body. */
static void skip_group(parser *p, ws_outlined_function *function)
{
    uint32_t opening = p->token.line;
    size_t depth = 1;
    while (depth && next(p)) {
        depth += is_mark(p->token, "([{");
        depth -= is_mark(p->token, ")]}");
        if (function)
            note_statement(p, function, opening);
    }
    p->unbalanced |= depth > 0;
}

static void end_declaration(parser *p)
{
    if (p->header.condition != WS_NONE)
        close_condition(p);
    p->header = (header){.condition = WS_NONE};
}

static void make_conditional(parser *p)
{
    if (p->header.condition == WS_NONE)
        p->header.condition = open_condition(p);
}

static void read_body(parser *p)
{
    ws_outlined_function function = {p->header.name.text,
                                     {p->header.name.line},
                                     .condition =
                                         p->conditions.len ? WS_LAST(&p->conditions) : WS_NONE};
    uint32_t opening = p->token.line;
    skip_group(p, &function);
    function.range.last = p->token.line;
    if (!function.lines.len)
        WS_PUSH(&function.lines, opening);
    WS_PUSH(&p->outline->functions, function);
    end_declaration(p);
}

static void read_attribute(parser *p)
{
    bool is_inner = next(p) && is_mark(p->token, "!") && next(p);
    const char *start = p->token.text.data;
    skip_group(p, NULL);
    ws_tokenizer words = {{start, p->unbalanced ? 0 : (size_t)(p->token.text.data - start)}};
    for (ws_token word; ws_next_token(&words, &word) && !is_mark(word, "(");) {
        if (!is(word, "cfg") && !is(word, "path") && !ws_str_ends(word.text, "test") &&
            !is(word, "bench") && !ws_str_starts(word.text, "test_"))
            continue;
        if (!is_inner)
            make_conditional(p);
        else if (!p->blocks.len)
            p->outline->is_conditional = true;
        else if (WS_LAST(&p->blocks) == WS_NONE)
            WS_LAST(&p->blocks) = open_condition(p);
    }
}

static void read_rust(parser *p)
{
    if (is_mark(p->token, "#")) {
        read_attribute(p);
    } else if (is_mark(p->token, "!") && p->previous.kind == WS_TOKEN_WORD) {
        make_conditional(p);
    } else if (p->token.kind == WS_TOKEN_WORD && is(p->previous, "fn")) {
        p->header.name = p->token;
        p->header.is_function = true;
    } else if (p->token.kind == WS_TOKEN_WORD && is(p->previous, "mod")) {
        ws_tokenizer ahead = p->tokens;
        ws_token after;
        if (!p->conditions.len && !p->blocks.len && ws_next_token(&ahead, &after) &&
            is_mark(after, ";"))
            WS_PUSH(&p->outline->modules, p->token);
    }
}

static void read_go(parser *p)
{
    bool starts_line = p->token.line > p->previous.line;
    if (starts_line)
        end_declaration(p);
    if (starts_line && is(p->token, "func")) {
        p->header.is_function = true;
    } else if (p->token.kind == WS_TOKEN_WORD && !p->header.is_settled) {
        p->header.name = p->token;
        p->header.is_settled = true;
    }
}

/* Macros, attributes and keywords take parentheses too. */
static bool can_name_function(ws_token word)
{
    static const char *const keywords[] = {"if",       "for",      "while", "switch",  "catch",
                                           "decltype", "noexcept", "throw", "alignas", "requires"};
    for (size_t i = 0; i < WS_COUNT_OF(keywords); i++) {
        if (is(word, keywords[i]))
            return false;
    }
    bool has_lower = false;
    for (size_t i = 0; i < word.text.len; i++)
        has_lower |= islower((uint8_t)word.text.data[i]) != 0;
    return word.kind == WS_TOKEN_WORD && has_lower && !ws_str_starts(word.text, "__");
}

static void read_c(parser *p)
{
    header *h = &p->header;
    if (h->is_settled)
        return;
    if (is(p->token, "operator"))
        *h = (header){p->token, true, true, h->condition};
    else if (is_mark(p->token, "(") && can_name_function(p->previous))
        *h = (header){p->previous, true, false, h->condition};
    else if (is_mark(p->token, "=") && !h->is_function && !is(p->previous, "template"))
        h->is_settled = true;
    else if (is_mark(p->token, ":") && is_mark(p->previous, ")"))
        h->is_settled = h->is_function;
}

static bool opens_body(const parser *p)
{
    if (p->tokens.language == WS_LANGUAGE_GO)
        return !is(p->previous, "struct") && !is(p->previous, "interface");
    /* After a constructor's colon, `member{0}` is not yet the body. */
    return p->tokens.language != WS_LANGUAGE_C || !p->header.is_settled ||
           is(p->header.name, "operator") || is_mark(p->previous, ")}");
}

static void read_brace(parser *p)
{
    bool holds_declarations = p->tokens.language == WS_LANGUAGE_RUST ||
                              (p->tokens.language == WS_LANGUAGE_C && !p->header.is_settled &&
                               !is_mark(p->previous, ")"));
    if (p->header.is_function && opens_body(p)) {
        read_body(p);
    } else if (p->header.is_function || !holds_declarations) {
        skip_group(p, NULL);
    } else {
        WS_PUSH(&p->blocks, p->header.condition);
        p->header = (header){.condition = WS_NONE};
    }
}

static void read_token(parser *p)
{
    static void (*const readers[])(parser *) = {
        [WS_LANGUAGE_C] = read_c, [WS_LANGUAGE_RUST] = read_rust, [WS_LANGUAGE_GO] = read_go};
    readers[p->tokens.language](p);
    if (is_mark(p->token, "([")) {
        skip_group(p, NULL);
    } else if (is_mark(p->token, "{")) {
        read_brace(p);
    } else if (is_mark(p->token, ";}")) {
        end_declaration(p);
        p->unbalanced |= is_mark(p->token, "}") && !p->blocks.len;
        if (is_mark(p->token, "}") && p->blocks.len && WS_POP(&p->blocks) != WS_NONE)
            close_condition(p);
    }
}

static bool has_go_constraint(ws_str text)
{
    for (ws_str line; ws_str_split(&text, '\n', &line);) {
        if (ws_str_starts(line, "//go:build") || ws_str_starts(line, "import \"C\""))
            return true;
    }
    return false;
}

ws_outline ws_outline_of(ws_str text, ws_language language)
{
    ws_outline outline = {.is_conditional = language == WS_LANGUAGE_GO && has_go_constraint(text)};
    parser p = {{text, language}, .outline = &outline, .header.condition = WS_NONE};
    while (language != WS_LANGUAGE_NONE && next(&p))
        read_token(&p);
    if (p.unbalanced || p.blocks.len)
        ws_outline_free(&outline);
    WS_FREE(&p.conditions);
    WS_FREE(&p.blocks);
    return outline;
}

void ws_outline_free(ws_outline *outline)
{
    WS_EACH (function, &outline->functions) {
        WS_FREE(&function->lines);
        WS_FREE(&function->calls);
    }
    WS_FREE(&outline->functions);
    WS_FREE(&outline->conditions);
    WS_FREE(&outline->modules);
}
