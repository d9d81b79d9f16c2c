#include "symbols/elf.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "symbols/demangle.h"
#include "symbols/dwarf.h"
#include "symbols/elf_debug_file.h"

typedef struct symbol {
    uint64_t start, end;
    const char *name;
    unsigned rank; /* among the names of one address, the lowest is shown */
} symbol;

enum { UNSIZED = 8 }; /* in a rank */

struct ws_elf {
    char *path;
    Elf *main, *debug;
    int debug_fd;
    WS_VEC(symbol) symbols; /* by start, one for each */
    ws_u64_vec starts;      /* of functions in the unwind table, in order */
    Dwarf *dwarf;
    ws_dwarf *lines;
    ws_buf name;
};

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && !strcmp(name, wanted) && header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

static bool has_dwarf(Elf *elf)
{
    GElf_Shdr header;
    return find_section(elf, ".debug_info", &header) || find_section(elf, ".zdebug_info", &header);
}

/* So that malloc wins over __libc_malloc and its local aliases. */
static unsigned rank_of(const GElf_Sym *entry, const char *name)
{
    size_t underscores = WS_MIN(strspn(name, "_"), 3);
    bool local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
    return (entry->st_size ? 0U : UNSIZED) | (unsigned)local << 2 | (unsigned)underscores;
}

static bool read_symbols(ws_elf *elf, Elf *from, const char *table)
{
    GElf_Shdr header, home;
    Elf_Scn *section = find_section(from, table, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
        /* Assembly often gives neither a type nor a size. */
        if (!(is_function || (type == STT_NOTYPE && GELF_ST_BIND(entry.st_info) != STB_LOCAL)) ||
            !gelf_getshdr(elf_getscn(from, entry.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        const char *name = elf_strptr(from, header.sh_link, entry.st_name);
        uint64_t end = entry.st_size ? entry.st_value + entry.st_size : home.sh_addr + home.sh_size;
        if (name && *name)
            WS_PUSH(&elf->symbols, (symbol){entry.st_value, end, name, rank_of(&entry, name)});
    }
    return data != NULL;
}

/* Of two names for one address. */
static bool is_better(const symbol *a, const symbol *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank;
    size_t a_len = strcspn(a->name, "@"), b_len = strcspn(b->name, "@");
    return a_len != b_len ? a_len < b_len : strcmp(a->name, b->name) < 0;
}

/* A radix sort: with a library as large as Node's, qsort is a tenth of a short run. */
static void sort_by_start(symbol *symbols, size_t count)
{
    enum { BITS = 11, DIGITS = 1 << BITS };
    uint64_t used = 0;
    for (size_t i = 0; i < count; i++)
        used |= symbols[i].start;
    symbol *sorted = ws_alloc(count, sizeof *sorted);
    for (unsigned shift = 0; shift < 64 && used >> shift; shift += BITS) {
        size_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[(symbols[i].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            sorted[next[(symbols[i].start >> shift) % DIGITS]++] = symbols[i];
        memcpy(symbols, sorted, count * sizeof *sorted);
    }
    free(sorted);
}

static void load_symbols(ws_elf *elf)
{
    elf->symbols.len = 0;
    if (!read_symbols(elf, elf->main, ".symtab") && !read_symbols(elf, elf->debug, ".symtab"))
        read_symbols(elf, elf->main, ".dynsym");
    sort_by_start(elf->symbols.items, elf->symbols.len);
    size_t kept = 0;
    WS_EACH (each, &elf->symbols) {
        if (!kept || elf->symbols.items[kept - 1].start != each->start)
            elf->symbols.items[kept++] = *each;
        else if (is_better(each, &elf->symbols.items[kept - 1]))
            elf->symbols.items[kept - 1] = *each;
    }
    elf->symbols.len = kept;
}

/* .eh_frame_hdr lists where each function starts, even in a stripped file. Every linker writes it
 * with the same encodings. */
static void load_starts(ws_elf *elf)
{
    static const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                    DW_EH_PE_datarel | DW_EH_PE_sdata4};
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf->main, ".eh_frame_hdr", &header);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data || data->d_size < sizeof usual || memcmp(data->d_buf, usual, sizeof usual) != 0)
        return;
    ws_cursor c = ws_cursor_of((ws_bytes){data->d_buf, data->d_size}, 0);
    ws_cursor_bytes(&c, sizeof usual + 4);
    for (uint32_t count = ws_cursor_u32(&c); count && ws_cursor_left(&c) >= 8; count--) {
        int32_t distance = (int32_t)ws_cursor_u32(&c);
        WS_PUSH(&elf->starts, header.sh_addr + (uint64_t)(int64_t)distance);
        ws_cursor_u32(&c);
    }
}

static void use_debug_file(ws_elf *elf, int fd)
{
    elf->debug_fd = fd;
    elf->debug = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
}

ws_elf *ws_elf_open(int fd, const char *path)
{
    ws_elf *elf = ws_alloc(1, sizeof *elf);
    elf->path = ws_strdup(path);
    elf_version(EV_CURRENT);
    /* Read, not mapped: a build may overwrite the file while we run. */
    elf->main = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    bool stripped = elf->main && !has_dwarf(elf->main);
    use_debug_file(elf, stripped ? ws_elf_find_debug_file(elf->main, path) : -1);
    load_symbols(elf);
    load_starts(elf);
    return elf;
}

void ws_elf_close(ws_elf *elf)
{
    if (!elf)
        return;
    ws_dwarf_free(elf->lines);
    dwarf_end(elf->dwarf);
    elf_end(elf->main);
    elf_end(elf->debug);
    if (elf->debug_fd >= 0)
        close(elf->debug_fd);
    WS_FREE(&elf->symbols);
    WS_FREE(&elf->starts);
    ws_buf_free(&elf->name);
    free(elf->path);
    free(elf);
}

static bool is_in_plt(ws_elf *elf, uint64_t address, uint64_t *start)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Shdr header;
    for (size_t i = 0; i < WS_COUNT_OF(sections); i++) {
        if (find_section(elf->main, sections[i], &header) &&
            address - header.sh_addr < header.sh_size) {
            *start = header.sh_addr;
            return true;
        }
    }
    return false;
}

const char *ws_elf_function(ws_elf *elf, uint64_t address, uint64_t *start)
{
    size_t before = WS_COUNT_WHILE(at, elf->symbols.items, elf->symbols.len, at->start <= address);
    const symbol *found = before ? &elf->symbols.items[before - 1] : NULL;
    before = WS_COUNT_WHILE(at, elf->starts.items, elf->starts.len, *at <= address);
    *start = before ? elf->starts.items[before - 1] : 0;

    const char *file = ws_path_base(elf->path);
    elf->name.len = 0;
    /* A symbol without a size ends where the next function starts. */
    if (found && address < found->end && (found->rank < UNSIZED || *start <= found->start)) {
        *start = found->start;
        ws_demangle(&elf->name, (ws_str){found->name, strcspn(found->name, "@")});
    } else if (is_in_plt(elf, address, start)) {
        ws_buf_printf(&elf->name, "[%s: plt]", file);
    } else if (*start && !(found && found->start >= *start)) {
        ws_buf_printf(&elf->name, "%s+0x%" PRIx64, file, *start);
    } else {
        *start = 0;
        ws_buf_printf(&elf->name, file[0] == '[' ? "%s" : "[%s]", file);
    }
    return ws_buf_text(&elf->name);
}

uint64_t ws_elf_debug_info_size(ws_elf *elf)
{
    GElf_Shdr header;
    bool found = find_section(elf->debug, ".debug_info", &header) ||
                 find_section(elf->main, ".debug_info", &header);
    return found ? header.sh_size : 0;
}

bool ws_elf_load_lines(ws_elf *elf)
{
    if (elf->lines || !elf->main)
        return elf->lines != NULL;
    if (!has_dwarf(elf->main) && elf->debug_fd < 0) {
        use_debug_file(elf, ws_elf_fetch_debug_file(elf->main));
        if (elf->debug)
            load_symbols(elf);
    }
    Elf *from = has_dwarf(elf->debug) ? elf->debug : elf->main;
    if (has_dwarf(from) && (elf->dwarf = dwarf_begin_elf(from, DWARF_C_READ, NULL)))
        elf->lines = ws_dwarf_new(elf->dwarf);
    return elf->lines != NULL;
}

void ws_elf_frames(ws_elf *elf, uint64_t address, ws_source_frames *frames)
{
    ws_dwarf_frames(elf->lines, address, frames);
}
