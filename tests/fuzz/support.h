/* What the fuzz targets share. Each runs in the directory that seeds.mjs filled. */
#ifndef FUZZ_SUPPORT_H
#define FUZZ_SUPPORT_H

#include "base/buf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Puts the bytes in a file in memory, for which the word INPUT stands in a command. */
void fuzz_set_input(ws_bytes bytes);
/* Runs a command of ours in this process and gives its exit status. Spaces divide the words. */
int fuzz_command(const char *line);

/* Makes the bytes of a file from the seeds' directory last as long as the process. */
ws_bytes fuzz_companion(const char *name);

/* Reports a wrong result as a crash. */
_Noreturn void fuzz_fail(const char *what, const char *detail);

#endif
