/* The decoder: an interpreter that takes from the log only what it cannot derive. Private to this
 * folder and to src/deep, which runs it with an inner loop of its own.
 *
 * It runs validated code, so operand counts and types need no checks. Everything from the log does.
 * Each loop iteration and each call moves the clock, and the clock never passes the next record, so
 * decoding always ends. */
#ifndef WS_REPLAY_MACHINE_H
#define WS_REPLAY_MACHINE_H

#include "base/context_tree.h"
#include "replay/code.h"
#include "replay/log.h"
#include "replay/trace.h"
#include "symbols/go_stack.h"

/* A local, an operand or a global. `high` is undefined but in a vector. */
typedef struct ws_slot {
    uint64_t bits, high;
} ws_slot;

enum { WS_BLOCK_SHIFT = 14, WS_BLOCK_BYTES = 1 << WS_BLOCK_SHIFT };
enum { WS_BLOCK_UNTOUCHED, WS_BLOCK_CHANGED, WS_BLOCK_SAVED };
enum { WS_WORD_BYTES = 8 };

typedef struct ws_image {
    uint8_t *bytes;
    uint64_t size;
    uint8_t *blocks; /* the state of each: changed means since the last checkpoint */
    uint8_t *words;  /* for each WS_WORD_BYTES, 1 if they may have been written since then */
} ws_image;

typedef enum ws_activation_kind {
    WS_IN_CODE,
    WS_IN_HOST, /* a call that waits for its return record */
    WS_IN_OWN,  /* the same, where the frame above it is the callee */
} ws_activation_kind;

/* It holds no pointer, so a checkpoint can copy it. */
typedef struct ws_activation {
    uint64_t call_id;
    uint64_t step; /* the count of steps when it began */
    uint32_t kind;
    uint32_t func; /* in the host: the import, or WS_NONE */
    uint32_t type; /* in the host: of the call */
    uint32_t op;   /* in code: the op being run */
    uint32_t base; /* the slot of the first local or argument */
    uint32_t level, depth;
    uint32_t context; /* in ws_machine.contexts, or WS_NONE */
    /* In Go: its goroutine, and the bytes in use on that one's stack when the call began. */
    uint32_t goroutine, place;
} ws_activation;

typedef enum ws_phase {
    WS_RUNNING,
    WS_WAITING,   /* the host has control */
    WS_UNWINDING, /* after a trap or a throw; the log tells where that ends */
    WS_OVER,
} ws_phase;

/* What a checkpoint saves, beside the arrays. */
typedef struct ws_registers {
    uint64_t step, clock, entries;
    uint32_t level;
    uint32_t top;   /* the first free slot */
    uint64_t stack; /* the number of the one that runs */
} ws_registers;

typedef struct ws_step_tree {
    ws_context_tree tree;
    ws_u64_vec steps; /* of each context */
    ws_map edges;     /* from ws_pair(offset of a call, callee) to a count */
    ws_map suspended; /* from a call of Go's to its context */
    uint64_t charged; /* the steps that contexts have been given */
} ws_step_tree;

typedef struct ws_watch {
    const bool *funcs;
    uint32_t memory;
    uint64_t begin, end; /* empty if no memory is watched */
    bool reads;          /* of that memory are wanted, and not only writes */
    const bool *sites;   /* by offset */
    uint32_t height;     /* unless 0, stop once there are no more frames than this */
} ws_watch;

typedef struct ws_scripting ws_scripting;

typedef struct ws_machine {
    ws_registers r;
    ws_phase phase;
    uint64_t clock_limit; /* a tick from here is for ws_machine_tick_failed */
    uint32_t news_site;   /* of the next record, if it has news for an instruction; or 0 */
    ws_watch watch;

    WS_VEC(ws_slot) slots;
    WS_VEC(ws_activation) frames;
    ws_u64_vec suspended; /* the other stacks: see stacks.c */
    ws_slot *globals;
    ws_image *memories;
    ws_u64_vec *tables;
    bool *dropped; /* for each data segment, then each element segment */

    const ws_module *module;
    ws_symbols *go; /* NULL unless the module is Go's */
    ws_trace_plan plan;
    ws_code **code; /* for each function; made on its first call */
    ws_body scratch;
    ws_arena arena;

    ws_log log;
    bool log_is_whole;       /* it ends where the instance came to rest */
    uint64_t greatest_clock; /* that is believable */
    const char *fatal_trap;  /* the engine's message, or NULL */

    ws_trace_ending ending;
    ws_error failure;
    bool confirmed;
    const char *trap;
    uint64_t trap_step;   /* the count of steps when it happened */
    uint64_t left_result; /* the first result of the function that last returned to the host */

    /* While a row is being made. Its effects' bytes lie one after another in `row_bytes`. */
    ws_row *row;
    ws_buf row_bytes;
    ws_trace_options options;
    ws_step_tree *contexts;  /* NULL unless a profile is being made */
    ws_scripting *scripting; /* the same for a script: see scripting.h */
    /* May be NULL. Told of each write by the host, just before it is made. */
    void (*host_writes)(struct ws_machine *m, uint32_t memory, uint64_t address, ws_bytes bytes);
} ws_machine;

/* ---- instance.c ---- */

/* Close it whether or not this succeeds. */
bool ws_machine_open(ws_machine *m, ws_recording *recording, uint32_t instance,
                     const ws_loaded_module *loaded, ws_error *err);
void ws_machine_close(ws_machine *m);
/* Goes back to just after instantiation. */
void ws_machine_reset(ws_machine *m);

/* ---- outcome.c ---- */

/* The reason of a trap that the log shows only by a missing result. */
extern const char ws_trap_unexplained[];

void ws_machine_fail(ws_machine *m, const char *format, ...) WS_PRINTF(2, 3);
void ws_machine_diverge(ws_machine *m, const char *what);
void ws_machine_trap(ws_machine *m, const char *why);
void ws_machine_finish(ws_machine *m, ws_trace_ending ending);

/* ---- images.c ---- */

/* These end the decoding if they return NULL or false. */
ws_code *ws_machine_code(ws_machine *m, uint32_t func);
bool ws_machine_resize_memory(ws_machine *m, uint32_t memory, uint64_t pages);
bool ws_machine_resize_table(ws_machine *m, uint32_t table, uint64_t size, uint64_t ref);
bool ws_machine_reserve(ws_machine *m, uint64_t slots);
/* Of a function that has code. */
const ws_body *ws_machine_body(ws_machine *m, uint32_t func);
/* Whether the range is in the memory. A shared one is first extended, if another thread must have
 * grown it. */
bool ws_machine_reaches(ws_machine *m, uint32_t memory, uint64_t address, uint64_t size);
/* Copies from `source`, which may overlap, or with NULL fills. The range is in bounds. */
void ws_machine_write(ws_machine *m, uint32_t memory, uint64_t address, uint64_t size,
                      const uint8_t *source, uint8_t fill, bool host);

/* ---- constants.c ---- */

/* An initialiser, which the module's decoder has validated. */
ws_slot ws_machine_evaluate(const ws_machine *m, ws_span init);
uint64_t ws_machine_elem(const ws_machine *m, const ws_elem *elem, uint32_t item);

/* ---- run.c ---- */

/* Why the inner loop stopped. But for the last two, it is before the op that it could not run. */
typedef enum ws_pause {
    WS_PAUSE_BUDGET,
    WS_PAUSE_OTHER, /* an op that it leaves to others, or a tick at the limit */
    WS_PAUSE_NEWS,
    WS_PAUSE_WATCH,
    WS_PAUSE_HOOK, /* at one of the watch's sites, or at what may be one of its reads */
    WS_PAUSE_BOUNDS,
    WS_PAUSE_NAN,  /* after the op that gave one */
    WS_PAUSE_TRAP, /* at the op, which has been counted; `trap` is set */
} ws_pause;

ws_pause ws_machine_run(ws_machine *m, uint64_t max_steps);
/* `operands` starts with the address, and takes the result. */
void ws_atomic_access(const ws_insn *insn, uint8_t *bytes, ws_slot *operands);

/* ---- vector.c. The result replaces the first operand. ---- */

void ws_vector_compute(const ws_insn *insn, ws_slot *operands);
void ws_vector_access(const ws_insn *insn, uint8_t *bytes, ws_slot *operands);
bool ws_vector_has_nan(const ws_slot *slot, ws_type lanes);

/* ---- drive.c ---- */

typedef struct ws_access_range {
    uint32_t memory;
    uint64_t address, size;
} ws_access_range;

/* What the next step accesses, or for memory.copy what it reads. It may be out of bounds. */
bool ws_machine_next_access(const ws_machine *m, ws_access_range *range);
/* Deals with what has made the inner loop pause, but for news. */
void ws_machine_handle(ws_machine *m, ws_pause pause);
/* Goes on until the next op is a step, or all is over. */
void ws_machine_settle(ws_machine *m);
/* On a settled machine: applies what the log has for the next step, and runs that step. */
void ws_machine_take_news(ws_machine *m);
void ws_machine_step(ws_machine *m);
/* Runs up to a step, and settles. False if it stopped short at what may be of interest to `watch`.
 */
bool ws_machine_advance(ws_machine *m, uint64_t until);

/* ---- records.c ---- */

/* Moves past the record that has been read, or looks afresh at the next one after a seek. */
void ws_machine_next_record(ws_machine *m);
void ws_machine_look_ahead(ws_machine *m);
/* Reads a value from the current record, or from value records. If a reference agrees with what the
 * slot holds, and `known` is set, it keeps that. */
void ws_machine_read_field(ws_cursor *c, ws_type type, ws_slot *slot, bool known);
bool ws_machine_read_value(ws_machine *m, ws_type type, ws_slot *slot, bool known);
/* For an instruction that logs on success: whether it did. If not, it has trapped or all is over.
 */
bool ws_machine_succeeded(ws_machine *m);
/* Applies the next record, which is a write. */
void ws_machine_host_write(ws_machine *m);
/* Applies size records, if any are next. */
void ws_machine_take_sizes(ws_machine *m);
void ws_machine_tick_failed(ws_machine *m);
/* Ends the decoding if the log is cut at the present clock. Returns whether all is over. */
bool ws_machine_stop_if_cut(ws_machine *m);
/* The same if the log has no more records. */
bool ws_machine_stop_at_end(ws_machine *m);
uint64_t ws_machine_hash_memories(const ws_machine *m);
/* Applies the next record, which is the end. */
void ws_machine_take_end(ws_machine *m);

/* ---- control.c ---- */

void ws_machine_control(ws_machine *m, ws_code *code, const ws_code_op *op);
void ws_machine_leave(ws_machine *m);
/* Reads the next record while the host has control, or during unwinding. */
void ws_machine_follow_host(ws_machine *m);

/* ---- stacks.c ---- */

/* Applies the next record, which is a switch. */
void ws_machine_switch(ws_machine *m);

/* ---- storage.c ---- */

void ws_machine_storage(ws_machine *m, const ws_code_detail *detail);
void ws_machine_set_entry(ws_machine *m, uint32_t table, uint64_t entry, uint64_t ref, bool host);
void ws_machine_host_global(ws_machine *m, uint32_t global, ws_slot value);

/* ---- effects.c. These do nothing unless a row is being made. ---- */

void ws_note(ws_machine *m, ws_effect effect);
void ws_note_slots(ws_machine *m, ws_effect_kind kind, uint32_t first, ws_types types);
void ws_note_growth(ws_machine *m, ws_effect_kind kind, uint32_t index, uint64_t from, uint64_t to,
                    bool host);
/* A write is noted before it happens, and then completed. */
void ws_note_memory(ws_machine *m, ws_effect_kind kind, uint32_t memory, uint64_t address,
                    uint64_t size, bool host);
void ws_note_written(ws_machine *m);
/* Points the effects at their bytes, and ends the row. */
void ws_note_finish(ws_machine *m);

/* ---- contexts.c ---- */

/* Gives the steps since the last call of this to the innermost frame. */
void ws_step_tree_charge(ws_machine *m);
/* The context of a new frame, which has its caller's so far. `site` is the call's offset, or
 * WS_NONE. */
uint32_t ws_step_tree_enter(ws_step_tree *contexts, const ws_activation *frame, uint32_t site);

/* ---- goroutines.c. All but the last are for a machine with `go`. ---- */

/* For a frame of code that is about to be pushed. Returns whether Go's loop calls it, and has then
 * given it its context. */
bool ws_goroutine_enter(ws_machine *m, ws_activation *frame);
/* Before the innermost frame returns. */
void ws_goroutine_leave(ws_machine *m);
/* Replaces `callers` with the `most` innermost of the calls that Go has taken off wasm's stack.
 * They stand for the frames below the position that it returns, which is 0 if there are none. */
size_t ws_goroutine_callers(ws_machine *m, size_t most, ws_go_calls *callers);

static inline bool ws_range_fits(uint64_t at, uint64_t count, uint64_t size)
{
    return at <= size && count <= size - at;
}

static inline ws_value ws_slot_value(ws_slot slot, ws_type type)
{
    return (ws_value){type, slot.bits, type == WS_V128 ? slot.high : 0};
}

static inline ws_code *ws_machine_running(const ws_machine *m)
{
    return m->code[WS_LAST(&m->frames).func];
}

static inline ws_code_op *ws_machine_op(const ws_machine *m)
{
    return &ws_machine_running(m)->ops.items[WS_LAST(&m->frames).op];
}

/* Whether the next record has that tag, and was written at the present clock. */
static inline bool ws_machine_is_next(const ws_machine *m, ws_log_tag tag)
{
    return m->log.tag == tag && m->log.clock == m->r.clock;
}

static inline bool ws_watch_overlaps(const ws_watch *watch, uint32_t memory, uint64_t address,
                                     uint64_t size)
{
    return address < watch->end && address + size > watch->begin && memory == watch->memory && size;
}

#endif
