/* Copies what a call's pointers point to into the stream. A bad pointer gives no record. */
#include "format/calls.h"
#include "guest/abi.h"

/* Where up to WS_CALLS_MAX_TEXT bytes may go. */
static uint8_t *begin_text(void)
{
    ws_guest_region *stream = first_region();
    if (stream->end - stream->begin >= WS_CALLS_BUFFER)
        host_drain(stream);
    return stream->end + WS_CALLS_NOTE_HEAD;
}

static void end_text(uint32_t slot, uint32_t size, bool cut)
{
    ws_guest_region *stream = first_region();
    uint32_t operand = cut ? slot | WS_TEXT_CUT : slot;
    stream->end[0] = WS_NOTE_TEXT << WS_CALLS_FORM_BITS | WS_CALLS_NOTE;
    __builtin_memcpy(stream->end + 1, &operand, sizeof operand);
    __builtin_memcpy(stream->end + 1 + sizeof operand, &size, sizeof size);
    stream_publish(stream, stream->end + WS_CALLS_NOTE_HEAD + size);
}

static bool fits(uint64_t address, uint64_t length)
{
    uint64_t size = guest_size();
    return address <= size && length <= size - address;
}

WS_GUEST_EXPORT void calls_string(uint64_t address, uint32_t slot, uint32_t limit);
void calls_string(uint64_t address, uint32_t slot, uint32_t limit)
{
    uint64_t size = guest_size();
    if (!address || address >= size)
        return;
    uint8_t *text = begin_text();
    uint32_t length = 0, byte = 1;
    while (address + length < size && (byte = guest_load8(address + length)) && length < limit)
        text[length++] = (uint8_t)byte;
    end_text(slot, length, byte != 0);
}

WS_GUEST_EXPORT void calls_bytes(uint64_t address, uint64_t length, uint32_t slot, uint32_t limit);
void calls_bytes(uint64_t address, uint64_t length, uint32_t slot, uint32_t limit)
{
    uint32_t kept = length < limit ? (uint32_t)length : limit;
    if (!fits(address, kept))
        return;
    guest_read(begin_text(), address, kept);
    end_text(slot, kept, kept < length);
}

/* The buffers of a WASI iovec array, joined: no more than `total` bytes of them. */
WS_GUEST_EXPORT void calls_iovecs(uint64_t array, uint64_t count, uint64_t total, uint32_t slot,
                                  uint32_t limit);
void calls_iovecs(uint64_t array, uint64_t count, uint64_t total, uint32_t slot, uint32_t limit)
{
    if (!fits(array, count * 8))
        return;
    uint8_t *text = begin_text();
    uint32_t kept = 0;
    bool cut = false;
    for (uint64_t i = 0; i < count && kept < total && !cut; i++) {
        uint32_t address = guest_load32(array + i * 8), length = guest_load32(array + i * 8 + 4);
        length = length < total - kept ? length : (uint32_t)(total - kept);
        cut = length > limit - kept;
        length = cut ? limit - kept : length;
        if (!fits(address, length))
            return;
        guest_read(text + kept, address, length);
        kept += length;
    }
    end_text(slot, kept, cut);
}

/* The u32 at an address, or 0. */
WS_GUEST_EXPORT uint64_t calls_count(uint64_t address);
uint64_t calls_count(uint64_t address)
{
    return fits(address, 4) ? guest_load32(address) : 0;
}

/* The values of a component's function make one text: see docs/formats/calls.md. */
static struct {
    uint8_t *text;
    uint32_t size, limit;
    bool full;
} value;

WS_GUEST_EXPORT void calls_value_begin(uint32_t limit);
void calls_value_begin(uint32_t limit)
{
    value.text = begin_text();
    value.size = 0;
    value.limit = limit;
    value.full = false;
}

WS_GUEST_EXPORT void calls_value_word(uint64_t word);
void calls_value_word(uint64_t word)
{
    enum { LONGEST = 10 };
    if ((value.full |= value.size + LONGEST > WS_CALLS_MAX_TEXT))
        return;
    for (; word >= 0x80; word >>= 7)
        value.text[value.size++] = (uint8_t)(word | 0x80);
    value.text[value.size++] = (uint8_t)word;
}

WS_GUEST_EXPORT void calls_value_bytes(uint64_t address, uint64_t length);
void calls_value_bytes(uint64_t address, uint64_t length)
{
    enum { LENGTHS = 32 };
    uint32_t room = WS_CALLS_MAX_TEXT - value.size, kept = value.limit;
    room = room > LENGTHS ? room - LENGTHS : 0;
    kept = room < kept ? room : kept;
    kept = length < kept ? (uint32_t)length : kept;
    calls_value_word(length);
    calls_value_word(kept);
    if (value.full)
        return;
    guest_read(value.text + value.size, address, kept);
    value.size += kept;
}

WS_GUEST_EXPORT void calls_value_end(void);
void calls_value_end(void)
{
    end_text(WS_CALLS_WIT_SLOT, value.size, value.full);
}
