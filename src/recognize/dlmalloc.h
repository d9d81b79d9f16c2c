/* What is peculiar to dlmalloc, in C and in Rust. */
#ifndef WS_RECOGNIZE_DLMALLOC_H
#define WS_RECOGNIZE_DLMALLOC_H

#include "recognize/family.h"

/* The function that has the shape of dlmalloc's malloc, or WS_NONE. It is a candidate even where
 * the host grows the memory, and the run-time can confirm it where a trial cannot. */
uint32_t ws_dlmalloc_by_shape(const ws_facts *facts);
/* Whether a function starts from the header of its only parameter, as `free` does. */
bool ws_dlmalloc_frees(const ws_facts *facts, uint32_t func);
/* Whether a function has the parameters of `realloc`, and rounds up the second as a request. */
bool ws_dlmalloc_reallocates(const ws_facts *facts, uint32_t func);
/* In some Rust builds, each step on a chunk, down to reading its size, is a function. */
bool ws_dlmalloc_is_outlined(const ws_facts *facts, uint32_t malloc_func);
/* Whether a function panics if a chunk is much larger than the size that came with its pointer, as
 * Rust's dlmalloc does from release 0.2.5 on. */
bool ws_dlmalloc_validates(const ws_facts *facts, uint32_t func);
/* Whether the instructions at `at` compare a local with dlmalloc's smallest request. */
bool ws_dlmalloc_rounds_request(const ws_body *body, uint32_t at);

#endif
