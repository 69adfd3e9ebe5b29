// A worker's end of the streams. A CPU device's memory is sent and received in place; a GPU's, and
// rows with gaps between them, pass piece by piece through a ring.
#ifndef LIGHTER_WORKER_CLUSTER_STREAMS_H
#define LIGHTER_WORKER_CLUSTER_STREAMS_H

#include "../server.h"

// Before the first stream.
void lt_streams_prepare(int rank_count);

lt_stream_taker lt_streams_take;

#endif
