/* The pieces of a .wscope file. docs/formats/recording.md is the full description. */
#ifndef WS_RECORDING_CHUNK_H
#define WS_RECORDING_CHUNK_H

#include "base/buf.h"
#include "base/error.h"

#define WS_FILE_MAGIC "\x89WSCOPE\n"
#define WS_CHUNK_MAGIC "\xf7WSC"
#define WS_RECORDING_ENDING ".wscope"
#define WS_DEFAULT_RECORDING "wasmscope" WS_RECORDING_ENDING

enum {
    WS_RECORDING_VERSION = 1,
    WS_FILE_HEADER_SIZE = 16,
    WS_CHUNK_HEADER_SIZE = 64,
    WS_CHUNK_ZSTD = 1, /* a flag */
};

#define WS_FOURCC(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

/* A tool may define more in a header of its own. */
enum {
    WS_CHUNK_RUN = WS_FOURCC('R', 'U', 'N', ' '),
    WS_CHUNK_MODULE = WS_FOURCC('M', 'O', 'D', 'L'),
    WS_CHUNK_MODULE_INFO = WS_FOURCC('M', 'I', 'N', 'F'),
    WS_CHUNK_PLAN = WS_FOURCC('P', 'L', 'A', 'N'),
    WS_CHUNK_OFFSET_MAP = WS_FOURCC('O', 'M', 'A', 'P'),
    WS_CHUNK_ATTACHMENT = WS_FOURCC('F', 'I', 'L', 'E'),
    WS_CHUNK_NAMES = WS_FOURCC('N', 'A', 'M', 'E'),
    WS_CHUNK_PLACE = WS_FOURCC('P', 'L', 'A', 'C'),
    WS_CHUNK_INSTANCE = WS_FOURCC('I', 'N', 'S', 'T'),
    WS_CHUNK_INSTANCE_END = WS_FOURCC('I', 'E', 'N', 'D'),
    WS_CHUNK_DATA = WS_FOURCC('D', 'A', 'T', 'A'),
    WS_CHUNK_TRAP = WS_FOURCC('T', 'R', 'A', 'P'),
    WS_CHUNK_WARNING = WS_FOURCC('W', 'A', 'R', 'N'),
    WS_CHUNK_MARK = WS_FOURCC('M', 'A', 'R', 'K'),
    WS_CHUNK_THREAD_NAME = WS_FOURCC('T', 'N', 'A', 'M'),
    WS_CHUNK_PROCESS_NAME = WS_FOURCC('P', 'N', 'A', 'M'),
    WS_CHUNK_END = WS_FOURCC('E', 'N', 'D', ' '),
};

/* The `region` of an attachment. */
typedef enum ws_attachment_kind {
    WS_ATTACHMENT_DWARF = 1,  /* the file that external_debug_info names */
    WS_ATTACHMENT_SOURCE_MAP, /* the file that sourceMappingURL names */
    WS_ATTACHMENT_SYMBOLS,    /* given with --symbols */
} ws_attachment_kind;

/* Who wrote a chunk. The four together name an instance; what does not apply is 0. */
typedef struct ws_origin {
    uint32_t process, thread, instance;
    uint64_t module; /* ws_module_id */
} ws_origin;

/* What a writer chooses of a chunk's header. */
typedef struct ws_chunk_head {
    uint32_t type, region;
    ws_origin origin;
    uint64_t position;
    uint64_t time; /* ws_now; 0 if unknown */
} ws_chunk_head;

/* A chunk in a file whose checksum was right. */
typedef struct ws_chunk {
    ws_chunk_head head;
    uint32_t flags;
    uint32_t size;   /* of the payload, once decompressed */
    ws_bytes stored; /* borrows from the file */
} ws_chunk;

void ws_put_file_header(ws_buf *out);
/* Appends a whole chunk. With `compress`, the payload is compressed if that makes it smaller.
 * The payload must be under 4 GiB. Thread-safe. */
void ws_put_chunk(ws_buf *out, const ws_chunk_head *head, ws_bytes payload, bool compress);

/* Appends a chunk that was read, without unpacking it. Its head may have been changed. */
void ws_put_stored_chunk(ws_buf *out, const ws_chunk *chunk);

/* Chunks that describe a module, for WS_SECTION_CHUNKS or ws_writer_put_chunks. */
void ws_put_module_chunk(ws_buf *out, uint32_t type, uint64_t module, ws_bytes payload);
/* `path` is a path or URL, or NULL. `offset` is the module's in that file, if it is a component. */
void ws_put_module_info(ws_buf *out, uint64_t module, const char *name, const char *path);
void ws_put_part_info(ws_buf *out, uint64_t module, const char *name, const char *path,
                      uint32_t offset);
void ws_put_attachment(ws_buf *out, uint64_t module, ws_attachment_kind kind, const char *name,
                       ws_bytes contents);

typedef enum ws_chunk_status {
    WS_CHUNK_OK,
    WS_CHUNK_ABSENT,  /* no chunk starts here */
    WS_CHUNK_CUT,     /* it runs past the end */
    WS_CHUNK_CORRUPT, /* `chunk->stored` is set, and its checksum is wrong */
} ws_chunk_status;

/* Reads the chunk at the start of `bytes`. */
ws_chunk_status ws_chunk_parse(ws_bytes bytes, ws_chunk *chunk);

/* Sets `*payload` to the chunk's own bytes, or else decompresses into `scratch`, which the caller
 * frees and may reuse. Fails on bad compressed data, and on a size that no writer would claim. */
bool ws_chunk_payload(const ws_chunk *chunk, ws_buf *scratch, ws_bytes *payload, ws_error *err);

#endif
