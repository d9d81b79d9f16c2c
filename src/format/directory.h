/* The directory of regions in the probe memory: see wasm/layout.h. */
#ifndef WS_FORMAT_DIRECTORY_H
#define WS_FORMAT_DIRECTORY_H

typedef enum ws_region_kind {
    WS_REGION_SNAPSHOT, /* changes in place; the last save holds */
    WS_REGION_STREAM,   /* is appended to, and drained */
    WS_REGION_LEDGER,   /* a snapshot that a host may save ever less often: see wasm/layout.h */
} ws_region_kind;

/* The directory is a u32 count, then 28 unused bytes, then the entries. */
enum { WS_DIRECTORY = 0x100, WS_DIRECTORY_ENTRIES = 0x120, WS_MAX_REGIONS = 64 };

#endif
