/* Has the browser load a file as its own developer tools do, so that the page sees no request. */
#ifndef WS_RUN_HOSTS_BROWSER_DOWNLOAD_H
#define WS_RUN_HOSTS_BROWSER_DOWNLOAD_H

#include "run/hosts/browser/agents.h"

typedef struct ws_download {
    size_t limit;     /* in bytes */
    uint32_t command; /* whose response is awaited, or 0 */
    ws_buf contents;  /* the owner frees it */

    /* Private. */
    ws_devtools_id session, frame, stream;
} ws_download;

/* For files that are loaded with the cookies of that page, or of that worker's page. */
ws_download ws_download_for(const ws_target *target, size_t limit);
void ws_download_start(ws_download *download, ws_devtools *pipe, const char *url);
/* Takes the response to `command`, and gives whether the file is whole. If it is not and `command`
 * is now 0, the download has failed. */
bool ws_download_take(ws_download *download, ws_devtools *pipe, const json_t *response);

/* The length of "https://host:port"; 0 for any other kind of URL, or for one with credentials. */
size_t ws_origin_length(const char *url);
ws_str ws_without_query(const char *url);
/* Where a link in the file at `base` leads, to free(); NULL if that is another origin. */
char *ws_link_within_origin(const char *base, const char *link);
/* The URL as a path from the site's root, which is often that of the project. Free it. */
char *ws_path_in_site(const char *url);

#endif
