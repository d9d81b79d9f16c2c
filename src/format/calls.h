/* The records of a `calls` stream. docs/formats/calls.md is the full description. */
#ifndef WS_FORMAT_CALLS_H
#define WS_FORMAT_CALLS_H

enum {
    WS_CALLS_REGION = 0,
    /* If the plan keeps times apart: for each entry and return, the u16 nanoseconds since the last.
     * Among the records they would spoil the repeats on which compression depends. */
    WS_CALLS_TIMES_REGION = 1,
    /* A record is begun only below the first mark, and the slack holds the largest. */
    WS_CALLS_BUFFER = 256 << 10,
    WS_CALLS_SLACK = 128 << 10,
    WS_CALLS_MAX_TEXT = 64 << 10,
    WS_CALLS_MAX_PATH = 4096,
};

/* The low two bits of a record's first byte. */
enum {
    WS_CALLS_FORM_BITS = 2,
    WS_CALLS_DIRECT = 0, /* u32 site << 2; time; arguments */
    WS_CALLS_ENTER = 1,  /* u32 function << 2 | 1; u32 site << 2; time; arguments */
    WS_CALLS_RETURN = 2, /* u8 size << 2 | 2; then `size` bytes: time and results */
    WS_CALLS_NOTE = 3,   /* u8 note << 2 | 3; u32 operand; u32 size; then `size` bytes */

    WS_CALLS_SHORT_SIZES = 64,
    WS_CALLS_NOTE_HEAD = 9,
};

/* A level is the number of calls that the module believed open when this one began. */
typedef enum ws_calls_note {
    WS_NOTE_RETURN,  /* level; time and results */
    WS_NOTE_THROW,   /* level; time */
    WS_NOTE_TAIL,    /* level; time */
    WS_NOTE_ARRIVAL, /* the next level; time. The host called, though no import seemed to run */
    WS_NOTE_EXITING, /* proc_exit is about to be called */
    WS_NOTE_END,     /* ws_ending, with WS_END_IN_IMPORT; time */
    WS_NOTE_TEXT,    /* slot, with WS_TEXT_CUT; guest memory, for the next entry or return */
    WS_NOTE_SWITCH,  /* the number of the stack that runs from here on; time */
    WS_NOTE_CALLERS, /* the JavaScript stack that has called, as below; time */
    WS_NOTE_CLOCK,   /* 0; time, and the u64 position of the step that follows on from it */
    /* For Go. A place is the bytes in use on the goroutine's stack when a call began. */
    WS_NOTE_SUSPEND, /* place; time. The innermost call that is not yet suspended now is */
    WS_NOTE_RESUME,  /* place; time. The next entry is from Go's loop */
    WS_NOTE_GONE,    /* place, with a ws_calls_gone; time. Ends suspended calls from there on */
} ws_calls_note;

typedef enum ws_calls_gone {
    WS_GONE_BY_RETURN, /* to the host */
    WS_GONE_BY_PANIC,
    WS_GONE_WITH_GOROUTINE,
    WS_GONE_MASK
} ws_calls_gone;

/* The low bits of that operand are the stack's number, and the rest count the open calls from
 * JavaScript. */
enum { WS_CALLERS_NUMBER_BITS = 24, WS_CALLERS_NUMBER = (1 << WS_CALLERS_NUMBER_BITS) - 1 };

/* The slot of the text that holds all the arguments, or the result, of a function in WIT. */
enum { WS_CALLS_WIT_SLOT = 0xffff };

enum { WS_END_IN_IMPORT = 1 << 8, WS_TEXT_CUT = 1 << 16 };

#endif
