/* Finds the separate debug file of an ELF file. */
#ifndef WS_SYMBOLS_ELF_DEBUG_FILE_H
#define WS_SYMBOLS_ELF_DEBUG_FILE_H

#include <libelf.h>

/* Both return an open descriptor, or -1. The first looks on this machine: by build id under each
 * directory of $WASMSCOPE_DEBUG_DIRS and /usr/lib/debug, then by .gnu_debuglink. */
int ws_elf_find_debug_file(Elf *elf, const char *path);
/* Does nothing unless $DEBUGINFOD_URLS is set and libdebuginfod is installed. */
int ws_elf_fetch_debug_file(Elf *elf);

#endif
