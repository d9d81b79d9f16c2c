/* What every tree of calling contexts agrees on. */
#ifndef WS_FORMAT_CONTEXTS_H
#define WS_FORMAT_CONTEXTS_H

/* A recursive call from a context this deep is counted with the nearest outer call of its function.
 * The outermost context has depth 0. */
enum { WS_CONTEXT_DEPTH = 1000 };

#endif
