#include "report/view/payload.h"
#include "base/base64.h"

#include <zlib.h>

/* Browsers cannot hold a string much longer than the base64 of this. */
enum { MAX_PACKED = 300 << 20, LEVEL = 4 };

void ws_series_id(ws_series *series, uint32_t id)
{
    series->kind = WS_SERIES_IDS;
    series->count++;
    ws_buf_put_uleb(&series->bytes, (uint32_t)(id + 1));
}

void ws_series_number(ws_series *series, uint64_t number)
{
    series->kind = WS_SERIES_NUMBERS;
    series->count++;
    ws_buf_put_uleb(&series->bytes, number);
}

void ws_series_delta(ws_series *series, int64_t number)
{
    uint64_t change = (uint64_t)number - (uint64_t)series->last;
    series->kind = WS_SERIES_DELTAS;
    series->count++;
    series->last = number;
    ws_buf_put_uleb(&series->bytes, change >> 63 ? ~(change << 1) : change << 1);
}

void ws_series_text(ws_series *series, ws_interner *texts, ws_buf *text)
{
    ws_series_id(series, ws_intern(texts, ws_str_of(ws_buf_text(text))));
    text->len = 0;
}

void ws_payload_init(ws_payload *payload)
{
    *payload = (ws_payload){.json.out = &payload->text};
}

void ws_payload_free(ws_payload *payload)
{
    ws_buf_free(&payload->text);
    ws_buf_free(&payload->columns);
}

void ws_payload_series(ws_payload *payload, const char *key, ws_series *series)
{
    static const char *const kinds[] = {"ids", "numbers", "deltas"};
    ws_json_object(&payload->json, key);
    ws_json_text(&payload->json, "column", kinds[series->kind]);
    ws_json_u64(&payload->json, "at", payload->columns.len);
    ws_json_u64(&payload->json, "count", series->count);
    ws_json_object_end(&payload->json);
    ws_buf_put(&payload->columns, series->bytes.data, series->bytes.len);
    ws_buf_free(&series->bytes);
    *series = (ws_series){0};
}

void ws_payload_strings(ws_payload *payload, const char *key, const ws_interner *strings)
{
    ws_json_array(&payload->json, key);
    WS_EACH (text, &strings->strings)
        ws_json_str(&payload->json, NULL, *text);
    ws_json_array_end(&payload->json);
}

bool ws_payload_encode(const ws_payload *payload, ws_buf *out)
{
    if (payload->text.len > MAX_PACKED)
        return false;
    ws_buf plain = {0};
    ws_buf_put_u32(&plain, (uint32_t)payload->text.len);
    ws_buf_put(&plain, payload->text.data, payload->text.len);
    ws_buf_put(&plain, payload->columns.data, payload->columns.len);
    uLongf size = compressBound(plain.len);
    uint8_t *packed = ws_alloc(size, 1);
    bool ok = compress2(packed, &size, plain.data, plain.len, LEVEL) == Z_OK && size <= MAX_PACKED;
    if (ok)
        ws_put_base64(out, (ws_bytes){packed, size});
    free(packed);
    ws_buf_free(&plain);
    return ok;
}
