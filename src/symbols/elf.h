/* The names and source lines of one ELF file. One thread at a time. */
#ifndef WS_SYMBOLS_ELF_H
#define WS_SYMBOLS_ELF_H

#include <stdbool.h>

#include "symbols/source.h"

typedef struct ws_elf ws_elf;

/* Borrows `fd`, which may be -1 or no ELF file: then nothing has a name. `path` is where the file
 * was found. A separate debug file is looked for by build id and by .gnu_debuglink. */
ws_elf *ws_elf_open(int fd, const char *path);
/* Accepts NULL. */
void ws_elf_close(ws_elf *elf);

/* Addresses are the file's own. This gives the demangled name of the function that holds one, valid
 * until the next call, and sets `*start` to its first address. Without a symbol the name is
 * "FILE+0xSTART", or "[FILE]" if even the function's bounds are unknown. */
const char *ws_elf_function(ws_elf *elf, uint64_t address, uint64_t *start);

/* Loads DWARF, which is slow, and asks debuginfod for it if $DEBUGINFOD_URLS is set. That may give
 * more functions a name. Returns whether there is any. */
bool ws_elf_load_lines(ws_elf *elf);
/* After that returned true: as ws_dwarf_frames. */
void ws_elf_frames(ws_elf *elf, uint64_t address, ws_source_frames *frames);
/* As stored, so perhaps compressed; 0 without any. It tells what ws_elf_load_lines will cost. */
uint64_t ws_elf_debug_info_size(ws_elf *elf);

#endif
