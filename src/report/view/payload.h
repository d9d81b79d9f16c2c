/* The data inside a page: JSON, with its long arrays of numbers set apart as compact columns.
 * docs/formats/page.md describes it, and viewer/model/payload.js reads it. */
#ifndef WS_REPORT_VIEW_PAYLOAD_H
#define WS_REPORT_VIEW_PAYLOAD_H

#include "base/json.h"
#include "base/map.h"

typedef enum ws_series_kind {
    WS_SERIES_IDS,     /* 31 bits, or WS_NONE, which the page sees as -1 */
    WS_SERIES_NUMBERS, /* unsigned */
    WS_SERIES_DELTAS,  /* signed, and each is usually near the one before */
} ws_series_kind;

/* One column. A zeroed one is empty, and takes its kind from what is added. */
typedef struct ws_series {
    ws_series_kind kind;
    ws_buf bytes;
    size_t count;
    int64_t last;
} ws_series;

void ws_series_id(ws_series *series, uint32_t id);
void ws_series_number(ws_series *series, uint64_t number);
void ws_series_delta(ws_series *series, int64_t number);
/* Adds the number that `text` has among `texts`, and empties `text`. */
void ws_series_text(ws_series *series, ws_interner *texts, ws_buf *text);

typedef struct ws_payload {
    ws_buf text, columns;
    ws_json json; /* writes to `text` */
} ws_payload;

/* The payload must not move afterwards. */
void ws_payload_init(ws_payload *payload);
void ws_payload_free(ws_payload *payload);

/* Adds a column as a member of the JSON, and empties it. */
void ws_payload_series(ws_payload *payload, const char *key, ws_series *series);
/* Adds the strings, in the order of their numbers, as an array. */
void ws_payload_strings(ws_payload *payload, const char *key, const ws_interner *strings);
/* Appends it all, deflated and in base64. False if it is too large for that. */
bool ws_payload_encode(const ws_payload *payload, ws_buf *out);

#endif
