/* The tables that registry.def lists. */
#include <string.h>

#include "report/export.h"

#define WS_REPORTER(name) extern const ws_reporter ws_reporter_##name;
#define WS_FORMAT(name) extern const ws_export_format ws_format_##name;
#define WS_QUESTION(name) extern const ws_question ws_question_##name;
#include "report/registry.def"
#undef WS_REPORTER
#undef WS_FORMAT
#undef WS_QUESTION

#define WS_REPORTER(name) &ws_reporter_##name,
#define WS_FORMAT(name)
#define WS_QUESTION(name)
static const ws_reporter *const reporters[] = {
#include "report/registry.def"
    NULL,
};
#undef WS_REPORTER
#undef WS_FORMAT

#define WS_REPORTER(name)
#define WS_FORMAT(name) &ws_format_##name,
const ws_export_format *const ws_export_formats[] = {
#include "report/registry.def"
    NULL,
};
#undef WS_FORMAT
#undef WS_QUESTION

#define WS_FORMAT(name)
#define WS_QUESTION(name) &ws_question_##name,
const ws_question *const ws_questions[] = {
#include "report/registry.def"
    NULL,
};

const ws_reporter *ws_reporter_of(const ws_analysis *analysis)
{
    static const ws_reporter plain;
    for (const ws_reporter *const *reporter = reporters; *reporter; reporter++) {
        if (strcmp((*reporter)->tool, analysis->tool->name) == 0)
            return *reporter;
    }
    return &plain;
}
