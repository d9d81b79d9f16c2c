#include "plans/weights.h"

#include <ctype.h>
#include <string.h>

enum { MAX_COST = 1000000000, MAX_FIELDS = 4 };

static void count_instructions(ws_weights *weights)
{
    *weights = (ws_weights){.unit = "instructions"};
    for (unsigned op = 0; op < WS_OP_COUNT; op++)
        weights->each[op] = !ws_op_has(op, WS_FLAG_FREE);
}

static void count_fuel(ws_weights *weights)
{
    static const ws_op free_ops[] = {WS_OP_NOP,    WS_OP_DROP,        WS_OP_BLOCK, WS_OP_LOOP,
                                     WS_OP_RETURN, WS_OP_UNREACHABLE, WS_OP_ELSE,  WS_OP_END};
    *weights = (ws_weights){.unit = "fuel", .entry = 1, .start = 2};
    for (unsigned op = 0; op < WS_OP_COUNT; op++) {
        weights->each[op] = 1;
        weights->per_item[op] = ws_has_length(op);
    }
    for (size_t i = 0; i < WS_COUNT_OF(free_ops); i++)
        weights->each[free_ops[i]] = 0;
}

static bool separates(char c)
{
    return isspace((unsigned char)c) || (c && strchr(",;:=\"", c));
}

static size_t split_fields(ws_str line, ws_str fields[MAX_FIELDS])
{
    size_t count = 0;
    for (size_t at = 0; at < line.len && line.data[at] != '#' && count < MAX_FIELDS;) {
        size_t start = at;
        while (at < line.len && !separates(line.data[at]) && line.data[at] != '#')
            at++;
        if (at > start)
            fields[count++] = (ws_str){line.data + start, at - start};
        else
            at++;
    }
    return count;
}

static bool fail_unknown(ws_str name, ws_error *err)
{
    const char *best = NULL;
    size_t best_distance = 3;
    for (unsigned op = 0; op < WS_OP_COUNT; op++) {
        size_t distance = ws_str_distance(name, ws_str_of(ws_ops[op].text));
        if (distance < best_distance) {
            best = ws_ops[op].text;
            best_distance = distance;
        }
    }
    return ws_fail(err, "'%.*s' matches no instruction", WS_STR_ARGS(name)) ||
           ws_advise(err, "use a name of the text format, such as %s", best ? best : "i32.add");
}

/* `costs` is that of each run, then that of each item or UINT64_MAX. */
static bool apply_rule(ws_weights *weights, ws_str name, const uint64_t costs[2], ws_error *err)
{
    bool wild = memchr(name.data, '*', name.len) != NULL, matched = false, has_length = false;
    for (unsigned op = 0; op < WS_OP_COUNT; op++) {
        if (!ws_str_glob(name, ws_str_of(ws_ops[op].text)) || (wild && ws_op_has(op, WS_FLAG_FREE)))
            continue;
        matched = true;
        has_length |= ws_has_length(op);
        weights->each[op] = costs[0];
        if (ws_has_length(op) && costs[1] != UINT64_MAX)
            weights->per_item[op] = costs[1];
    }
    if (ws_str_is(name, "entry"))
        weights->entry = costs[0];
    else if (!matched)
        return fail_unknown(name, err);
    if (costs[1] != UINT64_MAX && costs[1] && !has_length)
        return ws_fail(err, "'%.*s' has no length, so it takes one whole number",
                       WS_STR_ARGS(name));
    return true;
}

/* Whether "1,000" or "1 000" has been taken for two costs. */
static bool splits_thousands(const ws_str fields[MAX_FIELDS])
{
    const char *name_end = fields[0].data + fields[0].len, *cost = fields[1].data;
    bool has_commas = memchr(name_end, ',', (size_t)(cost - name_end)) != NULL;
    bool joined = fields[2].data == cost + fields[1].len + 1 && fields[2].data[-1] == ',';
    return fields[2].len == 3 && isdigit((unsigned char)fields[2].data[0]) &&
           (fields[2].data[0] == '0' || (joined && (!has_commas || cost[-1] == '"')));
}

static bool parse_line(ws_weights *weights, ws_str line, bool first, ws_error *err)
{
    ws_str fields[MAX_FIELDS];
    size_t count = split_fields(line, fields);
    if (count == 0)
        return true;
    if (count == 1 || count == MAX_FIELDS)
        return ws_fail(err,
                       "expected an instruction, its cost and maybe a cost for each byte, as in: "
                       "memory.copy 5 1");
    char lower[64];
    ws_str name = {lower, WS_MIN(fields[0].len, sizeof lower)};
    for (size_t i = 0; i < name.len; i++)
        lower[i] = (char)tolower((unsigned char)fields[0].data[i]);
    if (first && (ws_str_is(name, "opcode") || ws_str_is(name, "instruction"))) /* a heading */
        return true;

    if (count == 3 && splits_thousands(fields))
        return ws_fail(err, "write a cost with nothing between its digits, as in: %.*s%.*s",
                       WS_STR_ARGS(fields[1]), WS_STR_ARGS(fields[2]));
    uint64_t costs[2] = {0, UINT64_MAX};
    for (size_t i = 1; i < count; i++) {
        if (ws_str_ends(fields[i], ".0"))
            fields[i].len -= 2;
        if (!ws_str_to_u64(fields[i], &costs[i - 1]) || costs[i - 1] > MAX_COST)
            return ws_fail(err, "a cost is a whole number up to %d, not '%.*s'", MAX_COST,
                           WS_STR_ARGS(fields[i]));
    }
    weights->unit = "gas";
    return apply_rule(weights, ws_str_is(name, "default") ? ws_str_of("*") : name, costs, err);
}

bool ws_weights_parse(ws_weights *weights, ws_str table, ws_error *err)
{
    if (ws_str_is(table, "fuel")) {
        count_fuel(weights);
        return true;
    }
    count_instructions(weights);
    ws_str line;
    size_t number = 0;
    for (bool first = true; ws_str_next_line(&table, &line, &number); first = false) {
        if (!parse_line(weights, line, first, err))
            return ws_fail_in(err, "line %zu", number);
    }
    return true;
}
