#include "report/sections.h"

ws_verdict ws_report_tree(const ws_report *report, ws_json *json, ws_error *err)
{
    (void)report, (void)json;
    ws_fail(err, "--tree is not available");
    return WS_VERDICT_USAGE;
}

ws_verdict ws_report_function(const ws_report *report, ws_json *json, ws_error *err)
{
    (void)report, (void)json;
    ws_fail(err, "--function is not available");
    return WS_VERDICT_USAGE;
}
