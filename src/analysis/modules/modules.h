/* The modules of a recording, each decoded and given its symbols on first use. Not thread-safe. */
#ifndef WS_ANALYSIS_MODULES_MODULES_H
#define WS_ANALYSIS_MODULES_MODULES_H

#include "recording/recording.h"
#include "symbols/loaded_module.h"

typedef struct ws_modules ws_modules;

/* Borrows `recording`, and adds its warnings there. */
ws_modules *ws_modules_new(ws_recording *recording);
/* Accepts NULL. */
void ws_modules_free(ws_modules *modules);

/* Applies a --symbols file to each module that it matches; call it before any lookup. Fails if it
 * cannot be read or matches none, naming the file and saying why. */
bool ws_modules_use_symbols(ws_modules *modules, const char *path, ws_error *err);

/* The result lives until ws_modules_free. NULL for an index out of range, and if the recording
 * lacks the module or it does not decode, which marks the recording as damaged. */
const ws_loaded_module *ws_modules_get(ws_modules *modules, uint32_t index);
uint32_t ws_modules_count(const ws_modules *modules);
/* The name to show, which no other module of the recording has. It loads nothing. */
const char *ws_modules_name(ws_modules *modules, uint32_t index);

/* Whether the file at `path` was modified after a module was built. That time is taken from the
 * module's file if it is still there and unchanged, and is at the latest the start of the run. */
bool ws_modules_built_before(ws_modules *modules, uint32_t index, const char *path);

/* From an offset in the module as it ran to one in the original, or WS_NONE in code of ours. */
uint32_t ws_original_offset(const ws_loaded_module *loaded, uint32_t offset);

typedef struct ws_stack_frame {
    ws_source_frame source;
    uint32_t module, func, offset; /* the offset is in the original file */
    bool inlined;                  /* into the next frame, which has the same three */
    uint32_t file_offset;          /* the module's: see ws_loaded_module */
    bool host;                     /* it is JavaScript's */
    bool inferred;                 /* its name is: WS_NAME_INFERRED */
} ws_stack_frame;

/* Innermost first. Release with WS_FREE. */
typedef WS_VEC(ws_stack_frame) ws_stack_frames;

/* Appends the frames at an original offset: none outside the module's functions. */
void ws_modules_frames(ws_modules *modules, uint32_t module, uint32_t offset,
                       ws_stack_frames *frames);
/* Appends a trap's whole stack, without the frames of our own probes. */
void ws_modules_trap_frames(ws_modules *modules, const ws_recorded_trap *trap,
                            ws_stack_frames *frames);

/* A place in a page's script, through its source map if the recording has that. */
ws_source_line ws_modules_script_source(ws_modules *modules, ws_source_line place);

/* Adds to the recording's warnings what lookups have found broken: call it after the last one. */
void ws_modules_collect_warnings(ws_modules *modules);

#endif
