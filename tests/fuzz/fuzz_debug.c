/* Debug info: a module with DWARF or a name section, on its own and as the twin of another. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_set_input((ws_bytes){data, size});
    if (fuzz_command("symbolize --functions INPUT") == 0) {
        fuzz_command("symbolize --every 7 INPUT");
        fuzz_command("symbolize --toolchain INPUT");
        fuzz_command("symbolize --every 50 --symbols INPUT stripped.wasm");
    }
    return 0;
}
