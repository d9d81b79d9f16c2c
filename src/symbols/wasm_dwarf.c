#include "symbols/wasm_dwarf.h"

#include <elf.h>
#include <string.h>

enum { WASM_HEADER_SIZE = 8, MAX_SIZE_FIELD = 5 };

/* Only what lookups read. Any other section could make libdw open a file of the module's choice. */
static const char *const wanted[] = {
    ".debug_info",     ".debug_abbrev", ".debug_line",   ".debug_line_str",    ".debug_str",
    ".debug_rnglists", ".debug_addr",   ".debug_ranges", ".debug_str_offsets", ".debug_types",
};

ws_bytes ws_wasm_file_section(ws_bytes file, ws_section_id id, const char *name)
{
    ws_cursor c = ws_cursor_of(file, 0);
    ws_cursor_bytes(&c, WASM_HEADER_SIZE);
    while (ws_cursor_left(&c)) {
        uint8_t found = ws_cursor_u8(&c);
        ws_cursor payload = ws_cursor_of(ws_cursor_sized(&c), 0);
        if (!c.error && found == id && (!name || ws_str_is(ws_cursor_name(&payload), name)))
            return ws_cursor_bytes(&payload, ws_cursor_left(&payload));
    }
    return (ws_bytes){0};
}

static void pad(ws_buf *image)
{
    while (image->len % sizeof(uint64_t))
        ws_buf_put_u8(image, 0);
}

static Elf64_Shdr put_section(ws_buf *image, ws_buf *names, const char *name, ws_bytes bytes)
{
    Elf64_Shdr header = {.sh_name = (uint32_t)names->len,
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = image->len,
                         .sh_size = bytes.len,
                         .sh_addralign = 1};
    ws_buf_put(names, name, strlen(name) + 1);
    ws_buf_put(image, bytes.data, bytes.len);
    ws_buf_put_u8(image, 0); /* ends a string that its section does not */
    pad(image);
    return header;
}

static void build_image(ws_buf *image, ws_bytes file)
{
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
    };
    Elf64_Shdr sections[WS_COUNT_OF(wanted) + 2] = {0};
    uint16_t count = 1;
    ws_buf names = {0};
    ws_buf_put_u8(&names, 0);
    ws_buf_put(image, &header, sizeof header);
    for (size_t i = 0; i < WS_COUNT_OF(wanted); i++) {
        ws_bytes bytes = ws_wasm_file_section(file, WS_SECTION_CUSTOM, wanted[i]);
        if (bytes.len)
            sections[count++] = put_section(image, &names, wanted[i], bytes);
    }
    header.e_shstrndx = count;
    sections[count++] =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = image->len, .sh_size = names.len};
    ws_buf_put(image, names.data, names.len);
    ws_buf_free(&names);
    pad(image);
    header.e_shoff = image->len;
    header.e_shnum = count;
    ws_buf_put(image, sections, count * sizeof *sections);
    memcpy(image->data, &header, sizeof header);
}

/* A tool that rewrites code and copies the DWARF leaves units that start in mid-function. */
static bool describes(const ws_wasm_dwarf *dwarf, const ws_module *module)
{
    const ws_ranges *ranges = ws_dwarf_ranges(dwarf->index);
    size_t starts = 0, fitting = 0;
    uint64_t previous_end = 0;
    WS_EACH (range, ranges) {
        bool is_remainder = range->low == previous_end;
        previous_end = range->high;
        if (is_remainder)
            continue;
        starts++;
        uint32_t first = (uint32_t)WS_MIN(range->low, module->bytes.len) + dwarf->code;
        /* Producers differ on whether a function starts at its size or after it. */
        for (uint32_t at = first; at <= first + MAX_SIZE_FIELD; at++) {
            uint32_t func = ws_module_func_at(module, at);
            if (func != WS_NONE) {
                fitting += module->funcs.items[func].body.offset == at;
                break;
            }
        }
    }
    return fitting * 2 >= starts;
}

static bool open_index(ws_wasm_dwarf *out, const ws_module *module, ws_error *err)
{
    elf_version(EV_CURRENT);
    out->elf = elf_memory((char *)out->image.data, out->image.len);
    out->dwarf = out->elf ? dwarf_begin_elf(out->elf, DWARF_C_READ, NULL) : NULL;
    if (!out->dwarf)
        return ws_fail(err, "it cannot be read: %s", out->elf ? dwarf_errmsg(-1) : elf_errmsg(-1));
    out->index = ws_dwarf_new(out->dwarf);
    if (!ws_dwarf_ranges(out->index)->len) {
        const char *damage = ws_dwarf_damage(out->index);
        return ws_fail(err, "%s", damage ? damage : "it describes no code");
    }
    return describes(out, module) ||
           ws_fail(err, "it describes other code; some tool changed the module and not its DWARF");
}

bool ws_wasm_dwarf_open(ws_wasm_dwarf *out, ws_bytes file, const ws_module *module, ws_error *err)
{
    const ws_section *code = ws_module_section(module, WS_SECTION_CODE);
    *out = (ws_wasm_dwarf){.code = code ? code->payload.offset : 0, .file = file};
    build_image(&out->image, file);
    bool ok = open_index(out, module, err);
    if (!ok)
        ws_wasm_dwarf_close(out);
    return ok;
}

void ws_wasm_dwarf_close(ws_wasm_dwarf *dwarf)
{
    ws_dwarf_free(dwarf->index);
    dwarf_end(dwarf->dwarf);
    elf_end(dwarf->elf);
    ws_buf_free(&dwarf->image);
    *dwarf = (ws_wasm_dwarf){0};
}
