// Copies and fills, as steps of a stream.
#ifndef LIGHTER_BACKEND_HSA_COPY_H
#define LIGHTER_BACKEND_HSA_COPY_H

#include "backend/hsa/stream.h"

LT_MUST_USE lt_status lt_hsa_copy(lt_gpu_stream *stream, const lt_gpu_copy *copy);
LT_MUST_USE lt_status lt_hsa_fill(lt_gpu_stream *stream, lt_range range, unsigned char byte);

#endif
