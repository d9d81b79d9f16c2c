/* A recorded run of one instance, rebuilt step by step.
 *
 * A ws_trace is a cursor that stands *before* a step. Seek anywhere, then read rows forwards or
 * look at the state. To step backwards, keep the rows of a window and undo their effects.
 *
 *     ws_trace *trace = ws_trace_open(&source, err);
 *     ws_trace_seek(trace, ws_trace_length(trace) - 100);
 *     for (const ws_row *row; (row = ws_trace_next(trace));) ...
 *     if (ws_trace_failed(trace, err)) ...
 *
 * What a call returns lasts until the cursor next moves. Not thread-safe. */
#ifndef WS_REPLAY_TRACE_H
#define WS_REPLAY_TRACE_H

#include "format/heap.h"
#include "recording/recording.h"
#include "repeat/script.h"
#include "symbols/loaded_module.h"
#include "wasm/body.h"
#include "wasm/disasm.h"
#include "wasm/value.h"

typedef struct ws_trace ws_trace;

typedef enum ws_effect_kind {
    WS_EFFECT_MEMORY_READ,  /* index, address, size; bytes in `after` */
    WS_EFFECT_MEMORY_WRITE, /* the same, and `before` */
    WS_EFFECT_MEMORY_GROW,  /* index; pages in `old` and `value` */
    WS_EFFECT_GLOBAL_READ,  /* index, value */
    WS_EFFECT_GLOBAL_WRITE, /* the same, and `old` */
    WS_EFFECT_TABLE_READ,   /* index, address (the entry), value */
    WS_EFFECT_TABLE_WRITE,  /* the same, and `old` */
    WS_EFFECT_TABLE_GROW,   /* index; entries in `old` and `value` */
    WS_EFFECT_CALL,         /* index (the table, or WS_NONE), address; the target in `value` */
    WS_EFFECT_SLOT_READ,    /* address (see ws_trace_frame.slot), value; only if asked for */
    WS_EFFECT_SLOT_WRITE,
} ws_effect_kind;

typedef struct ws_effect {
    ws_effect_kind kind;
    bool host; /* WASI or JavaScript did it, not the instruction */
    uint32_t index;
    uint64_t address, size;
    /* Of a range above ws_trace_options.max_bytes, these hold a part: from `skipped` bytes in. */
    ws_bytes before, after;
    uint64_t skipped;
    ws_value old, value;
} ws_effect;

typedef struct ws_row {
    uint64_t step;
    uint64_t call_id; /* numbers the entries from the host, from 0 */
    uint32_t depth;   /* 0 in the outermost function */
    uint32_t func;
    const ws_insn *insn;       /* with its offset in the original file */
    const ws_branch *branches; /* for ws_insn_print */
    /* Deepest first. A call has outputs only if the host answered it without calling back. */
    ws_values inputs, outputs;
    /* In order. What the host does before the next step is here too. */
    WS_VEC(ws_effect) effects;
    bool effects_cut; /* a bulk table instruction had more of them */
    const char *trap; /* why it trapped, or NULL */
} ws_row;

typedef struct ws_trace_frame {
    uint32_t func;
    uint32_t offset; /* of the next instruction; in an outer frame, of the call */
    uint32_t depth;
    uint64_t call_id;
    uint32_t slot;  /* of local 0. All frames' locals and operands are numbered as one array */
    uint64_t began; /* its first step */
    const ws_body *body;
    ws_values locals, operands;
} ws_trace_frame;

typedef enum ws_trace_ending {
    WS_TRACE_GOING,    /* the cursor is not at the end */
    WS_TRACE_FINISHED, /* the run is over, and nothing is missing */
    WS_TRACE_STOPPED,  /* at --max-size */
    WS_TRACE_CUT,      /* by a signal or by damage; the run went on a little further */
    WS_TRACE_FAILED,   /* see ws_trace_failed */
} ws_trace_ending;

typedef struct ws_trace_options {
    size_t max_bytes; /* kept of each memory effect; 1 MiB at first */
    bool slots;       /* rows list each read and write of a local or an operand */
} ws_trace_options;

/* ---- Opening. An instance is an index into ws_recording.instances. ---- */

/* A function of the module's allocator, as in recognize/entry.h. */
typedef struct ws_allocator_call {
    uint32_t func;
    ws_entry_role role;
    char params[9];
    bool sees_all; /* no inlined code allocates beside it */
} ws_allocator_call;

typedef WS_VEC(ws_allocator_call) ws_allocator_calls;

typedef struct ws_trace_source {
    ws_recording *recording;
    const ws_loaded_module *loaded; /* the instance's module, with its plan */
    uint32_t instance;
    /* May be NULL. Told how much of a long move is done, from 0 to 1, and -1 once it is over. */
    void (*progress)(const char *work, double done);
    /* May be NULL, and then replay/blocks.h knows no block. */
    void (*find_allocator)(const ws_loaded_module *loaded, ws_allocator_calls *calls);
} ws_trace_source;

/* Function entries and loop iterations, known without decoding: a rough measure of length. */
uint64_t ws_trace_ticks(ws_recording *recording, uint32_t instance);

/* The cursor starts before step 0. Borrows what `source` points to. NULL on failure. */
ws_trace *ws_trace_open(const ws_trace_source *source, ws_error *err);
/* Accepts NULL. */
void ws_trace_close(ws_trace *trace);
const ws_loaded_module *ws_trace_module(const ws_trace *trace);
/* They may be changed at any time. */
ws_trace_options *ws_trace_settings(ws_trace *trace);

/* ---- Moving. Far moves leave checkpoints in the user's cache, which make later ones quick. ----
 */

/* The step that the cursor is before; at the end, the number of steps. */
uint64_t ws_trace_position(const ws_trace *trace);
/* Stops at the end if that comes first, and then returns false. */
bool ws_trace_seek(ws_trace *trace, uint64_t step);
/* Seeks to the end. */
uint64_t ws_trace_length(ws_trace *trace);
/* Runs one step. NULL at the end. */
const ws_row *ws_trace_next(ws_trace *trace);
/* Skips to the next step below `until` that is in a function whose entry in `funcs` is true. */
bool ws_trace_skip_to_function(ws_trace *trace, const bool *funcs, uint64_t until);
/* With every frame, the writes of a deep recursion would grow with the square of its depth. */
enum { WS_WRITE_FRAMES = 256 };

/* The reads, or else the writes, of any of some bytes. */
typedef struct ws_trace_access {
    uint32_t memory;
    uint64_t address, size;
    bool reads;
} ws_trace_access;

/* The next row below `until` that makes such an access, or NULL. `stack` may be NULL; it is
 * replaced with the offsets of the row and of its callers: the WS_WRITE_FRAMES innermost at most,
 * innermost first. */
const ws_row *ws_trace_next_access(ws_trace *trace, const ws_trace_access *access, uint64_t until,
                                   ws_u32_vec *stack);
static inline const ws_row *ws_trace_next_write(ws_trace *trace, uint32_t memory, uint64_t address,
                                                uint64_t size, uint64_t until, ws_u32_vec *stack)
{
    return ws_trace_next_access(trace, &(ws_trace_access){memory, address, size}, until, stack);
}
/* For searching backwards: the start of the last stretch before `*end` that is quick to seek to.
 * Unless `access` is NULL, first lowers `*end` past stretches that are known not to have it. */
uint64_t ws_trace_stretch_before(ws_trace *trace, const ws_trace_access *access, uint64_t *end);
/* Skips to the next step below `until` whose ws_trace_point.height is at most `height`. */
bool ws_trace_skip_to_height(ws_trace *trace, uint32_t height, uint64_t until);

/* ---- Hooks. A move that has none does not test for them. ---- */

/* `sites` has an entry for each byte of the module. Skips to the next step below `until` whose
 * instruction starts at a true one. */
bool ws_trace_skip_to_site(ws_trace *trace, const bool *sites, uint64_t until);

/* An analysis, called at the instructions that it chooses. Either function may be NULL, may read
 * the state but not move the cursor, and returns false to stop. */
typedef struct ws_trace_hooks {
    const bool *sites;
    void *context;
    bool (*before)(void *context, ws_trace *trace);
    bool (*after)(void *context, const ws_row *row);
} ws_trace_hooks;

/* Runs up to `until` or the end. False if a hook stopped it. */
bool ws_trace_follow(ws_trace *trace, const ws_trace_hooks *hooks, uint64_t until);

/* ---- How it ends. ---- */

ws_trace_ending ws_trace_end(const ws_trace *trace);
/* Whether the log and the code have disagreed. The steps before that are still shown. */
bool ws_trace_failed(const ws_trace *trace, ws_error *err);
/* If the cursor has met an end other than FINISHED, adds a warning to the recording. */
void ws_trace_warn(const ws_trace *trace);
/* At the end: why the last step trapped, or NULL. */
const char *ws_trace_trap(const ws_trace *trace);
/* Whether the instance has a shared memory. */
bool ws_trace_is_threaded(const ws_trace *trace);

/* Runs from the start to the end, and writes down what the host did. Warns if that covers only part
 * of the run. Free `script` whether or not this succeeds. */
bool ws_trace_script(ws_trace *trace, ws_script *script, ws_error *err);

/* ---- The module, for those that show a trace. ---- */

/* Calls `visit` for each function that has code. False if one is invalid. */
typedef void ws_trace_body_visitor(void *context, const ws_body *body);
bool ws_trace_each_body(ws_trace *trace, ws_trace_body_visitor *visit, void *context,
                        ws_error *err);
/* The name that the module gives to a global, or an empty one. */
ws_str ws_trace_global_name(ws_trace *trace, uint32_t global);

/* ---- The state before the next step. After a trap, it is that at the trap. ---- */

/* Where one frame stands. */
typedef struct ws_trace_point {
    uint32_t func, offset;
    uint32_t height; /* grows with each call, also with one of the host's; never 0 */
    uint64_t began;  /* its first step */
} ws_trace_point;

/* The outermost frame above `height`, or else the innermost one. False if there is none. */
bool ws_trace_point_above(ws_trace *trace, uint32_t height, ws_trace_point *point);
static inline bool ws_trace_here(ws_trace *trace, ws_trace_point *point)
{
    return ws_trace_point_above(trace, UINT32_MAX, point);
}

/* Replaces `offsets` with those of the `most` innermost frames, innermost first. */
void ws_trace_stack(ws_trace *trace, size_t most, ws_u32_vec *offsets);
/* Calls `visit` for each frame, innermost first, until it returns false. */
typedef bool ws_trace_frame_visitor(void *context, const ws_trace_frame *frame);
void ws_trace_each_frame(ws_trace *trace, ws_trace_frame_visitor *visit, void *context);
/* These take valid indices. Under JavaScript, they show what the module has seen so far. */
ws_value ws_trace_global(const ws_trace *trace, uint32_t global);
ws_bytes ws_trace_memory(const ws_trace *trace, uint32_t memory);
uint64_t ws_trace_table_size(const ws_trace *trace, uint32_t table);
ws_value ws_trace_table_entry(const ws_trace *trace, uint32_t table, uint64_t entry);
/* The first run of bytes at or after `*address` that is not all zero. False if there is none. */
bool ws_trace_next_data(const ws_trace *trace, uint32_t memory, uint64_t *address, ws_bytes *data);

#endif
