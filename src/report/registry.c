/* The tables that registry.def lists. */
#include "report/export.h"

#define WS_FORMAT(name) extern const ws_export_format ws_format_##name;
#define WS_QUESTION(name) extern const ws_question ws_question_##name;
#include "report/registry.def"
#undef WS_FORMAT
#undef WS_QUESTION

#define WS_FORMAT(name) &ws_format_##name,
#define WS_QUESTION(name)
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
