/* Suppression files, applied to the findings in findings.wscope. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_set_input((ws_bytes){data, size});
    fuzz_command("report findings.wscope --json --suppressions INPUT");
    return 0;
}
