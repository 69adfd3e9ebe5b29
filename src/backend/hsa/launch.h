// A kernel's arguments and its dispatch packet.
#ifndef LIGHTER_BACKEND_HSA_LAUNCH_H
#define LIGHTER_BACKEND_HSA_LAUNCH_H

#include "backend/hsa/stream.h"

LT_MUST_USE lt_status lt_hsa_launch(lt_gpu_stream *stream, lt_gpu_function *function,
                                    const lt_gpu_grid *grid, lt_bytes parameters);

#endif
