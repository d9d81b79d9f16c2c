/* Turns one instance's stream into entries and exits, which nest on each of its stacks. */
#ifndef WS_ANALYSIS_CALLS_DECODER_H
#define WS_ANALYSIS_CALLS_DECODER_H

#include "analysis/calls/calls.h"
#include "analysis/calls/clock.h"

/* Opens a recording's modules on first use. A zeroed one with `analysis` set is ready. */
typedef struct ws_calls_modules {
    ws_analysis *analysis;
    ws_calls_module *items;
    bool *tried;
} ws_calls_modules;

/* NULL, after a warning, if the module or its plan cannot be read. */
const ws_calls_module *ws_calls_modules_get(ws_calls_modules *modules, uint32_t index);
/* Marks the main and side modules, if their times show how their calls nest. */
void ws_calls_modules_link(ws_calls_modules *modules);
void ws_calls_modules_free(ws_calls_modules *modules);

/* What was captured for a slot. False if nothing was. */
bool ws_call_text(const ws_call_values *values, size_t slot, ws_str *text, bool *cut);

typedef struct ws_call_frame {
    uint32_t func, site;
    uint32_t level;  /* as the module counts */
    uint32_t mark;   /* for the reader to set at the entry */
    uint64_t number; /* of entries before it */
    uint64_t start;
    uint64_t bytes;   /* as `mark` */
    uint32_t callers; /* the operand of the WS_NOTE_CALLERS that held at the entry */
    uint32_t place;   /* while Go has it suspended: that of the WS_NOTE_SUSPEND */
} ws_call_frame;

typedef WS_VEC(ws_call_frame) ws_call_frames;

/* A stack of calls that JSPI or Go has suspended. */
typedef struct ws_calls_stack {
    ws_call_frames frames;
    uint32_t level;
    uint64_t ran; /* since its last event */
} ws_calls_stack;

/* It lasts until the next event. */
typedef struct ws_call_event {
    bool enters;
    ws_call_outcome outcome; /* of an exit */
    uint32_t depth;
    ws_call_frame *frame; /* its callers lie before it */
    uint64_t time;        /* never less than the last event's */
    uint64_t ran;         /* how long its stack has run since that stack's last event */
    ws_call_values values;
} ws_call_event;

/* After the arrivals from `first` to `last`, the calls up to `level` went on. */
typedef struct ws_calls_survivors {
    uint64_t first, last;
    uint32_t level;
} ws_calls_survivors;

typedef struct ws_calls_decoder {
    const ws_calls_module *module;
    ws_recording *recording;
    uint32_t instance; /* WS_NONE if the stream is fed by hand */
    ws_stream stream;
    const uint8_t *at, *end; /* what is left of a chunk, or of `joined` */
    ws_buf joined;           /* a record that lay in several chunks */
    ws_calls_clock clock;
    bool finished;

    ws_call_frames frames;
    uint32_t stack;                /* the number of the one that runs */
    uint64_t since;                /* `time` less this is the next event's `ran` */
    WS_VEC(ws_calls_stack) stacks; /* the others */
    ws_map stack_of;               /* from a number to its position in `stacks` plus 1, or 0 */
    ws_u32_vec unused;             /* positions */
    size_t suspended_calls;
    uint32_t level, callers; /* of the next entry */
    uint64_t entries, time;
    size_t keep;           /* the frames above it are to be closed first, */
    ws_call_outcome cause; /* with this outcome */
    bool exiting;
    bool resumes;       /* the next entry is from Go's loop, */
    uint32_t place;     /* with this place */
    uint32_t unwinding; /* how many frames Go has just suspended, from the innermost */
    ws_buf texts;

    uint64_t arrivals;
    bool foreseen;
    WS_VEC(ws_calls_survivors) survivors; /* the next to apply is last */
} ws_calls_decoder;

/* With an `instance` of WS_NONE, set `at` and `end` whenever ws_calls_decode has given false. */
void ws_calls_decoder_open(ws_calls_decoder *d, ws_recording *recording,
                           const ws_calls_module *module, uint32_t instance);
/* A second decoder, which goes on from where `from` is. */
void ws_calls_decoder_copy(ws_calls_decoder *d, const ws_calls_decoder *from);
void ws_calls_decoder_close(ws_calls_decoder *d);
bool ws_calls_decode(ws_calls_decoder *d, ws_call_event *event);

/* Whether JavaScript's frames lie between an entry and the recorded call around it. */
static inline bool ws_is_from_script(const ws_call_event *entry)
{
    return entry->frame->callers &&
           (!entry->depth || entry->frame[-1].callers != entry->frame->callers);
}

/* The call that an entry begins. It borrows the event's values. */
ws_call ws_call_of_entry(const ws_calls_decoder *d, const ws_call_event *entry);
/* Makes `values` borrow from `storage`, at whose end they are put. Earlier ones there may move. */
void ws_call_values_keep(ws_call_values *values, ws_buf *storage);

#endif
