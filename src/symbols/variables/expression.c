/* Evaluates as it parses, by precedence climbing. */
#include "symbols/variables/expression.h"

#include <ctype.h>

enum { MAX_DEPTH = 64 };

#define SCALAR(id, kind, name, size, sign) \
    static const ws_data_type id = {kind, name, name, size, .is_signed = (sign), .target = &(id)}
SCALAR(i32_type, WS_DATA_INTEGER, "i32", 4, true);
SCALAR(i64_type, WS_DATA_INTEGER, "i64", 8, true);
SCALAR(u64_type, WS_DATA_INTEGER, "u64", 8, false);
SCALAR(f32_type, WS_DATA_FLOAT, "f32", 4, true);
SCALAR(f64_type, WS_DATA_FLOAT, "f64", 8, true);
SCALAR(bool_type, WS_DATA_BOOL, "bool", 1, false);

typedef struct parser {
    const ws_scope *scope;
    const char *at;
    ws_arena *arena;
    ws_error *err;
    int depth;
    bool uncertain; /* as a value that it has read is */
    bool skipping;  /* the side of && or || that does not count: only its syntax is checked */
} parser;

typedef struct number {
    bool is_real, is_unsigned;
    uint64_t bits;
    double real;
} number;

/* A longer operator comes before one that it starts with. */
static const struct binary {
    const char *text;
    int precedence;
} binaries[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<<", 8}, {">>", 8},
                {"<=", 7}, {">=", 7}, {"<", 7},  {">", 7},  {"|", 3},  {"^", 4},
                {"&", 5},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

static bool parse_binary(parser *p, int least, ws_evaluation *out);

ws_object ws_object_of_value(ws_value value)
{
    return ws_object_holding(value.type == WS_I32   ? &i32_type
                             : value.type == WS_F32 ? &f32_type
                             : value.type == WS_F64 ? &f64_type
                                                    : &i64_type,
                             value.bits);
}

static bool sees(parser *p, const char *token)
{
    while (isspace((unsigned char)*p->at))
        p->at++;
    return strncmp(p->at, token, strlen(token)) == 0;
}

static bool take(parser *p, const char *token)
{
    bool found = sees(p, token);
    p->at += found ? strlen(token) : 0;
    return found;
}

static bool expected(parser *p, const char *what)
{
    return *p->at ? ws_fail_usage(p->err, "expected %s before `%s`", what, p->at)
                  : ws_fail_usage(p->err, "expected %s at the end", what);
}

static ws_str take_name(parser *p)
{
    sees(p, "");
    const char *start = p->at;
    while (isalnum((unsigned char)*p->at) || *p->at == '_' || *p->at == '$' || *p->at & 0x80 ||
           (p->at[0] == ':' && p->at[1] == ':'))
        p->at += *p->at == ':' ? 2 : 1;
    return (ws_str){start, (size_t)(p->at - start)};
}

static bool give(ws_evaluation *out, const ws_data_type *type, uint64_t bits)
{
    *out = (ws_evaluation){ws_object_holding(type, bits)};
    return true;
}

static bool give_real(ws_evaluation *out, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return give(out, &f64_type, bits);
}

static bool read_bits(parser *p, const ws_object *object, uint64_t *bits)
{
    p->uncertain |= object->uncertain;
    if (object->type->kind < WS_DATA_FLOAT || object->type->size > sizeof *bits)
        return ws_fail(p->err, "cannot compute with a value of type %s", object->type->name);
    return ws_object_bits(&p->scope->state, object, bits) ||
           ws_fail(p->err, object->in_memory ? "the value is outside the memory"
                                             : "the value is optimised away");
}

static bool follow(parser *p, ws_evaluation *value, uint64_t index)
{
    const ws_data_type *type = value->object.type;
    uint64_t address = 0;
    if (type->kind != WS_DATA_POINTER)
        return ws_fail(p->err, "a value of type %s is no pointer or array", type->name);
    if (!read_bits(p, &value->object, &address))
        return false;
    *value = (ws_evaluation){ws_object_at(type->target, address + index * type->target->size)};
    return true;
}

static bool to_number(parser *p, ws_evaluation value, number *n)
{
    *n = (number){0};
    if ((value.object.type->is_reference && !follow(p, &value, 0)) ||
        !read_bits(p, &value.object, &n->bits))
        return false;
    const ws_data_type *type = value.object.type;
    n->is_real = type->kind == WS_DATA_FLOAT;
    n->is_unsigned = !type->is_signed && type->size == 8;
    n->real = n->is_real       ? (type->size == 4 ? ws_as_f32(n->bits) : ws_as_f64(n->bits))
              : n->is_unsigned ? (double)n->bits
                               : (double)(int64_t)n->bits;
    return true;
}

static bool select_element(parser *p, ws_evaluation *value, uint64_t index)
{
    if (value->object.type->is_reference && value->object.type->target->kind < WS_DATA_FLOAT &&
        !follow(p, value, 0))
        return false;
    ws_contents list = ws_object_contents(&p->scope->state, &value->object);
    if (list.shape < WS_SHAPE_LIST)
        return follow(p, value, index);
    value->in_frame &= value->object.type->kind == WS_DATA_ARRAY;
    value->object = ws_contents_part(&list, index);
    return true;
}

static bool select_field(parser *p, ws_evaluation *value)
{
    ws_str name = take_name(p);
    if (!name.len || p->skipping)
        return name.len || expected(p, "a field");
    for (int i = 0; i < MAX_DEPTH && value->object.type->kind == WS_DATA_POINTER; i++)
        if (!follow(p, value, 0))
            return false;
    ws_contents contents = ws_object_contents(&p->scope->state, &value->object);
    ws_object whole = contents.variant ? contents.base : value->object;
    return ws_object_field(&whole, name, &value->object) ||
           ws_fail(p->err, "%s has no field `%.*s`", whole.type->name, WS_STR_ARGS(name));
}

/* "$local3" or "$global0". */
static bool find_wasm_value(parser *p, ws_str name, ws_evaluation *out)
{
    bool is_local = ws_str_starts(name, "$local");
    const char *prefix = is_local ? "$local" : "$global";
    const ws_values *values = is_local ? &p->scope->state.locals : &p->scope->state.globals;
    size_t skip = strlen(prefix);
    uint64_t index;
    if (!ws_str_starts(name, prefix) ||
        !ws_str_to_u64((ws_str){name.data + skip, name.len - skip}, &index) || index >= values->len)
        return ws_fail(p->err, "there is no `%.*s` here", WS_STR_ARGS(name));
    *out = (ws_evaluation){ws_object_of_value(values->items[index])};
    return true;
}

static bool parse_number(parser *p, ws_evaluation *out)
{
    char *whole_end, *real_end;
    uint64_t bits = strtoull(p->at, &whole_end, 0);
    double real = strtod(p->at, &real_end);
    p->at = WS_MAX(whole_end, real_end);
    return real_end > whole_end ? give_real(out, real)
                                : give(out, bits > INT64_MAX ? &u64_type : &i64_type, bits);
}

static bool parse_primary(parser *p, ws_evaluation *out)
{
    if (take(p, "("))
        return parse_binary(p, 1, out) && (take(p, ")") || expected(p, "`)`"));
    if (isdigit((unsigned char)*p->at))
        return parse_number(p, out);
    if (p->at[0] == '\'' && p->at[1] && p->at[2] == '\'') {
        p->at += 3;
        return give(out, &i64_type, (uint8_t)p->at[-2]);
    }
    ws_str name = take_name(p);
    if (!name.len)
        return expected(p, "a variable or a number");
    if (p->skipping || ws_str_is(name, "true") || ws_str_is(name, "false"))
        return give(out, &bool_type, ws_str_is(name, "true"));
    if (ws_str_is(name, "NULL") || ws_str_is(name, "nullptr"))
        return give(out, &i64_type, 0);
    return name.data[0] == '$'
               ? find_wasm_value(p, name, out)
               : ws_scope_find(p->scope, name, &out->object, &out->in_frame, p->err);
}

static bool parse_postfix(parser *p, ws_evaluation *out)
{
    bool ok = parse_primary(p, out);
    while (ok) {
        ws_evaluation index;
        number n;
        if (take(p, ".") || take(p, "->"))
            ok = select_field(p, out);
        else if (take(p, "["))
            ok = parse_binary(p, 1, &index) && (take(p, "]") || expected(p, "`]`")) &&
                 (p->skipping || (to_number(p, index, &n) && select_element(p, out, n.bits)));
        else
            break;
    }
    return ok;
}

static bool take_address(parser *p, ws_evaluation *value)
{
    if (!value->object.in_memory)
        return ws_fail(p->err, "the value is not in memory, so it has no address");
    ws_data_type *pointer = WS_NEW(p->arena, ws_data_type, 1);
    const char *name = ws_arena_format(p->arena, "%s *", value->object.type->name);
    *pointer = (ws_data_type){WS_DATA_POINTER, name, name, 8, .target = value->object.type};
    return give(value, pointer, value->object.address);
}

static bool apply_unary(parser *p, char op, ws_evaluation *value)
{
    number n;
    if (op == '*')
        return value->object.type->is_reference ? follow(p, value, 0) : select_element(p, value, 0);
    if (op == '&')
        return take_address(p, value);
    if (!to_number(p, *value, &n))
        return false;
    if (op == '!')
        return give(value, &bool_type, n.real == 0);
    if (n.is_real)
        return op == '-' ? give_real(value, -n.real) : ws_fail(p->err, "`~` needs an integer");
    return give(value, &i64_type, op == '-' ? -n.bits : ~n.bits);
}

static bool parse_unary(parser *p, ws_evaluation *out)
{
    if (++p->depth > MAX_DEPTH)
        return ws_fail_usage(p->err, "the expression is nested too deeply");
    sees(p, "");
    char op = *p->at;
    bool is_unary = op && strchr("*&!-~", op);
    p->at += is_unary;
    bool ok = is_unary ? parse_unary(p, out) && (p->skipping || apply_unary(p, op, out))
                       : parse_postfix(p, out);
    p->depth--;
    return ok;
}

static bool compare(const char *op, number a, number b, ws_evaluation *out)
{
    bool real = a.is_real || b.is_real;
    int order = real                             ? WS_ORDER(a.real, b.real)
                : a.is_unsigned || b.is_unsigned ? WS_ORDER(a.bits, b.bits)
                                                 : WS_ORDER((int64_t)a.bits, (int64_t)b.bits);
    bool equal = real ? a.real == b.real : !order;
    return give(out, &bool_type,
                op[0] == '!' ? !equal
                             : (op[1] == '=' && equal) || (op[0] == '<' && order < 0) ||
                                   (op[0] == '>' && order > 0));
}

static bool compute_real(parser *p, char op, double a, double b, ws_evaluation *out)
{
    if (!strchr("+-*/", op))
        return ws_fail(p->err, "that operator needs integers");
    return give_real(out, op == '+' ? a + b : op == '-' ? a - b : op == '*' ? a * b : a / b);
}

static uint64_t compute_integer(char op, uint64_t a, uint64_t b, bool is_unsigned)
{
    int64_t x = (int64_t)a, y = (int64_t)b;
    /* clang-format off */
    switch (op) {
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return is_unsigned ? a / b : y == -1 ? -a : (uint64_t)(x / y);
    case '%': return is_unsigned ? a % b : y == -1 ? 0 : (uint64_t)(x % y);
    case '&': return a & b;
    case '|': return a | b;
    case '^': return a ^ b;
    case '<': return a << (b & 63);
    default: return is_unsigned ? a >> (b & 63) : (uint64_t)(x >> (b & 63));
    }
    /* clang-format on */
}

static bool apply_binary(parser *p, const struct binary *op, ws_evaluation *left,
                         ws_evaluation right)
{
    number a, b;
    char sign = op->text[0];
    if (!to_number(p, *left, &a) || !to_number(p, right, &b))
        return false;
    if (op->precedence <= 2)
        return give(left, &bool_type, b.real != 0);
    if (op->precedence == 6 || op->precedence == 7)
        return compare(op->text, a, b, left);
    if (a.is_real || b.is_real)
        return compute_real(p, sign, a.real, b.real, left);
    if ((sign == '/' || sign == '%') && !b.bits)
        return ws_fail(p->err, "division by zero");
    const ws_data_type *type = left->object.type;
    bool is_unsigned = a.is_unsigned || b.is_unsigned;
    if (type->kind != WS_DATA_POINTER || type->is_reference || op->precedence != 9)
        return give(left, is_unsigned ? &u64_type : &i64_type,
                    compute_integer(sign, a.bits, b.bits, is_unsigned));
    uint64_t stride = WS_MAX(type->target->size, 1);
    if (right.object.type->kind == WS_DATA_POINTER)
        return give(left, &i64_type, compute_integer('/', a.bits - b.bits, stride, false));
    return give(left, type, compute_integer(sign, a.bits, b.bits * stride, true));
}

static bool parse_binary(parser *p, int least, ws_evaluation *out)
{
    if (!parse_unary(p, out))
        return false;
    for (;;) {
        const struct binary *op = binaries, *end = binaries + WS_COUNT_OF(binaries);
        while (op < end && !sees(p, op->text))
            op++;
        if (op == end || op->precedence < least)
            return true;
        take(p, op->text);
        bool skipped = p->skipping;
        number left = {0};
        if (op->precedence <= 2 && !skipped) {
            if (!to_number(p, *out, &left))
                return false;
            p->skipping = (left.real != 0) == (op->text[0] == '|');
        }
        ws_evaluation right;
        if (!parse_binary(p, op->precedence + 1, &right) ||
            !(p->skipping ? give(out, &bool_type, left.real != 0)
                          : apply_binary(p, op, out, right)))
            return false;
        p->skipping = skipped;
    }
}

static bool parse_all(parser *p, ws_evaluation *result)
{
    if (!parse_binary(p, 1, result))
        return false;
    result->object.uncertain |= p->uncertain;
    return !*p->at || expected(p, "an operator");
}

bool ws_evaluate(const ws_scope *scope, const char *text, ws_arena *arena, ws_evaluation *result,
                 ws_error *err)
{
    return parse_all(&(parser){scope, text, arena, err, .skipping = true}, result) &&
           parse_all(&(parser){scope, text, arena, err}, result);
}

bool ws_evaluate_condition(const ws_scope *scope, const char *text, bool *holds, ws_error *err)
{
    ws_arena arena = {0};
    ws_evaluation result;
    number n = {0};
    bool ok = ws_evaluate(scope, text, &arena, &result, err) &&
              to_number(&(parser){scope, .err = err}, result, &n);
    *holds = n.real != 0;
    ws_arena_free(&arena);
    return ok;
}
