/* A second process of this program, which works on some bytes beside us. It ends when we do, unless
 * it is released. It is in a process group of its own, and has none of our streams. */
#ifndef WS_OS_HELPER_H
#define WS_OS_HELPER_H

#include "base/file.h"

/* Start with a zeroed one. */
typedef struct ws_helper {
    uint32_t id; /* 0 unless it runs */
    int lifeline, lock;
} ws_helper;

/* Runs `wasmscope COMMAND`. Among the helpers that name one `lock` file, only one is ever released
 * at a time. Each ends when that file is deleted. */
bool ws_helper_start(ws_helper *helper, const char *command, ws_bytes input, const char *lock);
/* Whether it is still at work. */
bool ws_helper_runs(ws_helper *helper);
void ws_helper_wait(ws_helper *helper);
void ws_helper_stop(ws_helper *helper);
/* Lets it outlive us, at the lowest priority, and returns its process id. If another one holds the
 * lock, this stops it and returns 0. */
uint32_t ws_helper_release(ws_helper *helper);

/* The helper's first call. False if this process was started otherwise. */
bool ws_helper_begin(ws_file *input);

/* Whether `attempt` returns, and does not abort. It runs in a copy of this process. */
bool ws_survives(void (*attempt)(void));

#endif
