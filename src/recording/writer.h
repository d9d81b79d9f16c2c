/* Appends chunks to a recording, one write for each, so that other processes may append too.
 *
 * Any thread may call these, but not a signal handler. The first failure, such as a full disk, is
 * kept for ws_writer_close and later chunks are dropped: what was written stays readable. */
#ifndef WS_RECORDING_WRITER_H
#define WS_RECORDING_WRITER_H

#include <time.h>

#include "base/json.h"
#include "base/options.h"
#include "base/output.h"
#include "recording/chunk.h"

typedef struct ws_writer ws_writer;

extern const ws_file_kind ws_recording_kind;

/* Starts a recording, which only its owner can read. An earlier file at `path` becomes PATH.old, so
 * call this once the run is sure to start. While other runs are recording to the same name, this
 * one takes a new name beside it (wasmscope-2.wscope), so always ask ws_writer_path. `started`,
 * which may be NULL, is when this run began by CLOCK_REALTIME: a run that has written since counts
 * as one of those. Returns NULL on failure. */
ws_writer *ws_writer_create(const char *path, const struct timespec *started, ws_error *err);
/* The same, but it takes a new name whenever `path` exists. */
ws_writer *ws_writer_create_new(const char *path, ws_error *err);
/* Appends to a recording that another process has started, and will end. */
ws_writer *ws_writer_join(const char *path, ws_error *err);
const char *ws_writer_path(const ws_writer *writer);

/* These free the writer. Closing returns false if any write failed. Discarding is for a run that
 * never started: it removes the file and puts the earlier recording back. */
bool ws_writer_close(ws_writer *writer, ws_error *err);
void ws_writer_discard(ws_writer *writer);

/* Compresses on the calling thread, outside the lock. A `time` of 0 becomes the present. Returns
 * false once a write has failed. */
bool ws_writer_put(ws_writer *writer, const ws_chunk_head *head, ws_bytes payload);
/* Whole chunks made by ws_put_chunk. */
bool ws_writer_put_chunks(ws_writer *writer, ws_bytes chunks);
/* Bytes of a region, in as many chunks as they need. */
bool ws_writer_data(ws_writer *writer, ws_origin origin, uint32_t region, uint64_t position,
                    ws_bytes bytes);

/* The first chunk. `command` ends with NULL. `engine` is "wasmtime", "node", "native" or such. */
void ws_writer_run(ws_writer *writer, const char *tool, const char *engine, char *const *command,
                   const ws_arguments *arguments);
/* The member "settings" of that chunk, without the values of --env. */
void ws_json_arguments(ws_json *json, const ws_arguments *arguments);
/* For the types whose payload is text or nothing: instance, instance end, mark, names, warning. */
void ws_writer_text(ws_writer *writer, uint32_t type, ws_origin origin, const char *text);
void ws_writer_warn(ws_writer *writer, const char *format, ...) WS_PRINTF(2, 3);
/* `offsets` are file offsets in the module as it ran, innermost first. `fatal`: it ended the run.
 */
void ws_writer_trap(ws_writer *writer, ws_origin origin, const char *message,
                    const uint32_t *offsets, size_t count, bool fatal);
/* The same for a stack through several modules: `modules` has the id of each frame's. */
void ws_writer_trap_across(ws_writer *writer, ws_origin origin, const char *message,
                           const uint32_t *offsets, const uint64_t *modules, size_t count,
                           bool fatal);
/* The last chunk. `reason` is "exit", "trap", "signal" or "halt". */
void ws_writer_end(ws_writer *writer, int status, const char *reason, bool complete);

#endif
