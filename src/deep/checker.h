/* The state of a deep check of one instance. Private to this folder.
 *
 * The replay's machine keeps the memory, the tables and the log. The checker keeps the locals and
 * operands, and hands the machine those of an instruction that needs the log. */
#ifndef WS_DEEP_CHECKER_H
#define WS_DEEP_CHECKER_H

#include "deep/code.h"
#include "deep/deep.h"
#include "plans/deep.h"
#include "replay/machine.h"

/* ---- Objects: what a pointer may point into, and where undefined bits come from. ---- */

/* The first two are the provenances of shadow.h. As owners, all three are no block. */
enum { WS_NULL_PAGE = WS_UNSURE_VALUE + 1, WS_FIRST_OBJECT };
enum { WS_GRANULE_SHIFT = 3, WS_GRANULE = 1 << WS_GRANULE_SHIFT, WS_ROOT_STACK = 1 };
/* A leaf function uses this much below the stack pointer. */
enum { WS_LEAF_ZONE = 128 };

/* An access within these needs no closer look. */
typedef struct ws_bounds {
    uint32_t start, size;
} ws_bounds;

#define WS_ANYWHERE ((ws_bounds){0, UINT32_MAX})

typedef enum ws_object_kind {
    WS_OBJECT_UNUSED,
    WS_OBJECT_BLOCK,
    WS_OBJECT_VARIABLE, /* what one anchor points to, in one frame */
    WS_OBJECT_ALLOCA,
    WS_OBJECT_STATIC, /* what one anchor points to */
    WS_OBJECT_ORIGIN, /* a part of all the frames of one function */
} ws_object_kind;

typedef enum ws_object_state {
    WS_LIVE,
    WS_DEAD,       /* freed, or its function has returned */
    WS_ENDED,      /* a temporary or an alloca that ended before that */
    WS_SUPERSEDED, /* a block that was resized in place */
    WS_FORGIVEN,   /* it is no longer checked */
} ws_object_state;

typedef struct ws_deep_object {
    uint32_t start, size; /* of a variable: those of its frame */
    uint32_t allocated;   /* a stack; of a temporary, the one that destroyed it */
    union {
        uint32_t born;   /* of a live block: ws_checker.host_runs when it was allocated */
        uint32_t freed;  /* of another: a stack */
        uint32_t anchor; /* of a variable or a static */
        uint32_t place;  /* of an origin: in its function, or WS_NONE */
        uint32_t site;   /* of an alloca */
    };
    union {
        uint32_t call; /* of a variable: its position in ws_checker.calls */
        uint32_t func; /* of an origin or an alloca */
        struct {
            uint8_t align_log, wrapper_align_log; /* each plus 1, or 0 */
            uint8_t interface, family;
        };
    };
    uint8_t kind, state;
    uint8_t mark;       /* for the walk that is under way */
    bool exposed : 1;   /* the host can know its address */
    bool held : 1;      /* it was made in a call of a library, so the host may know it */
    bool unseen : 1;    /* the host cannot, after all */
    bool exact : 1;     /* its size is what the program asked for */
    bool passed_on : 1; /* and what a wrapper was asked for */
    bool listed : 1;    /* it is in ws_checker.listed */
    bool pioneer : 1;   /* no block has had its memory before */
} ws_deep_object;

typedef enum ws_binding { WS_UNBOUND, WS_BOUND, WS_DROPPED } ws_binding;

/* An instruction that makes a pointer to a variable. A compiler may fold an offset into it, so
 * which variable it means is settled by its first access. */
typedef struct ws_anchor {
    uint32_t func, site;
    uint32_t at;               /* the pointer: an address, or a distance from the frame's base */
    uint32_t low, high;        /* where it may reach, counted alike */
    const ws_place *place;     /* NULL between the variables */
    const ws_stored *unplaced; /* what to call it then, if `was_named`; may be NULL */
    ws_binding binding;
    bool was_named;
    bool in_frame;
    bool certain; /* it has no folded offset, unless it is the end of the variable before */
    bool rebound; /* its first access went to another variable than the one it points at */
    bool proven;  /* it has had a fault */
    bool scoped;  /* a use outside the variable's scope is a fault */
    uint32_t holder, object; /* the innermost call that has used it, or WS_NONE; and its object */
} ws_anchor;

/* ---- Calls. ---- */

enum {
    WS_CALL_HOOKED = 1 << 0,     /* it is ws_checker.asked's, or .via's */
    WS_CALL_OWNS = 1 << 1,       /* it has objects */
    WS_CALL_ALLOCAS = 1 << 2,    /* some of which are allocas */
    WS_CALL_BY_MACHINE = 1 << 3, /* its caller is the host, or a frame that waits for the log */
    WS_CALL_BY_HOST = 1 << 4,
    WS_CALL_ANSWERED = 1 << 5, /* of a frame that waits: the module has left results in its cells */
};

/* The machine has a frame for each of the first calls, and is given the rest when it needs them. */
typedef struct ws_call {
    ws_deep_func *func; /* NULL if it waits for the log */
    const ws_deep_op *pc;
    uint32_t cells; /* the offset of its first in ws_checker.cells */
    uint32_t flags;
    uint32_t stack;      /* of its callers, or 0 until that is needed */
    uint32_t frame, low; /* its frame's base, and its lowest address on the stack; or 0 */
    union {
        uint32_t entry_pointer; /* with WS_CALL_BY_HOST: the stack pointer as it began */
        uint32_t cell_bytes;    /* of one that waits */
    };
    uint64_t out_of_scope;
} ws_call;

/* An object that lives as long as a call. */
typedef struct ws_owned {
    uint32_t call, object;
    uint32_t holder, previous; /* what its anchor had before */
} ws_owned;

/* A stack that JSPI has set aside. */
typedef struct ws_parked {
    uint64_t stack;
    WS_VEC(ws_call) calls;
    ws_buf cells;
} ws_parked;

/* A call of the allocator, or of a wrapper above it. */
typedef struct ws_heap_call {
    const ws_entry *entry; /* NULL if none is under way */
    uint32_t call;
    uint32_t family; /* of a wrapper: its ws_heap_interface */
    uint32_t stack, block;
    uint64_t pointer, size, align, old_size;
} ws_heap_call;

/* A call from the host that has left the stack pointer lower. */
typedef struct ws_lowering {
    uint32_t from, func;
    bool excused; /* it made one of the later arguments of a call */
} ws_lowering;

typedef struct ws_checker {
    ws_machine m; /* first, so that its callbacks can find the rest */
    const ws_deep_request *request;
    const ws_recognition *found;
    ws_symbols *symbols;
    ws_deep_results results;
    ws_arena arena;
    bool wide; /* addresses have 64 bits */

    /* Memory 0. The others have no shadow: all that they hold is defined. */
    uint8_t *bytes;
    uint64_t size;
    ws_shadow *words;
    uint32_t *owners; /* of each granule: the block that has it, had it last, or lies before it */
    ws_bounds constants;
    uint32_t null_end;
    bool low_memory_written;
    ws_cell *globals; /* only their shadows */

    WS_VEC(ws_bounds) bounds;
    WS_VEC(ws_deep_object) objects;
    ws_u32_vec unused;
    size_t sweep_at; /* the number of objects at which unused ones are sought */
    WS_VEC(ws_anchor) anchors;
    ws_place_vec statics; /* by address */
    ws_map sources;       /* from a path to its lines: see mentions.c */
    ws_map block_ends;    /* from the hash of a declaration to a line */

    ws_deep_func **funcs; /* each is made on its first call */
    WS_VEC(ws_call) calls;
    WS_VEC(uint8_t) cells;
    WS_VEC(ws_owned) owned;
    WS_VEC(ws_parked) parked;
    uint64_t step_base;  /* plus the running op's `step`: the count of steps */
    uint64_t tick_limit; /* the machine's, or sooner to show progress */
    uint64_t progress_at;

    /* The guest's stacks. */
    ws_bounds main_stack, stack; /* the second is the one in use; either may be empty */
    ws_bounds overflowed;        /* what a frame took beyond its stack */
    uint32_t deepest;            /* in the main stack, since the host last had control */
    uint32_t unrounded;          /* see WS_CODE_ROUNDS; 0 if it is not certain */

    /* The heap. */
    ws_heap_call asked, via;
    ws_map listed; /* from ws_pair(family, address) to a block that `owners` may not show */
    uint32_t last_block, last_header;
    ws_map notes;
    bool confirmed, distrusted, rewound, unaligned;

    /* The host. */
    const struct ws_wasi_func **wasi; /* for each import; NULL if it is not WASI's */
    uint32_t host_runs;               /* how often it had control, other than for WASI */
    uint32_t closed_at;               /* that count, when exposure was last followed to its end */
    uint64_t closing_work;
    ws_map exposed_statics;
    ws_map filled; /* the stacks of the blocks that the host was seen to write to */
    WS_VEC(ws_lowering) lowerings;
    size_t lowered_in_a_row;
    bool stack_leaked;
    uint32_t main; /* a function that was called as main is, or WS_NONE */
    bool in_library_call, trapped, ran_out;
    uint32_t exit_stack;

    /* Leaks. */
    ws_u32_vec roots, local_roots, newborn;
    uint8_t *first_data; /* the static data before the run */
    uint64_t heap_end, bytes_scanned;
    ws_map survivals; /* by stack: how often its newborn blocks had to be sought */

    /* The log. */
    ws_buf events;
    uint64_t logged;
    ws_map stacks, reported;
    bool halted;
} ws_checker;

static inline ws_call *ws_top_call(const ws_checker *c)
{
    return &WS_LAST(&c->calls);
}

static inline uint8_t *ws_cells_of(const ws_checker *c, const ws_call *call)
{
    return c->cells.items + call->cells;
}

/* The address must be in the memory. */
static inline uint32_t ws_guest_word(const ws_checker *c, uint64_t address)
{
    uint32_t word;
    memcpy(&word, c->bytes + address, sizeof word);
    return word;
}

static inline uint32_t ws_stack_pointer(const ws_checker *c)
{
    uint32_t global = c->found->facts.stack_pointer;
    return global == WS_NONE ? 0 : (uint32_t)c->m.globals[global].bits;
}

static inline bool ws_checks(const ws_checker *c, uint32_t any_of_scope)
{
    return (c->results.scope & any_of_scope) != 0;
}

static inline bool ws_bounds_hold(ws_bounds bounds, uint64_t address, uint64_t size)
{
    return (uint64_t)((uint32_t)address - bounds.start) + size <= bounds.size;
}

/* The object that a defined value points into, or 0. */
static inline uint32_t ws_provenance(ws_shadow shadow)
{
    return shadow > WS_UNSURE_VALUE && !ws_undefined(shadow) ? (uint32_t)shadow : 0;
}

static inline uint32_t ws_family_flags(const ws_checker *c, uint32_t family)
{
    return c->found->families[family].treatment.flags;
}

/* ---- log.c ---- */

void ws_deep_event(ws_checker *c, ws_heap_event_kind kind, uint32_t stack, uint32_t a, uint32_t b);
void ws_deep_save(ws_checker *c, uint32_t region, uint64_t position, ws_bytes bytes);
void ws_deep_flush(ws_checker *c);
/* Logs it once. */
void ws_deep_note_heap(ws_checker *c, ws_heap_note note);
uint32_t ws_deep_child_stack(ws_checker *c, uint32_t parent, uint32_t site);
/* Of the op that is running, without the allocator's frames. */
uint32_t ws_deep_stack(ws_checker *c);
/* Adds a finding or counts it again. One without a stack gets that of the running op. */
void ws_deep_report(ws_checker *c, ws_deep_finding *finding);
void ws_name_variable(ws_deep_finding *finding, const ws_stored *variable);
/* Fills in what a finding says of an object. */
void ws_deep_describe(ws_checker *c, ws_deep_finding *finding, uint32_t id);

/* ---- objects.c ---- */

void ws_objects_start(ws_checker *c);
/* It may first drop the dead objects that no shadow names. */
uint32_t ws_object_add(ws_checker *c, ws_deep_object object, ws_bounds bounds);
void ws_object_end(ws_checker *c, uint32_t id, ws_object_state state);
/* Follows the growth of memory 0. It ends the analysis if it returns false. */
bool ws_deep_fit_memory(ws_checker *c);
void ws_objects_free(ws_checker *c);
/* The end of the cells that are in use. */
uint32_t ws_cells_end(const ws_checker *c);

/* ---- values.c ---- */

/* Sets the shadow of a scalar op's result. `b` may be NULL, and `to` may be an operand. */
void ws_deep_propagate(ws_checker *c, ws_op op, const ws_cell *a, const ws_cell *b, ws_cell *to);
/* The result of `select`, of cells of that size. */
void ws_deep_select(const ws_cell *a, const ws_cell *b, const ws_cell *condition, uint32_t size,
                    ws_cell *to);

/* ---- vectors.c ---- */

/* Sets the shadows of the result of a SIMD instruction that touches no memory. `to` has its bits,
 * and `operands` are whole cells. */
void ws_vector_propagate(const ws_deep_detail *detail, const ws_cell *operands, ws_cell *to);
/* The same for an access, which it applies to `words`. `value` is the vector operand, or takes the
 * shadows of the result. */
void ws_vector_shadow_access(const ws_insn *insn, ws_shadow *words, uint64_t address,
                             ws_cell *value);

/* ---- anchors.c ---- */

void ws_list_static_places(ws_checker *c);
/* Fills in `places`, given `storage` and `frame_size`. */
void ws_list_frame_places(ws_deep_func *func);
/* One of the places that have that byte, or NULL. */
const ws_place *ws_place_at(const ws_place_vec *places, uint64_t at);
/* Where the next variable of the frame starts, or else where the frame ends. */
uint32_t ws_next_place(const ws_deep_func *func, uint32_t at);
/* The object for a constant that points into a static variable, or 0. */
uint32_t ws_anchor_static(ws_checker *c, const ws_deep_func *func, uint32_t site, uint64_t address,
                          bool passed);
/* `passed` says that the pointer goes straight to a call or into memory. */
uint32_t ws_anchor_in_frame(ws_checker *c, ws_deep_func *func, uint32_t site, uint32_t at,
                            bool passed);
/* Points an anchor at what lies at `at`, as seen from its site. False if no variable does. */
bool ws_anchor_aim(ws_checker *c, ws_anchor *anchor, const ws_deep_func *func, uint32_t at);
bool ws_is_in_scope_at(ws_checker *c, const ws_deep_func *func, const ws_place *place,
                       uint32_t site);
/* For WS_CODE_SCOPE. */
uint64_t ws_out_of_scope(ws_checker *c, const ws_deep_func *func, uint32_t site);
/* Sets the bounds of a live variable or static from its anchor. */
void ws_anchor_apply(ws_checker *c, uint32_t id);

/* ---- mentions.c ---- */

bool ws_source_is_at_hand(ws_checker *c, ws_source_line at);

typedef enum ws_mention {
    WS_AS_STATIC,
    WS_AS_LOCAL,
    WS_AS_ADDRESS, /* a local, after a "&" */
} ws_mention;

/* Whether the source of an instruction, inlined calls included, names the variable. */
bool ws_source_mentions(ws_checker *c, uint32_t site, const ws_stored *variable, ws_mention as);
/* The `name` of an access whose source is `name[...]`. It is empty for any other. */
ws_str ws_source_subscripted(ws_checker *c, uint32_t site, bool writes);
/* Whether an instruction is for a statement after the block of a named variable. The code of a
 * closing brace, which runs destructors, is for none. */
bool ws_source_follows(ws_checker *c, uint32_t site, const ws_stored *variable);
/* The array of variable length that an instruction makes room for, or NULL. It is known by its
 * line. */
const ws_stored *ws_alloca_variable(ws_checker *c, const ws_deep_func *func, uint32_t site,
                                    uint32_t bytes);
void ws_sources_free(ws_checker *c);

/* ---- blocks.c ---- */

/* The block that starts at an address, or 0. It may have been freed. */
uint32_t ws_block_at(const ws_checker *c, uint32_t family, uint64_t address);
/* The live block that an address lies in or at the end of, or 0. Not all blocks are found. */
uint32_t ws_block_around(const ws_checker *c, uint64_t address);
uint32_t ws_block_add(ws_checker *c, ws_deep_object block);
void ws_block_end(ws_checker *c, uint32_t id, uint32_t stack, ws_object_state state);
/* The program may use this much of a live block, whatever it asked for. */
void ws_block_grow(ws_checker *c, uint32_t id, uint64_t size);
/* The bytes that the header before an address gives its block, or 0 if it is not in use. */
uint32_t ws_chunk_room(const ws_checker *c, uint32_t family, uint64_t address);
/* Inlined code has read the word at an address. Returns whether that is a live block's header. */
bool ws_header_was_read(ws_checker *c, uint64_t header, bool for_size);
void ws_header_was_written(ws_checker *c, uint64_t header);
/* Stops checking the blocks so far, and unless the memory was rewound all later ones too. */
void ws_forget_blocks(ws_checker *c, ws_heap_note why);

/* ---- exposure.c ---- */

/* The host has been given this value. What it may write through it becomes defined. */
void ws_expose(ws_checker *c, uint64_t value, ws_shadow shadow);
/* The host was seen to write to a block. */
void ws_expose_written(ws_checker *c, uint32_t block);
/* Reports a use of the undefined bits of `shadow`, unless the host may have set them. `finding` may
 * be NULL, or say more. */
void ws_deep_undefined(ws_checker *c, ws_shadow shadow, ws_use use, ws_deep_finding *finding);

/* ---- judge.c and access.c ---- */

typedef struct ws_deep_access {
    uint64_t address, size;
    ws_shadow pointer;
    uint32_t flags; /* WS_SITE_ bits */
} ws_deep_access;

typedef enum ws_ruling {
    WS_ALLOWED,
    WS_FAULTY,
    WS_UNKNOWN_OBJECT, /* the pointer's provenance has been dropped */
} ws_ruling;

ws_deep_finding ws_finding_of_access(const ws_deep_access *access, ws_finding_kind kind,
                                     ws_bounds object);
/* Whether it is an aligned word of a string, which has a byte in those bounds. */
bool ws_scans_within(const ws_deep_access *access, ws_bounds bounds);
/* For an access outside the bounds of a variable or a static. Reports it if it is a fault. */
ws_ruling ws_judge_variable(ws_checker *c, const ws_deep_access *access, uint32_t id);
/* Checks an access of memory 0, which may lie beyond its end. False if it has reported a fault. */
bool ws_deep_check_access(ws_checker *c, const ws_deep_access *access);
/* The first page is in use from there on. */
void ws_open_low_memory(ws_checker *c, uint32_t from, uint32_t to);

/* ---- subscripts.c ---- */

/* The array that an access at a fixed place is meant for and lies outside, or NULL. With
 * WS_SITE_FIXED its address is in static data, and otherwise a distance from the frame's base. */
const ws_place *ws_missed_array(ws_checker *c, const ws_deep_func *func, uint32_t site,
                                const ws_deep_access *access);
/* For WS_SITE_MISSES. False if it has reported a fault. */
bool ws_check_subscript(ws_checker *c, const ws_deep_access *access);

/* ---- frames.c. All are for the top call. ---- */

void ws_frame_begin(ws_checker *c, uint32_t base);
/* Returns the provenance of the lowered pointer, which then goes down by `padding` to be aligned.
 */
ws_shadow ws_frame_lower(ws_checker *c, uint32_t from, uint32_t bytes, uint32_t padding,
                         ws_lowering_kind kind);
/* Makes the anchor's object. */
uint32_t ws_frame_derive(ws_checker *c, uint32_t index);
void ws_frame_rescope(ws_checker *c, uint64_t out_of_scope);
/* The stack pointer has been set, in a call that has allocas or to a value with provenance. */
void ws_frame_set_pointer(ws_checker *c, const ws_cell *pointer);
/* The destructor of what lies at that address has returned. If that is a temporary, it ends. */
void ws_frame_destroyed(ws_checker *c, uint32_t address);
/* Ends the objects of the calls from that position up. */
void ws_frames_end(ws_checker *c, size_t call, ws_object_state state);

/* ---- allocator.c ---- */

bool ws_is_hooked(const ws_checker *c, uint32_t func);
/* For a new call of the allocator, of a wrapper above it, or of memcpy and its kin. */
void ws_deep_enter_hooked(ws_checker *c);
/* For the call at that position. `results` is NULL if it ends by an exception. */
void ws_deep_leave_hooked(ws_checker *c, size_t position, ws_cell *results);
void ws_deep_inlined_free(ws_checker *c, const ws_cell *pointer, uint32_t offset, uint32_t family);

/* ---- leaks.c ---- */

/* At the end of a call from the host: finds the blocks that it has made and surely lost. */
void ws_deep_sort_newborn(ws_checker *c);
/* Keeps what the locals of the calls under way point to, since the program may end in them. */
void ws_deep_root_locals(ws_checker *c);
void ws_deep_find_leaks(ws_checker *c);

/* ---- wasi.c and host.c ---- */

/* Checks the arguments and the buffers of the top call. */
void ws_deep_check_wasi(ws_checker *c, const struct ws_wasi_func *wasi, uint32_t func);
/* The top call waits for the host, and has its arguments. `func` may be WS_NONE. */
void ws_host_called(ws_checker *c, uint32_t func, ws_types params);
/* The same for a tail call that leaves no frame. */
void ws_host_called_unseen(ws_checker *c, const uint8_t *cells, ws_types params);
/* The top call is one that the host has just made. */
void ws_host_entered(ws_checker *c);
/* The top call is about to return to the host, with its results in its first cells. */
void ws_host_resumed(ws_checker *c);
/* The call at that position, which the host made, has ended in any way. */
void ws_host_left(ws_checker *c, size_t position, bool returned);
/* The memory still has the old bytes. */
void ws_host_writes(ws_machine *m, uint32_t memory, uint64_t address, ws_bytes bytes);
void ws_host_finished(ws_checker *c);

/* ---- strays.c ---- */

/* For a write by a host other than WASI, before it is applied. */
void ws_check_stray_write(ws_checker *c, uint64_t address, ws_bytes bytes);
/* At the end, if the host has proved to restore images of the memory. */
void ws_retract_stray_writes(ws_checker *c);

/* ---- survey.c and translate.c ---- */

/* Fills in a note for each instruction, and what `func` says of its frame. */
void ws_deep_survey(ws_checker *c, const ws_body *body, ws_deep_func *func, ws_deep_notes *notes);
/* NULL ends the analysis. */
ws_deep_func *ws_deep_translate(ws_checker *c, uint32_t index);
void ws_deep_func_free(ws_deep_func *func);

/* ---- calls.c ---- */

/* Gives the machine all the calls, with the top one at its present op and with these operands.
 * `action` picks among several ops at one site: WS_DO_TICK, WS_DO_CHECK, or 0 for the first. */
void ws_deep_hand_over(ws_checker *c, unsigned action, const uint8_t *cells, ws_types types);
/* Takes defined values from the top of the machine's slots. */
void ws_deep_take_back(ws_checker *c, uint8_t *cells, ws_types types);
/* Makes room for another call, and cells up to `end`. It ends the analysis if it returns false. */
bool ws_deep_reserve(ws_checker *c, uint64_t end);
/* Runs a call, a throw or a trap through the machine. */
void ws_deep_transfer(ws_checker *c, const ws_deep_op *op);
/* The top call returns, with its results in its first cells. */
void ws_deep_return(ws_checker *c);
/* Follows the log until the module runs again, or all is over. */
void ws_deep_follow_host(ws_checker *c);
/* The run is over, perhaps in the middle of some calls. */
void ws_deep_end_calls(ws_checker *c);

/* ---- step.c and run.c ---- */

/* Runs the top call's op, which the inner loop cannot, and moves on from it. */
void ws_deep_step(ws_checker *c);
/* The same for an op whose result is a NaN, and is in place. */
void ws_deep_take_nan(ws_checker *c);
/* The top call's op traps. */
void ws_deep_trap(ws_checker *c, const char *why);
/* Runs until the machine leaves WS_RUNNING. */
void ws_deep_run(ws_checker *c);

#endif
