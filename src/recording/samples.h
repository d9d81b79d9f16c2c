/* Stack samples on their way into a recording. docs/formats/samples.md describes the chunks.
 *
 * An image is a body of code, a place is an address in an image, and a stack is a place under a
 * parent stack. Each is written once, and known by its number from then on. */
#ifndef WS_RECORDING_SAMPLES_H
#define WS_RECORDING_SAMPLES_H

#include "base/map.h"
#include "recording/writer.h"

enum { WS_CHUNK_SAMPLES = WS_FOURCC('S', 'M', 'P', 'L') };

typedef enum ws_sample_table {
    WS_TABLE_IMAGES = 1,
    WS_TABLE_PLACES,
    WS_TABLE_STACKS,
    WS_TABLE_SAMPLES,
    WS_TABLE_NAMES,
    WS_TABLE_CODE,
    WS_TABLE_END
} ws_sample_table;

typedef enum ws_image_kind {
    WS_IMAGE_LABEL,   /* no code, only a name such as [kernel] */
    WS_IMAGE_FILE,    /* an ELF file; addresses are its own virtual addresses */
    WS_IMAGE_JIT,     /* what one process generated; addresses are that process's */
    WS_IMAGE_WASM,    /* a module; addresses are file offsets, and `detail` is the function */
    WS_IMAGE_V8_WASM, /* a module known only by where its functions start */
} ws_image_kind;

#define WS_LABEL_KERNEL "[kernel]"
#define WS_LABEL_WAITING "[waiting]"
#define WS_LABEL_TRUNCATED "[truncated]"
#define WS_LABEL_UNKNOWN "[unknown]"
/* A log with this label, and a file among its images, has V8's samples of that browser. */
#define WS_LABEL_BROWSER "[browser]"
#define WS_LABEL_HOST "[host call]"

typedef struct ws_image {
    ws_image_kind kind;
    uint32_t process;
    uint64_t module;  /* of WS_IMAGE_WASM */
    const char *name; /* a label or a path; for generated code, its jitdump file or "" */
    /* Not recorded: */
    int fd;               /* the open file, which the log closes, or -1 */
    uint64_t time;        /* when it was loaded; 0 if before the recording */
    uint64_t self_weight; /* of the samples that end in it */
} ws_image;

/* The address of an outer frame lies inside its call instruction. */
typedef struct ws_place {
    uint64_t address;
    uint32_t image, detail;
} ws_place;

/* Tells which piece of generated code was at `address` at that time: a number from 1 up, which
 * becomes the place's `detail`, or 0 if none is known. */
typedef struct ws_code_finder {
    uint32_t (*find)(void *context, uint32_t image, uint64_t address, uint64_t time);
    void *context;
} ws_code_finder;

/* A zeroed one is empty. One thread at a time. */
typedef struct ws_sample_log {
    WS_VEC(ws_image) images;
    WS_VEC(ws_place) places;
    uint64_t sample_count, total_weight;
    ws_origin origin; /* tells its chunks from those of another log in the same recording */

    /* Private. */
    ws_buf tables[WS_TABLE_END], other_chunks;
    ws_interner place_ids, labels;
    ws_u32_vec label_places;
    ws_map stack_ids;
    ws_arena arena;
    uint64_t last_time, chunk_count;
} ws_sample_log;

/* Copies the name. */
uint32_t ws_log_image(ws_sample_log *log, ws_image image);
uint32_t ws_log_place(ws_sample_log *log, uint32_t image, uint64_t address, uint32_t detail);
/* The place that stands for a label. */
uint32_t ws_log_label(ws_sample_log *log, const char *label);
/* `parent` is WS_NONE for the outermost frame. */
uint32_t ws_log_stack(ws_sample_log *log, uint32_t parent, uint32_t place);
/* `weight` is in nanoseconds. */
void ws_log_sample(ws_sample_log *log, ws_origin origin, uint64_t time, uint32_t stack,
                   uint64_t weight);

/* Names a place, anew if it had a name. `start` is its function's first address. Follow it with
 * `frames` calls of ws_log_frame, innermost first. `file` may be NULL. */
void ws_log_name(ws_sample_log *log, uint32_t place, uint64_t start, size_t frames);
void ws_log_frame(ws_sample_log *log, const char *function, const char *file, uint32_t line);
/* A compiled wasm function, sampled or not: its neighbours tell which module it is from. */
void ws_log_code(ws_sample_log *log, uint32_t image, uint64_t start, uint64_t size,
                 const char *name);
/* A chunk of text, such as a thread's name, to be written with the samples. */
void ws_log_text(ws_sample_log *log, uint32_t type, ws_origin origin, const char *text);
void ws_log_warning(ws_sample_log *log, const char *format, ...) WS_PRINTF(2, 3);

/* Writes what is new since the last time. */
void ws_log_flush(ws_sample_log *log, ws_writer *writer);
void ws_log_free(ws_sample_log *log);

#endif
