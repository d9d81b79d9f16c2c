/* Tells a module from the files that people mistake for one. */
#include <string.h>

#include "wasm/decode.h"
#include "wasm/limits.h"

typedef struct mistake {
    const char *magic, *what, *hint;
} mistake;

static mistake mistaken_file(ws_str start)
{
    static const mistake binaries[] = {
        {"\x1f\x8b", "it is compressed with gzip",
         "unpack it first, as in: gunzip -c FILE > app.wasm"},
        {"\x28\xb5\x2f\xfd", "it is compressed with zstd", "unpack it first, with unzstd"},
        {"PK\x03\x04", "it is a zip archive", "unpack the .wasm from it"},
        {"\177ELF", "it is a native or precompiled program",
         "to sample one, use: wasmscope profile -- PROGRAM"},
        {"!<arch>", "it is a static library", "link it into a program first"},
        {"BC\xc0\xde", "it is LLVM bitcode", "link it into a program first"},
        {"version https://git-lfs", "it is a Git LFS pointer",
         "fetch the real file with: git lfs pull"},
        {"AGFzbQ", "it is a module in base64", "decode it first, with: base64 -d"},
    };
    for (size_t i = 0; i < WS_COUNT_OF(binaries); i++) {
        if (ws_str_starts(start, binaries[i].magic))
            return binaries[i];
    }
    start = ws_str_trim(start);
    if (ws_str_starts(start, "<"))
        return (mistake){
            .what =
                "it is an HTML or XML page, often a server's error saved in place of the module",
            "download it again"};
    if (ws_str_starts(start, ";;") ||
        (ws_str_starts(start, "(") && !ws_str_starts(start, "(function") &&
         !ws_str_starts(start, "((")))
        return (mistake){.what = "it is in the text format (.wat)",
                         "convert it first, as in: wat2wasm app.wat"};
    if (start.len && !memchr(start.data, 0, start.len))
        return (mistake){.what = "it does not start with \\0asm, and looks like text",
                         "to watch a script, put its command after --, as in: -- node app.js"};
    return (mistake){.what = "it does not start with \\0asm", ""};
}

bool ws_decode_header(ws_bytes bytes, ws_error *err)
{
    enum { COMPONENT_LAYER = 1 };
    if (bytes.len == 0)
        return ws_fail(err, "offset 0x0: not a WebAssembly module: the file is empty");
    if (memcmp(bytes.data, "\0asm", WS_MIN(bytes.len, 4)) != 0) {
        ws_str start = {(const char *)bytes.data, WS_MIN(bytes.len, 512)};
        mistake found = mistaken_file(start);
        return ws_fail_as(err, WS_ERROR_WRONG_FILE, "offset 0x0: not a WebAssembly module: %s",
                          found.what) ||
               ws_advise(err, "%s", found.hint);
    }
    if (bytes.len < 8)
        return ws_fail(err, "offset 0x%zx: unexpected end of input", bytes.len);
    uint32_t version = 0;
    memcpy(&version, bytes.data + 4, sizeof version);
    if (version >> 16 == COMPONENT_LAYER)
        return ws_fail_as(err, WS_ERROR_UNSUPPORTED,
                          "offset 0x4: this is a component, not a core module") ||
               ws_advise(err, "run it as it is, as in: wasmscope count FILE");
    if (version != 1)
        return ws_fail(err, "offset 0x4: unknown binary version %u", version);
    if (bytes.len > WS_MAX_MODULE_BYTES)
        return ws_fail(err, "offset 0x0: the module is larger than our limit of 2 GiB");
    return true;
}
