#include "analysis/trace/lines.h"

typedef struct survey {
    ws_symbols *symbols;
    ws_file_filter *accepts;
    void *context;
    ws_map verdicts; /* by the address of a file's name */
    ws_line_sites sites;
} survey;

bool ws_paths_agree(const char *a, const char *b)
{
    const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
    const char *tail = longer + strlen(longer) - strlen(shorter);
    return strcmp(tail, shorter) == 0 && (tail == longer || tail[-1] == '/');
}

bool ws_split_file_line(const char *text, ws_str *file, uint32_t *line)
{
    const char *colon = strrchr(text, ':');
    uint64_t number;
    if (!colon || colon == text || colon[-1] == ':' ||
        !ws_str_to_u64(ws_str_of(colon + 1), &number) || number > UINT32_MAX)
        return false;
    *file = (ws_str){text, (size_t)(colon - text)};
    *line = (uint32_t)number;
    return true;
}

ws_entry_point ws_after_prologue(ws_symbols *symbols, const ws_body *body)
{
    ws_source_line head =
        ws_symbols_line(symbols, body->module->funcs.items[body->func].body.offset);
    ws_entry_point first = {0};
    uint32_t steps = 0;
    bool loops = false, calls = false;
    WS_EACH (insn, &body->insns) {
        loops |= insn->op == WS_OP_LOOP;
        if (loops && calls)
            break;
        if (ws_op_has(insn->op, WS_FLAG_FREE))
            continue;
        ws_entry_point here = {insn->offset, ++steps * loops};
        first = first.offset ? first : here;
        calls |= ws_op_has(insn->op, WS_FLAG_CALLS);
        ws_source_line at = ws_symbols_line(symbols, insn->offset);
        if (at.line && (at.line != head.line || at.column != head.column))
            return here;
        if (ws_op_has(insn->op, WS_FLAG_OPENS | WS_FLAG_BRANCHES | WS_FLAG_STOPS))
            break;
    }
    return first;
}

static bool is_accepted(survey *s, const char *file)
{
    bool added;
    uint64_t *verdict = ws_map_at(&s->verdicts, (uintptr_t)file, &added);
    if (added)
        *verdict = s->accepts(s->context, file);
    return *verdict;
}

static void add_sites(void *context, const ws_body *body)
{
    survey *s = context;
    uint32_t start = ws_after_prologue(s->symbols, body).offset;
    ws_source_line last = {0};
    WS_EACH (insn, &body->insns) {
        /* A loop within one line comes to that line again and again. */
        if (insn->op == WS_OP_LOOP)
            last.line = 0;
        ws_source_line at = ws_symbols_line(s->symbols, insn->offset);
        if (!at.line || ws_op_has(insn->op, WS_FLAG_FREE))
            continue;
        bool begins = insn->offset >= start && (at.line != last.line || at.file != last.file);
        if (is_accepted(s, at.file))
            WS_PUSH(&s->sites, (ws_line_site){insn->offset, at.line, begins});
        if (begins)
            last = at;
    }
}

ws_line_sites ws_sites_of_files(ws_trace *trace, ws_file_filter *accepts, void *context)
{
    survey s = {ws_trace_module(trace)->symbols, accepts, context};
    /* An invalid function is reported by the replay, if that comes to it. */
    ws_error ignored;
    if (ws_symbols_has_lines(s.symbols))
        ws_trace_each_body(trace, add_sites, &s, &ignored);
    ws_map_free(&s.verdicts);
    return s.sites;
}

uint32_t ws_line_with_code(const ws_line_sites *sites, uint32_t line)
{
    uint32_t best = 0;
    WS_EACH (site, sites)
        if (site->begins && site->line >= line && (!best || site->line < best))
            best = site->line;
    return best;
}
