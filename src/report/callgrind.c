/* Callgrind's format: https://valgrind.org/docs/manual/cl-format.html */
#include <inttypes.h>

#include "analysis/derived/call_graph.h"
#include "analysis/model/copies.h"
#include "report/export.h"

typedef struct writer {
    ws_profile *profile;
    ws_buf *out;
    ws_interner objects, files, functions;
    ws_map homes;            /* from a function to the file that it is listed under */
    uint32_t function, file; /* the current ones */
} writer;

/* A name is spelled out once, and is a number from then on. */
static void put_name(writer *w, const char *key, ws_interner *seen, const char *name)
{
    name = name && name[0] ? name : "???";
    size_t known = seen->strings.len;
    uint32_t id = ws_intern(seen, ws_str_of(name));
    ws_buf_printf(w->out, "%s=(%u)%s", key, id + 1, id == known ? " " : "");
    if (id == known)
        ws_buf_put_printable(w->out, ws_str_of(name));
    ws_buf_put_u8(w->out, '\n');
}

static ws_frame outermost(writer *w, uint32_t function, uint64_t address)
{
    size_t count;
    uint32_t location = ws_profile_location(w->profile, function, address);
    const ws_frame *frames = ws_profile_frames(w->profile, location, &count);
    return frames[count - 1];
}

/* Readers know a function by its file and name, so it must always be given the same file. */
static uint32_t home_file(writer *w, uint32_t function, uint64_t address)
{
    const uint64_t *known = ws_map_find(&w->homes, function);
    if (known)
        return (uint32_t)*known;
    uint32_t file = ws_function_declaration(w->profile, function).file;
    return ws_map_number(&w->homes, function,
                         file != WS_NONE ? file : outermost(w, function, address).file);
}

/* Returns the line. */
static uint32_t move_to(writer *w, ws_frame at, uint64_t address)
{
    uint32_t home = home_file(w, at.function, address);
    if (at.function != w->function) {
        ws_buf_put_u8(w->out, '\n');
        put_name(w, "ob", &w->objects, ws_function_home(w->profile, at.function));
        put_name(w, "fl", &w->files, ws_profile_file(w->profile, home));
        put_name(w, "fn", &w->functions, ws_function_label(w->profile, at.function));
        w->function = at.function;
        w->file = home;
    }
    uint32_t file = at.file == WS_NONE ? home : at.file;
    if (file != w->file)
        put_name(w, file == home ? "fe" : "fi", &w->files, ws_profile_file(w->profile, file));
    w->file = file;
    return at.line;
}

static void put_cost(void *context, uint32_t function, uint64_t address, uint64_t weight)
{
    writer *w = context;
    ws_frame at = ws_profile_line(w->profile, function, address);
    at.function = ws_primary(w->profile, function);
    uint32_t line = move_to(w, at, ws_primary_address(w->profile, function, address));
    ws_buf_printf(w->out, "%u %" PRIu64 "\n", line, weight);
}

static void put_call(writer *w, const ws_arc *arc)
{
    uint32_t line = move_to(w, outermost(w, arc->caller, arc->address), arc->address);
    put_name(w, "cob", &w->objects, ws_function_home(w->profile, arc->callee));
    put_name(w, "cfi", &w->files,
             ws_profile_file(w->profile, home_file(w, arc->callee, WS_NO_ADDRESS)));
    put_name(w, "cfn", &w->functions, ws_function_label(w->profile, arc->callee));
    /* Readers take the cost of no calls for the caller's own. */
    ws_buf_printf(w->out, "calls=%" PRIu64 " %u\n%u %" PRIu64 "\n", WS_MAX(arc->calls, 1),
                  ws_function_declaration(w->profile, arc->callee).line, line, arc->total);
}

static bool write_callgrind(const ws_selection *selection, ws_out *out, ws_error *err)
{
    (void)err;
    writer w = {selection->profile, &out->buf, .function = WS_NONE};
    ws_buf_put_text(w.out,
                    "# callgrind format\nversion: 1\ncreator: wasmscope " WS_VERSION "\ncmd:");
    WS_EACH (word, &selection->analysis->recording->command)
        ws_print(out, WS_PLAIN, " %s", *word);
    if (!w.profile->has_stacks)
        ws_buf_put_text(
            w.out, "\ndesc: Note: recorded without --stacks, so inclusive costs are estimates");
    if (!w.profile->edges.len || selection->filtered)
        ws_buf_put_text(w.out, "\ndesc: Note: calls were not counted, and each is given as 1");
    ws_buf_put_text(w.out, "\npositions: line\nevents: ");
    ws_put_name(w.out, ws_selection_metric(selection)->name, '-', '_');
    ws_buf_printf(w.out, "\nsummary: %" PRIu64 "\n", selection->total);
    ws_each_address(selection, WS_NONE, put_cost, &w);
    ws_arcs arcs = {0};
    ws_call_graph(selection, &arcs);
    if (!w.profile->has_stacks)
        ws_estimate_totals(selection, &arcs);
    WS_EACH (arc, &arcs)
        put_call(&w, arc);
    WS_FREE(&arcs);
    ws_interner_free(&w.objects);
    ws_interner_free(&w.files);
    ws_interner_free(&w.functions);
    ws_map_free(&w.homes);
    return true;
}

const ws_export_format ws_format_callgrind = {
    "callgrind",
    "lines and calls, for KCachegrind and callgrind_annotate",
    .write_profile = write_callgrind,
    .coarse = true,
    .pattern = "^# callgrind format\n",
};
