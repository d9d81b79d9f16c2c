/* The formats of `export`, and the questions of `query`. */
#ifndef WS_REPORT_EXPORT_H
#define WS_REPORT_EXPORT_H

#include "report/report.h"

/* A format defines `const ws_export_format ws_format_NAME` in a file of its own, and adds
 * WS_FORMAT(NAME) to registry.def. */
typedef struct ws_export_format {
    const char *name, *summary;
    const char *tool; /* the only one whose recordings it takes, or NULL */
    bool binary;      /* it is never written to a terminal */
    /* Exactly one of these. The second gets an analysis that is not built. */
    bool (*write_profile)(const ws_selection *selection, ws_out *out, ws_error *err);
    bool (*write)(ws_analysis *analysis, ws_out *out, ws_error *err);
    bool coarse; /* it can do with ws_analysis.coarse */
    /* How its files start, as for ws_file_kind. A binary one is gzipped. */
    const char *pattern;
    ws_str magic;   /* in place of that */
    bool shareable; /* it holds only names and figures, so its files need not be private */
} ws_export_format;

/* A question defines `const ws_question ws_question_NAME` and adds WS_QUESTION(NAME) to
 * registry.def. Its options go in src/cli/reading/query.c. */
typedef struct ws_question {
    const char *name;
    const char *usage; /* its operands; may be NULL */
    const char *summary;
    const char *tools; /* whose recordings can answer it, such as "heap check" */
    /* The analysis is not built, and --json is in its options. `operands` follow the question's
     * name, and end with NULL. The caller prints the warnings afterwards, on stderr. */
    ws_verdict (*answer)(ws_analysis *analysis, char *const *operands, ws_out *out, ws_error *err);
    /* For a file that is no recording, such as an export. May be NULL. */
    ws_verdict (*answer_file)(const char *path, const ws_read_options *options, ws_out *out,
                              ws_error *err);
} ws_question;

/* Each ends with NULL. */
extern const ws_export_format *const ws_export_formats[];
extern const ws_question *const ws_questions[];

#endif
