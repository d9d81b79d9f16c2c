/* What the run-time of `--host wasi` and the code that links it agree on. */
#ifndef WS_GUEST_HOST_WASI_RECORD_H
#define WS_GUEST_HOST_WASI_RECORD_H

typedef enum ws_record_action {
    WS_RECORD_SAVE,
    WS_RECORD_DRAIN, /* the argument is the stream's directory entry */
    WS_RECORD_EXIT,  /* this and the next: the argument is the exit status */
    WS_RECORD_HALT,
} ws_record_action;

/* The run-time has no data of its own, since that would land in the guest's memory. */
typedef enum ws_record_text {
    WS_TEXT_PRELUDE,
    WS_TEXT_OLD_PATH, /* the recording's path, then ".old" */
    WS_TEXT_NO_DIRECTORY,
    WS_TEXT_WRITE_FAILED,
    WS_TEXT_EXIT, /* this and the next: an END chunk's payload, ending in three spaces and `}` */
    WS_TEXT_HALT,
    WS_TEXT_COUNT
} ws_record_text;

enum {
    WS_RECORD_MAX_PATH = 1024,
    /* In the probe memory, above the copy of the borrowed window: hashes of the pages saved. */
    WS_RECORD_HASHES = 0xc000,
    WS_RECORD_HASH_COUNT = 2048,
};

#endif
