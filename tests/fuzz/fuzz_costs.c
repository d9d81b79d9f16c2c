/* Files of costs, for `count --weights`. */
#include "plans/weights.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ws_weights weights;
    ws_error err;
    ws_weights_parse(&weights, (ws_str){(const char *)data, size}, &err);
    return 0;
}
