// CUDA's structures behind the GPU layer's handles, and the operations on modules and streams.
#ifndef LIGHTER_BACKEND_CUDA_DRIVER_H
#define LIGHTER_BACKEND_CUDA_DRIVER_H

#include "backend/cuda/api.h"
#include "backend/gpu/driver.h"

typedef struct {
  int device;
  void *context; // the primary one, which CUDA's libraries use too
  size_t most_pitch;
  uint32_t usual_team_memory, most_team_memory; // without and with asking
  _Atomic uint64_t peers_asked;                 // a bit for each device
} lt_cuda_context;

lt_status lt_cuda_load(lt_gpu_context *context, const lt_image *image, lt_gpu_module **module);
void lt_cuda_unload(lt_gpu_module *module);
lt_status lt_cuda_find_global(lt_gpu_module *module, const char *name, lt_range *global);
lt_status lt_cuda_find_function(lt_gpu_module *module, const char *name,
                                lt_gpu_function_facts *facts);

lt_status lt_cuda_open_stream(lt_gpu_context *context, lt_gpu_stream **stream);
void *lt_cuda_stream_handle(lt_gpu_stream *stream);
lt_status lt_cuda_copy(lt_gpu_stream *stream, const lt_gpu_copy *copy);
lt_status lt_cuda_fill(lt_gpu_stream *stream, lt_range range, unsigned char byte);
lt_status lt_cuda_launch(lt_gpu_stream *stream, lt_gpu_function *function, const lt_gpu_grid *grid,
                         lt_bytes parameters);
lt_status lt_cuda_mark(lt_gpu_stream *stream, int mark);
lt_status lt_cuda_follow(lt_gpu_stream *stream, const lt_gpu_stream *leader);
lt_status lt_cuda_wait(lt_gpu_stream *stream, int mark);
lt_status lt_cuda_query(lt_gpu_stream *stream, int mark, bool *is_done);

#endif
