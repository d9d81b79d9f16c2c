/* The steps of opening a recording. Private to this folder. */
#ifndef WS_RECORDING_INDEX_H
#define WS_RECORDING_INDEX_H

#include "recording/recording.h"

/* Fills `chunks` from the file's bytes, stepping over damage. */
bool ws_recording_scan(ws_recording *recording, ws_bytes bytes, ws_error *err);
/* Replaces the pieces of `--host exports` among them with ordinary chunks. Fails if the module that
 * made them cannot be found. */
bool ws_recording_join_pieces(ws_recording *recording, ws_error *err);
/* Reads the generic chunks into the other members. */
void ws_recording_index(ws_recording *recording);

/* The index of the module with this id, which is added if it is new. */
uint32_t ws_recording_add_module(ws_recording *recording, uint64_t id);

#endif
