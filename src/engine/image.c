#include "engine/image.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "os/inspect.h"

static ws_bytes slice(ws_bytes whole, uint64_t offset, uint64_t size)
{
    if (offset > whole.len || size > whole.len - offset)
        return (ws_bytes){0};
    return (ws_bytes){whole.data + offset, size};
}

static Elf64_Shdr section_header(ws_bytes image, const Elf64_Ehdr *file, size_t index)
{
    Elf64_Shdr header = {0};
    ws_bytes bytes = slice(image, file->e_shoff + index * sizeof header, sizeof header);
    if (bytes.data)
        memcpy(&header, bytes.data, sizeof header);
    return header;
}

ws_bytes ws_image_section(ws_bytes image, const char *name)
{
    Elf64_Ehdr file;
    if (image.len < sizeof file || memcmp(image.data, ELFMAG, SELFMAG) != 0)
        return (ws_bytes){0};
    memcpy(&file, image.data, sizeof file);
    Elf64_Shdr strings = section_header(image, &file, file.e_shstrndx);
    for (size_t i = 0; i < file.e_shnum; i++) {
        Elf64_Shdr header = section_header(image, &file, i);
        ws_bytes its_name = slice(image, strings.sh_offset + header.sh_name, strlen(name) + 1);
        if (its_name.data && memcmp(its_name.data, name, its_name.len) == 0)
            return slice(image, header.sh_offset, header.sh_size);
    }
    return (ws_bytes){0};
}

typedef struct search {
    ws_bytes text;
    const uint8_t *found;
} search;

static void try_mapping(void *context, const ws_map_event *mapping)
{
    search *s = context;
    const uint8_t *start = (const uint8_t *)mapping->start; // NOLINT(performance-no-int-to-ptr)
    size_t size = mapping->end - mapping->start;
    bool is_kernels = mapping->path && *mapping->path == '[';
    if (!is_kernels && size >= s->text.len && memcmp(start, s->text.data, s->text.len) == 0)
        s->found = start;
}

ws_bytes ws_image_in_memory(ws_bytes copy)
{
    search s = {ws_image_section(copy, ".text")};
    if (s.text.len)
        ws_each_mapping((uint32_t)getpid(), try_mapping, &s);
    return s.found ? (ws_bytes){s.found - (s.text.data - copy.data), copy.len} : (ws_bytes){0};
}

ws_code_map ws_code_map_of(ws_bytes image)
{
    return (ws_code_map){ws_image_section(image, ".text"),
                         ws_image_section(image, ".wasmtime.addrmap")};
}

/* The address map is a u32 count of entries, a u32 count of blocks, each block's first address and
 * the place of its body (both u32), and the bodies. */
enum { BLOCK_ENTRIES = 128, INDEX_ROW = 8 };

/* An entry is a ULEB: twice the step in address, plus 1 if it has no offset. Then comes the offset,
 * a ULEB for the block's first and a signed step for the others. */
static uint32_t search_block(ws_cursor body, uint64_t entries, uint64_t address, uint64_t wanted)
{
    uint32_t found = WS_NONE, last = WS_NONE;
    for (; entries && !body.error; entries--) {
        uint64_t token = ws_cursor_uleb(&body);
        address += token >> 1;
        if (address > wanted)
            break;
        if (token & 1)
            found = WS_NONE;
        else if (last == WS_NONE)
            found = last = ws_cursor_uleb32(&body);
        else
            found = last += (uint32_t)ws_cursor_sleb(&body);
    }
    return body.error ? WS_NONE : found;
}

uint32_t ws_code_map_lookup(const ws_code_map *map, uintptr_t pc)
{
    if (!ws_code_map_holds(map, pc))
        return WS_NONE;
    uint64_t wanted = pc - (uintptr_t)map->text.data;
    ws_cursor c = ws_cursor_of(map->addresses, 0);
    uint64_t entries = ws_cursor_u32(&c);
    size_t low = 0, high = ws_cursor_u32(&c);
    ws_bytes index = ws_cursor_bytes(&c, high * INDEX_ROW);
    uint32_t first = 0, body = 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        ws_cursor row = ws_cursor_of(slice(index, middle * INDEX_ROW, INDEX_ROW), 0);
        uint32_t address = ws_cursor_u32(&row);
        if (address > wanted) {
            high = middle;
        } else {
            low = middle + 1;
            first = address;
            body = ws_cursor_u32(&row);
        }
    }
    if (!low)
        return WS_NONE;
    ws_cursor_bytes(&c, body);
    return search_block(c, WS_MIN(entries - (low - 1) * BLOCK_ENTRIES, BLOCK_ENTRIES), first,
                        wanted);
}
