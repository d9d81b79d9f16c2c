/* Recognises what a module is made of, in three stages: facts, candidates and trial.
 * docs/check-internals.md explains them. */
#ifndef WS_RECOGNIZE_RECOGNIZE_H
#define WS_RECOGNIZE_RECOGNIZE_H

#include "recognize/recognition.h"
#include "recognize/scratch.h"

typedef struct ws_recognize_request {
    const ws_module *module; /* with a memory */
    ws_symbols *symbols;
    const ws_scratch_engine *engine; /* without one, only names and dlmalloc's shape count */
    const ws_text_vec *allocators;   /* each --allocator */
    bool may_lack_allocators;        /* they may be meant for another module */
} ws_recognize_request;

/* Free the result whether or not this succeeds. */
bool ws_recognize(ws_recognition *r, const ws_recognize_request *request, ws_error *err);
void ws_recognition_free(ws_recognition *r);

#endif
