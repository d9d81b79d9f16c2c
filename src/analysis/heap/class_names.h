/* Names for AssemblyScript's class ids. A module lists none, but its functions' names give most. */
#ifndef WS_ANALYSIS_HEAP_CLASS_NAMES_H
#define WS_ANALYSIS_HEAP_CLASS_NAMES_H

#include "analysis/analysis.h"

/* A zeroed one is empty. */
typedef struct ws_class_names {
    ws_map modules; /* those that have been read */
    ws_map ids;     /* (module, id) to an index into `names` */
    ws_text_vec names;
} ws_class_names;

/* Such as "Array<String>", or else "class 7". The text lives as long as the analysis. */
const char *ws_class_name(ws_class_names *names, ws_analysis *analysis, uint32_t module,
                          uint32_t id);
void ws_class_names_free(ws_class_names *names);

#endif
