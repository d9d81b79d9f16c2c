/* Instruments the modules that pages send, and puts them in the recording. A page gets the code
 * alone: the chunks that describe a module may hold the user's debug files. */
#ifndef WS_RUN_HOSTS_BROWSER_MODULES_H
#define WS_RUN_HOSTS_BROWSER_MODULES_H

#include "base/map.h"
#include "recording/writer.h"
#include "run/hosts/browser/served_debug.h"
#include "run/hosts/browser/server.h"
#include "run/options.h"

enum { WS_LARGEST_PAGE_MODULE = 256 << 20 };

typedef struct ws_page_modules {
    const ws_tool_options *options;
    ws_writer *writer;
    const ws_server *server; /* whose files have their debug files beside them, or NULL */
    ws_map recorded;         /* by id */
    ws_served_debug searches;

    /* Private: the latest results, since each thread and each reload asks again. */
    ws_map kept; /* by id: an index of `results` */
    WS_VEC(ws_buf) results;
    size_t kept_size;
} ws_page_modules;

/* `name` and `url` are the page's word. Sets `*id` for ws_page_module_code. */
bool ws_page_module_add(ws_page_modules *modules, ws_agents *agents, const ws_target *target,
                        ws_bytes original, const char *name, const char *url, uint64_t *id,
                        ws_error *err);
/* The instrumented form. It is empty if many others have been added since. */
ws_bytes ws_page_module_code(const ws_page_modules *modules, uint64_t id);
void ws_page_modules_free(ws_page_modules *modules);

#endif
