#include "report/sections.h"

{
    (void)report, (void)json;
    ws_fail(err, "--function is not available");
    return WS_VERDICT_USAGE;
}
