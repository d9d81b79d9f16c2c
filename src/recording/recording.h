/* An open recording: an index of its good chunks, with the generic ones understood.
 *
 * The file is mapped, and a payload is decompressed only when asked for. Damage never fails a read:
 * it adds a warning and clears `complete`. Everything here lives until ws_recording_close. Not
 * thread-safe, but for ws_chunk_payload. */
#ifndef WS_RECORDING_RECORDING_H
#define WS_RECORDING_RECORDING_H

#include "base/file.h"
#include "base/map.h"
#include "recording/chunk.h"

/* Chunks are named by their index in ws_recording.chunks, or WS_NONE. */
typedef struct ws_recorded_module {
    uint64_t id;
    const char *name; /* never NULL */
    const char *path; /* or URL; may be NULL */
    uint32_t offset;  /* of the module in that file, if the file is a component */
    uint32_t original, plan, offset_map;
    uint32_t attachments[WS_ATTACHMENT_SYMBOLS + 1]; /* by ws_attachment_kind */
} ws_recorded_module;

/* Whether a glob of --module matches the name, the path, or the path from one of its slashes on. */
bool ws_recorded_module_matches(const ws_recorded_module *module, const char *glob);

typedef struct ws_recorded_thread {
    uint32_t process, thread;
    const char *name, *process_name; /* may be NULL */
} ws_recorded_thread;

typedef struct ws_recorded_instance {
    ws_origin origin;
    uint32_t module, thread; /* indices into ws_recording.modules and .threads */
    uint64_t start_time, end_time;
    bool ended;      /* it made its final save */
    ws_u32_vec data; /* its DATA chunks, in file order */
} ws_recorded_instance;

typedef struct ws_recorded_frame {
    uint32_t module; /* index, or WS_NONE */
    uint32_t offset; /* in the file as it ran: rewritten, if the module has an offset map */
} ws_recorded_frame;

typedef struct ws_recorded_trap {
    const char *message;
    uint32_t instance; /* index, or WS_NONE */
    uint64_t time;
    bool fatal;                      /* it ended the run */
    const ws_recorded_frame *frames; /* innermost first */
    size_t frame_count;
} ws_recorded_trap;

typedef struct ws_recorded_mark {
    const char *name;
    uint32_t chunk;
} ws_recorded_mark;

typedef struct ws_recording {
    const char *path;
    ws_file file;
    WS_VEC(ws_chunk) chunks; /* in file order, of every type */

    const char *tool, *engine, *version; /* "" if not recorded */
    ws_text_vec command;
    const char *symbols;           /* the last --symbols of the run, or NULL */
    bool has_trace;                /* it is of `trace`, or of `check --deep` */
    uint64_t started_ms;           /* since 1970; 0 if unknown */
    uint64_t start_time, end_time; /* the least and greatest time of any chunk that has one */

    WS_VEC(ws_recorded_module) modules;
    WS_VEC(ws_recorded_thread) threads;
    WS_VEC(ws_recorded_instance) instances;
    WS_VEC(ws_recorded_trap) traps;
    WS_VEC(ws_recorded_mark) marks;
    ws_text_vec warnings; /* recorded ones and the reader's own, each once */

    bool ended; /* there is an END chunk, which gives the next two */
    int status;
    const char *reason;
    bool complete; /* ended, undamaged, and every instance made its final save */
    bool damaged;  /* something other than its end is missing or wrong */

    /* Private. */
    ws_arena arena;
    ws_interner warned;
    ws_map module_by_id, thread_by_id, process_by_id, payload_by_chunk;
    ws_text_vec process_names;
    WS_VEC(ws_buf) payloads;
    uint64_t unpack_budget; /* the bytes that `payloads` may still take */
} ws_recording;

/* NULL if the file cannot be read, is no recording, or has a later format version. */
ws_recording *ws_recording_open(const char *path, ws_error *err);
/* The same for bytes in memory, which must outlive the result. `name` is for messages. */
ws_recording *ws_recording_of(ws_bytes bytes, const char *name, ws_error *err);
void ws_recording_close(ws_recording *recording);

/* Adds a warning, unless it is there already. The second also sets `damaged` and clears `complete`.
 */
void ws_recording_warn(ws_recording *recording, const char *format, ...) WS_PRINTF(2, 3);
void ws_recording_damaged(ws_recording *recording, const char *format, ...) WS_PRINTF(2, 3);

/* An index into `modules`, or WS_NONE. */
uint32_t ws_recording_module(const ws_recording *recording, uint64_t id);
/* An index into `threads`; the thread is added if it is new. */
uint32_t ws_recording_thread(ws_recording *recording, uint32_t process, uint32_t thread);
/* May be NULL. */
const char *ws_recording_process_name(const ws_recording *recording, uint32_t process);

/* A chunk's payload, kept until the recording closes: for modules, plans and the like. `data` is
 * NULL for WS_NONE, and after damage. */
ws_bytes ws_recording_payload(ws_recording *recording, uint32_t chunk);
/* The same without keeping it: valid until `scratch` is next used. False after damage. */
bool ws_recording_read(ws_recording *recording, uint32_t chunk, ws_buf *scratch, ws_bytes *payload);
/* A module's attached file. False if it has none of that kind. */
bool ws_recording_attachment(ws_recording *recording, uint32_t module, ws_attachment_kind kind,
                             ws_str *name, ws_bytes *contents);

#endif
