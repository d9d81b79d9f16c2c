/* The numbers of a JavaScript host's `callers` and "wasmscope.leave". See wasm/layout.h. */
#ifndef WS_FORMAT_CALLERS_H
#define WS_FORMAT_CALLERS_H

/* What `callers` gives. Lines of the region are numbered from WS_CALLERS_FIRST. */
enum { WS_CALLERS_NONE, WS_CALLERS_NOT_TAKEN, WS_CALLERS_FIRST };
/* Added if the call came through another memory's instance, so that no "leave" will follow. */
enum { WS_CALLERS_FLEETING = 1 << 30 };
enum { WS_REGION_CALLERS = 0x100 };

/* The bits that "wasmscope.leave" is given. */
enum {
    WS_LEAVE_NESTED = 1 << 0, /* an earlier call is still under way */
    WS_LEAVE_THREW = 1 << 1,
    WS_LEAVE_OPAQUE = 1 << 2, /* JavaScript may have seen more than the results and the imports */
};

#endif
