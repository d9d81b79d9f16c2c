/* A selection's totals by function, line, thread and opcode. */
#include "analysis/model/selection.h"
#include "base/preorder.h"
#include "symbols/path.h"
#include "wasm/opcode.h"

uint64_t *ws_total_stacks(const ws_selection *selection)
{
    const ws_profile *profile = selection->profile;
    size_t count = selection->stack_weights.len;
    uint64_t *totals = ws_alloc(count, sizeof *totals);
    for (size_t i = count; i-- > 0;) {
        totals[i] += selection->stack_weights.items[i];
        if (profile->stacks.items[i].parent != WS_NONE)
            totals[profile->stacks.items[i].parent] += totals[i];
    }
    ws_preorder order = ws_preorder_of(profile->stacks.items, count, sizeof(ws_stack));
    uint32_t *active_until = ws_alloc(profile->functions.len, sizeof *active_until);
    for (uint32_t place = 0; place < count; place++) {
        uint32_t stack = order.node[place];
        uint32_t *until = &active_until[ws_stack_function(profile, stack)];
        if (place < *until)
            totals[stack] = 0;
        else
            *until = order.end[stack];
    }
    free(active_until);
    ws_preorder_free(&order);
    return totals;
}

static int by_self(const void *left, const void *right)
{
    const ws_function_total *a = left;
    const ws_function_total *b = right;
    if (a->self != b->self)
        return WS_ORDER(b->self, a->self);
    return a->total != b->total ? WS_ORDER(b->total, a->total) : WS_ORDER(a->function, b->function);
}

void ws_total_functions(const ws_selection *selection, ws_function_totals *totals)
{
    const ws_profile *profile = selection->profile;
    WS_RESIZE(totals, profile->functions.len);
    uint64_t *stack_totals = ws_total_stacks(selection);
    for (uint32_t stack = 0; stack < selection->stack_weights.len; stack++) {
        ws_function_total *total = &totals->items[ws_stack_function(profile, stack)];
        total->self += selection->stack_weights.items[stack];
        total->total += stack_totals[stack];
    }
    free(stack_totals);

    size_t kept = 0;
    for (uint32_t i = 0; i < totals->len; i++) {
        totals->items[i].function = i;
        if (totals->items[i].total || (!selection->filtered && profile->functions.items[i].calls))
            totals->items[kept++] = totals->items[i];
    }
    totals->len = kept;
    WS_SORT(totals, by_self);
}

static void each_counted_address(const ws_profile *profile, uint32_t function,
                                 ws_address_visitor *visit, void *context)
{
    /* A visitor may add functions, which moves them, though not their instructions. */
    const ws_function counted = profile->functions.items[function];
    WS_EACH (insn, &counted.insns) {
        if (insn->weight)
            visit(context, function, insn->offset, insn->weight);
    }
}

static void each_sampled_address(const ws_selection *selection, uint32_t function,
                                 ws_address_visitor *visit, void *context)
{
    const ws_profile *profile = selection->profile;
    size_t count = profile->locations.len;
    uint64_t *weights = ws_alloc(count, sizeof *weights);
    for (size_t i = 0; i < selection->stack_weights.len; i++)
        weights[profile->stacks.items[i].location] += selection->stack_weights.items[i];
    for (size_t i = 0; i < count; i++) {
        ws_location location = profile->locations.items[i];
        if (weights[i] &&
            (function == WS_NONE || function == ws_primary(profile, location.function)))
            visit(context, location.function, location.address, weights[i]);
    }
    free(weights);
}

void ws_each_address(const ws_selection *selection, uint32_t function, ws_address_visitor *visit,
                     void *context)
{
    const ws_profile *profile = selection->profile;
    if (!ws_selection_has_counts(selection)) {
        each_sampled_address(selection, function, visit, context);
    } else if (function != WS_NONE) {
        for (; function != WS_NONE; function = profile->functions.items[function].next_copy)
            each_counted_address(profile, function, visit, context);
    } else {
        for (uint32_t i = 0; i < profile->functions.len; i++)
            each_counted_address(profile, i, visit, context);
    }
}

typedef struct line_sums {
    ws_profile *profile;
    ws_line_totals *totals;
    ws_map line_ids;
    ws_map by_function; /* (line id, function) to weight */
    ws_map libraries;   /* file to whether it is the toolchain's */
} line_sums;

static bool is_own(line_sums *sums, uint32_t function, ws_frame at)
{
    if (at.file == WS_NONE || !at.line)
        return false;
    bool added;
    uint64_t *library = ws_map_at(&sums->libraries, at.file, &added);
    if (added) {
        const char *path = ws_profile_file(sums->profile, at.file);
        const ws_loaded_module *loaded = ws_function_module(sums->profile, function);
        *library = ws_is_library_path(path) ||
                   (loaded && ws_symbols_is_toolchain_file(loaded->symbols, path));
    }
    return !*library;
}

/* In a recursion that was inlined into itself, a line counts once. */
static bool is_repeat(const ws_frame *frames, size_t at)
{
    for (size_t i = 0; i < at; i++)
        if (frames[i].file == frames[at].file && frames[i].line == frames[at].line)
            return true;
    return false;
}

static void add_to_lines(void *context, uint32_t function, uint64_t address, uint64_t weight)
{
    line_sums *sums = context;
    ws_profile *profile = sums->profile;
    size_t count, own = 0;
    const ws_frame *frames =
        ws_function_module(profile, function) && address < UINT32_MAX
            ? ws_profile_frames_at(profile, function, address, &count)
            : ws_profile_frames(profile, ws_profile_location(profile, function, address), &count);
    while (own < count && !is_own(sums, function, frames[own]))
        own++;
    for (size_t i = 0; i < count; i++) {
        if (frames[i].file == WS_NONE || is_repeat(frames, i))
            continue;
        uint32_t id = ws_map_number(&sums->line_ids, ws_pair(frames[i].file, frames[i].line),
                                    sums->totals->len);
        if (id == sums->totals->len)
            WS_PUSH(sums->totals, (ws_line_total){frames[i].file, frames[i].line});
        ws_line_total *total = &sums->totals->items[id];
        total->self += i ? 0 : weight;
        total->with_inlined += weight;
        total->own += i == own % count ? weight : 0;
        *ws_map_at(&sums->by_function, ws_pair(id, ws_primary(profile, function)), NULL) += weight;
    }
}

static int by_line_self(const void *left, const void *right)
{
    const ws_line_total *a = left;
    const ws_line_total *b = right;
    if (a->self != b->self)
        return WS_ORDER(b->self, a->self);
    return WS_ORDER(ws_pair(a->file, a->line), ws_pair(b->file, b->line));
}

void ws_total_lines(const ws_selection *selection, uint32_t function, ws_line_totals *totals)
{
    line_sums sums = {selection->profile, totals};
    ws_each_address(selection, function, add_to_lines, &sums);
    uint64_t *largest = ws_alloc(totals->len, sizeof *largest);
    WS_EACH (part, &sums.by_function.entries) {
        size_t id = part->key >> 32;
        if (part->value > largest[id]) {
            largest[id] = part->value;
            totals->items[id].function = (uint32_t)part->key;
        }
    }
    free(largest);
    ws_map_free(&sums.line_ids);
    ws_map_free(&sums.by_function);
    ws_map_free(&sums.libraries);
    WS_SORT(totals, by_line_self);
}

static void add_share(ws_shares *shares, uint32_t id, uint64_t weight)
{
    if (id == WS_NONE)
        return;
    if (id >= shares->len)
        WS_RESIZE(shares, (size_t)id + 1);
    shares->items[id].id = id;
    shares->items[id].weight += weight;
}

static int by_weight(const void *left, const void *right)
{
    const ws_share *a = left;
    const ws_share *b = right;
    return a->weight != b->weight ? WS_ORDER(b->weight, a->weight) : WS_ORDER(a->id, b->id);
}

void ws_total_shares(const ws_selection *selection, ws_share_kind kind, ws_shares *shares)
{
    const ws_profile *profile = selection->profile;
    if (kind == WS_BY_OPCODE) {
        WS_EACH (function, &profile->functions) {
            WS_EACH (insn, &function->insns)
                add_share(shares, insn->op, insn->weight);
        }
    } else {
        WS_EACH (index, &selection->samples) {
            const ws_sample *sample = &profile->samples.items[*index];
            add_share(shares, kind == WS_BY_THREAD ? sample->thread : sample->instance,
                      ws_sample_weight(profile, *index, selection->metric));
        }
    }
    WS_SORT(shares, by_weight);
    while (shares->len && !WS_LAST(shares).weight)
        shares->len--;
}

const char *ws_opcode_name(uint32_t op)
{
    return op < WS_OP_COUNT ? ws_ops[op].text : "unknown";
}
