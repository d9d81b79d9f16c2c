/* WASI has no non-local jumps. This lets a program that only jumps on errors build and run. */
#ifndef WASI_SETJMP_H
#define WASI_SETJMP_H

typedef int jmp_buf[1];

#define setjmp(buffer) 0
#define longjmp(buffer, value) __builtin_trap()

#endif
