/* Checkpoints of the decoder, in a file of the user's cache. They are only an aid: if the file
 * cannot be read or written, decoding starts further back. */
#ifndef WS_REPLAY_INDEX_H
#define WS_REPLAY_INDEX_H

#include "replay/machine.h"

/* The fewest steps between two checkpoints. A shorter trace needs no index. */
enum { WS_INDEX_INTERVAL = 1 << 23 };

typedef struct ws_index ws_index;

/* With a NULL `path`, or one that cannot be opened, the index stays empty. */
ws_index *ws_index_open(const char *path);
/* Accepts NULL. */
void ws_index_close(ws_index *index);

/* Saves the state of a settled machine, if it is far enough past the last checkpoint. */
void ws_index_offer(ws_index *index, ws_machine *m);
/* Brings the machine to the last checkpoint at or before `step`, or to the start, unless it is
 * already between there and `step`. */
void ws_index_approach(ws_index *index, ws_machine *m, uint64_t step);
/* A step at or after `from` before which the watched bytes are known not to be written. */
uint64_t ws_index_quiet_until(const ws_index *index, uint64_t from, const ws_watch *watch);
/* The last checkpoint's step below `step`, or 0. */
uint64_t ws_index_step_before(const ws_index *index, uint64_t step);

#endif
