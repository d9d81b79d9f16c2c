/* pprof's gzipped profile.proto: https://github.com/google/pprof/blob/main/proto/profile.proto */
#include <zlib.h>

#include "analysis/derived/contexts.h"
#include "analysis/model/copies.h"
#include "report/export.h"

/* Field numbers, by message. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, DEFAULT_SAMPLE_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINED = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_BITS = 3, WIRE_BYTES = 2 };

typedef struct encoder {
    const ws_selection *selection;
    ws_profile *profile;
    ws_buf proto, message, inner;
    ws_interner strings;
    ws_map locations, functions, mappings; /* each to its id */
} encoder;

static void put_number(ws_buf *to, unsigned field, uint64_t value)
{
    ws_buf_put_uleb(to, field << WIRE_BITS);
    ws_buf_put_uleb(to, value);
}

/* Empties `message`. */
static void put_message(ws_buf *to, unsigned field, ws_buf *message)
{
    ws_buf_put_uleb(to, field << WIRE_BITS | WIRE_BYTES);
    ws_buf_put_sized(to, message->data, message->len);
    message->len = 0;
}

static uint32_t string_id(encoder *e, const char *text)
{
    return ws_intern(&e->strings, ws_str_of(text ? text : ""));
}

static uint32_t id_in(ws_map *ids, uint64_t key)
{
    return ws_map_number(ids, key, ids->entries.len + 1);
}

static void put_counted_address(void *context, uint32_t function, uint64_t address, uint64_t weight)
{
    encoder *e = context;
    uint32_t location = ws_profile_location(e->profile, function, address);
    put_number(&e->message, SAMPLE_LOCATION, id_in(&e->locations, location));
    put_number(&e->message, SAMPLE_VALUE, weight);
    put_message(&e->proto, SAMPLE, &e->message);
}

static void put_stacks(encoder *e)
{
    const ws_profile *profile = e->profile;
    size_t metrics = profile->metric_count;
    uint64_t *sums = ws_alloc(profile->stacks.len, metrics * sizeof *sums);
    bool *used = ws_alloc(profile->stacks.len, sizeof *used);
    WS_EACH (sample, &e->selection->samples) {
        uint32_t stack = profile->samples.items[*sample].stack;
        used[stack] = true;
        for (size_t m = 0; m < metrics; m++)
            sums[stack * metrics + m] += ws_sample_weight(profile, *sample, m);
    }
    for (uint32_t i = 0; i < profile->stacks.len; i++) {
        if (!used[i])
            continue;
        size_t depth = 0;
        for (uint32_t at = i; at != WS_NONE && ws_may_export_depth(e->selection, depth++);
             at = profile->stacks.items[at].parent)
            ws_buf_put_uleb(&e->inner, id_in(&e->locations, profile->stacks.items[at].location));
        put_message(&e->message, SAMPLE_LOCATION, &e->inner);
        for (size_t m = 0; m < metrics; m++)
            put_number(&e->message, SAMPLE_VALUE, sums[i * metrics + m]);
        put_message(&e->proto, SAMPLE, &e->message);
    }
    free(used);
    free(sums);
}

static void put_location(encoder *e, uint32_t location, uint64_t id)
{
    ws_location at = e->profile->locations.items[location];
    put_number(&e->message, LOCATION_ID, id);
    put_number(&e->message, LOCATION_MAPPING,
               id_in(&e->mappings, string_id(e, ws_function_home(e->profile, at.function))));
    put_number(&e->message, LOCATION_ADDRESS, at.address == WS_NO_ADDRESS ? 0 : at.address);
    size_t count;
    const ws_frame *frames = ws_profile_frames(e->profile, location, &count);
    bool inlined = !e->selection->analysis->options->no_inline;
    for (size_t i = inlined ? 0 : count - 1; i < count; i++) {
        put_number(&e->inner, LINE_FUNCTION,
                   id_in(&e->functions, ws_pair(frames[i].function, frames[i].file)));
        put_number(&e->inner, LINE_NUMBER, frames[i].line);
        put_message(&e->message, LOCATION_LINE, &e->inner);
    }
    put_message(&e->proto, LOCATION, &e->message);
}

static void put_tables(encoder *e)
{
    WS_EACH (entry, &e->locations.entries)
        put_location(e, (uint32_t)entry->key, entry->value);
    WS_EACH (entry, &e->functions.entries) {
        put_number(&e->message, FUNCTION_ID, entry->value);
        put_number(&e->message, FUNCTION_NAME,
                   string_id(e, ws_function_label(e->profile, (uint32_t)(entry->key >> 32))));
        put_number(&e->message, FUNCTION_FILE,
                   string_id(e, ws_profile_file(e->profile, (uint32_t)entry->key)));
        put_message(&e->proto, FUNCTION, &e->message);
    }
    WS_EACH (entry, &e->mappings.entries) {
        put_number(&e->message, MAPPING_ID, entry->value);
        put_number(&e->message, MAPPING_FILE, entry->key);
        for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINED; flag++)
            put_number(&e->message, flag, true);
        put_message(&e->proto, MAPPING, &e->message);
    }
    WS_EACH (text, &e->strings.strings) {
        ws_buf_put_printable(&e->message, *text);
        put_message(&e->proto, STRING, &e->message);
    }
}

static bool gzip(ws_bytes plain, ws_buf *out)
{
    enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    z_stream z = {.next_in = (Bytef *)plain.data, .avail_in = (uInt)plain.len};
    if (plain.len > INT32_MAX || deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
                                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    z.avail_out = (uInt)deflateBound(&z, plain.len);
    z.next_out = ws_buf_room(out, z.avail_out);
    bool ok = deflate(&z, Z_FINISH) == Z_STREAM_END;
    out->len += ok ? z.total_out : 0;
    deflateEnd(&z);
    return ok;
}

static bool write_pprof(const ws_selection *selection, ws_out *out, ws_error *err)
{
    encoder e = {selection, selection->profile};
    string_id(&e, "");
    for (size_t i = 0; i < e.profile->metric_count; i++) {
        put_number(&e.message, TYPE_NAME, string_id(&e, e.profile->metrics[i].name));
        put_number(&e.message, TYPE_UNIT,
                   string_id(&e, ws_unit_is_plain(e.profile->metrics[i].unit)
                                     ? "count"
                                     : e.profile->metrics[i].unit));
        put_message(&e.proto, SAMPLE_TYPE, &e.message);
    }
    put_number(&e.proto, DEFAULT_SAMPLE_TYPE, string_id(&e, ws_selection_metric(selection)->name));
    if (ws_selection_has_counts(selection) && !e.profile->has_stacks &&
        e.profile->metric_count == 1)
        ws_each_address(selection, WS_NONE, put_counted_address, &e);
    else
        put_stacks(&e);
    put_tables(&e);
    bool ok = gzip(ws_buf_bytes(&e.proto), &out->buf) ||
              ws_fail(err, "the profile is too large for pprof") ||
              ws_advise(err, "select a part of it");
    ws_buf_free(&e.proto);
    ws_buf_free(&e.message);
    ws_buf_free(&e.inner);
    ws_interner_free(&e.strings);
    ws_map_free(&e.locations);
    ws_map_free(&e.functions);
    ws_map_free(&e.mappings);
    return ok;
}

const ws_export_format ws_format_pprof = {
    "pprof",
    "every metric, for `go tool pprof`",
    .binary = true,
    .write_profile = write_pprof,
    .pattern = "^\n.\b.\x10",
};
