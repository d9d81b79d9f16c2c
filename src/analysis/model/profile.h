/* The one model that every tool fills in: weights on stacks.
 *
 *   function   a wasm function, or anything else that a frame can be in
 *   location   an instruction in a function; its lines and inlined frames are found on first use
 *   stack      a location and its caller's stack
 *   sample     a stack, a thread, maybe a time, and a weight for each metric
 *
 * Each is named by its index, and indices are stable; pointers last until the next addition. The
 * samples hold all the weight. `count` adds detail beside them: exact figures for each instruction,
 * branch and call site, summed over all threads and stacks. Not thread-safe. */
#ifndef WS_ANALYSIS_MODEL_PROFILE_H
#define WS_ANALYSIS_MODEL_PROFILE_H

#include "analysis/modules/modules.h"

enum { WS_MAX_METRICS = 8 };

/* Reports print these two units as durations and sizes, and any other as a plain number. */
#define WS_UNIT_TIME "nanoseconds"
#define WS_UNIT_BYTES "bytes"

/* The address of a location that stands for a whole function. */
#define WS_NO_ADDRESS UINT64_MAX

/* Static text. */
typedef struct ws_metric {
    const char *name; /* for --metric */
    const char *unit; /* plural: "instructions", "fuel", "calls", "allocations", ... */
    bool unmeasured;  /* its weights are 0 only because the run gave no figures for it */
} ws_metric;

typedef enum ws_function_kind {
    WS_FUNCTION_WASM,
    WS_FUNCTION_HOST, /* an import, or the engine */
    WS_FUNCTION_JS,
    WS_FUNCTION_NATIVE,
    WS_FUNCTION_KERNEL,
    WS_FUNCTION_INLINED, /* appears only in frames: its weight counts as its container's `self` */
} ws_function_kind;

typedef struct ws_counted_insn {
    uint32_t offset; /* in the original file */
    uint32_t op;     /* ws_op */
    uint64_t count;  /* times it started */
    uint64_t weight; /* what it adds to metric 0 */
} ws_counted_insn;

/* For `if`, br_if and br_on_*, arm 0 is "taken" (`if`: the condition was true) and arm 1 is not.
 * For br_table, the arm is a position in its list of labels: any one that has that label. */
typedef struct ws_counted_branch {
    uint32_t offset, arm;
    uint64_t count;
} ws_counted_branch;

typedef struct ws_function {
    ws_function_kind kind;
    uint32_t module, index; /* in ws_recording.modules and that module; or both WS_NONE */
    const char *name;       /* read it through ws_function_name */
    const char *library;    /* if it has no module: the file that it comes from, or NULL */
    uint64_t calls;         /* if ws_profile.has_calls */
    /* In order of offset; an instruction or arm that is missing never ran. The profile frees them.
     */
    WS_VEC(ws_counted_insn) insns;
    WS_VEC(ws_counted_branch) branches;
    /* See copies.h. */
    uint32_t primary;   /* itself, unless it is a copy of another */
    uint32_t next_copy; /* WS_NONE for the last */
    const char *label;
    uint64_t own_calls; /* of this copy alone, once copies are joined */
} ws_function;

/* Each (caller, offset, callee) at most once. */
typedef struct ws_call_edge {
    uint32_t caller, callee; /* functions */
    uint32_t offset;         /* of the call, or WS_NONE */
    uint64_t count;
} ws_call_edge;

typedef struct ws_frame {
    uint32_t function;
    uint32_t file; /* in ws_profile.files, or WS_NONE */
    uint32_t line; /* 0 if unknown */
} ws_frame;

typedef struct ws_location {
    uint64_t address; /* wasm: an offset in the original file; otherwise the producer's choice */
    uint32_t function;
    uint32_t first_frame, frame_count; /* read them through ws_profile_frames */
} ws_location;

/* A stack's index is greater than its parent's. */
typedef struct ws_stack {
    uint32_t parent; /* WS_NONE for an outermost frame */
    uint32_t location;
} ws_stack;

typedef struct ws_sample {
    uint32_t stack;
    uint32_t thread;   /* in ws_recording.threads, or WS_NONE */
    uint32_t instance; /* in ws_recording.instances, or WS_NONE */
    uint64_t time;     /* on the recording's clock; 0 if it has none */
} ws_sample;

/* Fills `frames`, innermost first, for an address in a function that has no module. It may leave
 * them empty. The strings are copied. */
typedef void ws_resolver(void *context, uint32_t function, uint64_t address,
                         ws_source_frames *frames);

typedef struct ws_profile {
    /* The producer sets these. */
    bool has_stacks;    /* if not, each stack is one frame deep, and totals are unknown */
    bool lacks_callers; /* stacks have gaps, so totals are too low to show */
    bool has_calls;     /* ws_function.calls is exact, for the functions that the profile has */
    bool has_counts;    /* `insns` and `branches` are exact: a function without them never ran */
    ws_resolver *resolve;
    void *resolve_context;
    WS_VEC(ws_call_edge) edges;

    ws_modules *modules;
    ws_metric metrics[WS_MAX_METRICS]; /* the first is the default */
    size_t metric_count;
    bool has_times; /* some sample has a time */
    WS_VEC(ws_function) functions;
    WS_VEC(ws_location) locations;
    WS_VEC(ws_stack) stacks;
    WS_VEC(ws_sample) samples;
    ws_u64_vec weights; /* metric_count for each sample */
    ws_interner files;

    /* Private. */
    WS_VEC(ws_frame) frames, unkept_frames;
    ws_interner names;
    ws_map wasm_functions, named_functions, location_ids, wide_location_ids, stack_ids;
    ws_map wide_addresses, untimed_samples, sample_owners, file_ids;
    bool has_copies; /* they have been joined */
    ws_map primary_offsets, inlined_functions;
    ws_source_frames scratch;
} ws_profile;

void ws_profile_free(ws_profile *profile);

/* ---- Filling it in. Equal arguments give the same index. ---- */

/* Add all metrics before the first sample. */
uint32_t ws_profile_metric(ws_profile *profile, const char *name, const char *unit);

/* A function or import of a recorded module. */
uint32_t ws_profile_wasm_function(ws_profile *profile, uint32_t module, uint32_t index);
/* The same where the kind is known, so that the module need not be loaded. */
uint32_t ws_profile_recorded_function(ws_profile *profile, ws_function_kind kind, uint32_t module,
                                      uint32_t index);
/* Any other. The strings are copied, and `library` may be NULL. */
uint32_t ws_profile_function(ws_profile *profile, ws_function_kind kind, const char *name,
                             const char *library);

uint32_t ws_profile_location(ws_profile *profile, uint32_t function, uint64_t address);
/* The location at an original offset; "[unknown]" if no function of that module holds it. */
uint32_t ws_profile_wasm_location(ws_profile *profile, uint32_t module, uint32_t offset);
/* Gives a location its frames, innermost first, in place of looking them up. The last one's
 * function is the location's own, whatever its name says. The strings are copied. */
void ws_profile_set_frames(ws_profile *profile, uint32_t location, const ws_source_frame *frames,
                           size_t count);

uint32_t ws_profile_stack(ws_profile *profile, uint32_t parent, uint32_t location);

/* `weights` has one for each metric. Samples without a time merge where the rest is equal. A stack
 * of WS_NONE stands for "[unknown]". */
void ws_profile_add(ws_profile *profile, ws_sample sample, const uint64_t *weights);
/* Adds an untimed sample on a new stack, without looking for equal ones. It is for a caller that
 * has millions of them and few repeats: readers add up stacks that are equal. */
void ws_profile_add_leaf(ws_profile *profile, ws_sample sample, ws_stack leaf,
                         const uint64_t *weights);

/* ---- Reading it. The strings come from the module, and last as long as the profile. ---- */

const char *ws_function_name(ws_profile *profile, uint32_t function);
/* Whether that name is not the module's own: WS_NAME_INFERRED. */
bool ws_function_is_inferred(ws_profile *profile, uint32_t function);
/* Whether it is the label for waiting, or for the kernel. */
bool ws_function_is_system(ws_profile *profile, uint32_t function);
/* Its module's or library's name; "" if it has neither. */
const char *ws_function_home(ws_profile *profile, uint32_t function);
/* Its module, decoded; NULL if it has none, or the recording lacks it. */
const ws_loaded_module *ws_function_module(ws_profile *profile, uint32_t function);
/* Where it is declared; `file` is WS_NONE if that is unknown. */
ws_frame ws_function_declaration(ws_profile *profile, uint32_t function);
/* "wasm", "host", "js", "native", "kernel" or "inlined". */
const char *ws_function_kind_name(ws_function_kind kind);

/* At least one, innermost first; the last is in the primary of the location's function. They last
 * until the next call. It may add inlined functions. */
const ws_frame *ws_profile_frames(ws_profile *profile, uint32_t location, size_t *count);
/* The same for an address that need not be a location. */
const ws_frame *ws_profile_frames_at(ws_profile *profile, uint32_t function, uint64_t address,
                                     size_t *count);
/* The innermost file and line at an address, with `function` as given. For wasm it is
 * much quicker than finding the frames. */
ws_frame ws_profile_line(ws_profile *profile, uint32_t function, uint64_t address);
/* Appends a stack's frames, inlined ones included. `offset` is WS_NONE where there is none. */
void ws_profile_stack_frames(ws_profile *profile, uint32_t stack, ws_stack_frames *frames);

/* NULL for WS_NONE. */
static inline const char *ws_profile_file(const ws_profile *profile, uint32_t file)
{
    return file == WS_NONE ? NULL : profile->files.strings.items[file].data;
}

static inline uint32_t ws_primary(const ws_profile *profile, uint32_t function)
{
    return profile->functions.items[function].primary;
}

static inline bool ws_profile_has_totals(const ws_profile *profile)
{
    return profile->has_stacks && !profile->lacks_callers;
}

/* False for a function that `calls` did not trace, and knows only as a caller. */
static inline bool ws_function_measured(const ws_profile *profile, uint32_t function)
{
    return profile->has_counts || !profile->has_calls || profile->functions.items[function].calls;
}

static inline uint64_t ws_sample_weight(const ws_profile *profile, size_t sample, size_t metric)
{
    return profile->weights.items[sample * profile->metric_count + metric];
}

static inline const ws_location *ws_stack_location(const ws_profile *profile, uint32_t stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

/* The primary of a stack's innermost function. */
static inline uint32_t ws_stack_function(const ws_profile *profile, uint32_t stack)
{
    return ws_primary(profile, ws_stack_location(profile, stack)->function);
}

#endif
