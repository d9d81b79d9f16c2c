/* The parts of libc that checks must treat specially, and where a program starts. */
#ifndef WS_RECOGNIZE_LIBC_H
#define WS_RECOGNIZE_LIBC_H

#include "recognize/recognition.h"

/* Marks libc's functions, and fills in `mains`. */
void ws_recognize_libc(ws_recognition *r);

/* Whether a body is a memcpy that joins aligned words, for ranges that are not aligned alike. */
bool ws_shifts_words(const ws_recognition *r, const ws_body *body);
/* Whether the load at `at` may read a whole aligned word in which a string ends. */
bool ws_scans_string(const ws_recognition *r, const ws_body *body, uint32_t at);
/* Whether a call allocates a block of exit handlers, which libc drops as it runs them. */
bool ws_allocates_exit_handlers(const ws_body *body, const ws_insn *call);
/* Whether the next instruction lowers the stack pointer, for a frame or an alloca. */
bool ws_lowers_stack(const ws_operands *v);

#endif
