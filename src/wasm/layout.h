/* The contract between an instrumented module and its host. A host needs to know no tool.
 *
 * The module imports from "wasmscope" those of these that it needs:
 *   memory            the probe memory (ws_layout.memory), created by the host
 *   guestN            the guest's own memory N, created by the host (ws_layout.guest_memories)
 *   base              an immutable i32 global: the address of this instance's block (see sharing)
 *   word, first_base  only from a JavaScript host, for instances that share one stack of calls. All
 *                     those of a thread that have one probe memory get the same two globals: a
 *                     mutable i32 that starts at 0, and the `base` of the first of them
 *   drain(i32 entry)  saves the stream whose directory entry is at that address: the host writes
 *                     [begin, end) at `position`, adds its length to `position`, sets end = begin
 *   now() -> f64      the recording's clock, in nanoseconds
 *   put(i32, i64)     during `dump`: the u64 at that index of snapshot region 0
 *   halt()            ends the run, after saving; it does not return
 *   callers(i32 take) -> i32  only from a JavaScript host: the number of the JavaScript stack that
 *                     made the current call (format/callers.h). Unless `take`, it gives only one
 *                     that it has already. The host writes the stacks to WS_REGION_CALLERS
 *
 * It exports those of these that it needs, and a host hides them from the application:
 *   wasmscope.start   to call straight after instantiation, in place of a start function
 *   wasmscope.dump    calls `put` for each counter that is not 0; for modules with no probe memory
 *   wasmscope.finish  (i32 ws_ending) to call once, on the guest's thread, before the last save
 *   wasmscope.idle    to call before the host lets the instance be collected, which rules out
 *                     `finish`. It does what it can of that, and the instance may run on
 *   wasmscope.enter   to call before each call from JavaScript
 *   wasmscope.result  (i32) to call with each word of that call's results
 *   wasmscope.leave   (i32 WS_LEAVE_ bits) to call after that
 *   wasmscope.crossed (i32 WS_LEAVE_ bits) in place of those three. To call as a call from
 *                     JavaScript starts or ends, but only if `callers` has been called since the
 *                     outermost one started
 *   wasmscope.called  (i32 number) -> i32 to call before each call from JavaScript, with the number
 *                     of that call's own frames, as `callers` would give it
 *   wasmscope.returned (i32) to call after that, with what `called` gave
 *   wasmscope.stack   (i32 word, i32 number) -> i32 gives the word that describes the tool's stack
 *                     of calls. Unless `word` is 0, it then goes on with the stack that this word
 *                     describes. A host calls it whenever the engine changes stacks (JSPI), with
 *                     the word that the stack last gave, or for a new one the word after
 *                     instantiation. The thread's own stack has number 0. With
 *                     ws_layout.stack_frames, the bytes of probe memory from that first word up to
 *                     a stack's word are its frames, which the host keeps and puts back
 *
 * Before instantiating, the host writes the directory at base + WS_DIRECTORY from
 * ws_layout.regions, adding base to each begin and end. The module may then change entries and add
 * more. About once a second and at the end, the host saves each region that the directory then
 * lists. It leaves out ledgers until the run is a quarter longer than at their last save, so that
 * they take room by the logarithm of its length. A save that may be the last leaves out nothing. */
#ifndef WS_WASM_LAYOUT_H
#define WS_WASM_LAYOUT_H

#include "format/directory.h"
#include "wasm/module.h"

#define WS_HOST_MODULE "wasmscope"
#define WS_EXPORT_START "wasmscope.start"
#define WS_EXPORT_DUMP "wasmscope.dump"
#define WS_EXPORT_FINISH "wasmscope.finish"
#define WS_EXPORT_STACK "wasmscope.stack"
/* Custom sections: the layout as JSON, and recording chunks that describe the module (the original,
 * the plan and the offset map), which a host copies into its recording once, unread. */
#define WS_SECTION_LAYOUT "wasmscope.layout"
#define WS_SECTION_CHUNKS "wasmscope.chunks"

typedef enum ws_ending { WS_ENDING_RETURN, WS_ENDING_EXIT, WS_ENDING_TRAP } ws_ending;

/* A directory entry, as it lies in the probe memory. */
typedef struct ws_region {
    uint32_t id;         /* the tool's name for it in the recording */
    uint32_t kind;       /* ws_region_kind */
    uint32_t begin, end; /* addresses; a stream's `end` is its write cursor */
    uint64_t position;   /* of `begin` within the region, as the recording has it */
    uint64_t reserved;
} ws_region;

typedef enum ws_sharing {
    /* Each instance has a probe memory, and its base is 0. */
    WS_SHARING_INSTANCE,
    /* The same, but instances of one module on one thread may be given the same one, and add up. */
    WS_SHARING_POOL,
    /* All instances with the same guest memory 0, on any thread, have one. The host grows it by
     * `instance_pages` for each, and that is its base. */
    WS_SHARING_GUEST,
} ws_sharing;

typedef struct ws_guest_memory {
    uint32_t index;
    ws_limits limits;
} ws_guest_memory;

/* An import of the original that the module now serves itself. */
typedef struct ws_served_import {
    uint32_t position; /* among the original's imports */
    ws_str module, name;
} ws_served_import;

/* In JSON, with the members' names: {"version": 1, "tool", "module": ID as 16 hex digits,
 * "memory": LIMITS (absent if none), "sharing": "instance" | "pool" | "guest", "instance_pages",
 * "regions": [{"id", "kind": "snapshot" | "stream" | "ledger", "begin", "end"}], "slots",
 * "imported_functions", "guarded", "passes_functions", "stack_frames", "js_stacks",
 * "guest_memories": [{"index", LIMITS' members}], "served": [{"position", "module", "name"}],
 * "warnings": [TEXT]}, where LIMITS is {"min", "max" (absent if none), "shared", "is64"}. */
typedef struct ws_layout {
    const char *tool;
    uint64_t module; /* the original's id in a recording: ws_module_id */
    bool has_memory;
    ws_limits memory;
    ws_sharing sharing;
    uint32_t instance_pages;
    WS_VEC(ws_region) regions;
    uint32_t slots; /* the bound of `put`'s index */
    /* Only a JavaScript host needs these five, and ws_layout_read leaves them out. */
    uint32_t imported_functions; /* of the original */
    bool guarded;                /* the host must notice every trap, even a caught one */
    bool passes_functions;       /* some function takes or returns a function reference */
    bool stack_frames;
    uint32_t js_stacks; /* how many stacks the host may take for "wasmscope.called" */
    WS_VEC(ws_guest_memory) guest_memories;
    WS_VEC(ws_served_import) served;
    ws_text_vec warnings; /* for the report: the host adds them to the recording */
    ws_arena arena;       /* holds the strings */
} ws_layout;

uint64_t ws_module_id(ws_bytes original);

void ws_layout_write(const ws_layout *layout, ws_buf *json);
/* Free the layout whether or not this succeeds. */
bool ws_layout_read(ws_layout *layout, ws_bytes json, ws_error *err);
void ws_layout_free(ws_layout *layout);

#endif
