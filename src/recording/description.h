/* Finds the chunks that the pieces of `--host exports` leave out. Private to this folder. */
#ifndef WS_RECORDING_DESCRIPTION_H
#define WS_RECORDING_DESCRIPTION_H

#include "recording/recording.h"

/* Looks in the instrumented module at `path`, in the modules beside the recording and in the
 * working directory, and in the cache. `id` is the hash of what is sought, which lasts as long as
 * the recording. Empty if it is nowhere. */
ws_bytes ws_find_description(ws_recording *recording, uint64_t id, const char *path);

#endif
