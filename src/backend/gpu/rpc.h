// The host's side of the calls that LLVM's C library for GPUs makes, such as printf on AMD.
#ifndef LIGHTER_BACKEND_GPU_RPC_H
#define LIGHTER_BACKEND_GPU_RPC_H

#include "backend/gpu/driver.h"

typedef struct lt_gpu_rpc lt_gpu_rpc;

// Makes the ports for one image. `client` is the variable's contents, zeroed, and is filled in for
// the caller to copy to the device.
LT_MUST_USE lt_status lt_gpu_rpc_open(const lt_gpu_driver *driver, lt_gpu_context *context,
                                      const lt_gpu_limits *limits, lt_range client,
                                      lt_gpu_rpc **server);
void lt_gpu_rpc_close(lt_gpu_rpc *server);

// Around each launch and the wait for it; calls from several threads may overlap. The server polls
// only in between. When the second returns, all that the kernel asked for has been done.
void lt_gpu_rpc_begin(lt_gpu_rpc *server);
void lt_gpu_rpc_end(lt_gpu_rpc *server);

#endif
