// The host's side of the calls that LLVM's C library for GPUs makes, such as printf on AMD.
#ifndef LIGHTER_KERNEL_LLVM_RPC_H
#define LIGHTER_KERNEL_LLVM_RPC_H

#include "kernel/abi.h"

typedef struct lt_rpc_server lt_rpc_server;

// Makes the ports for one image. `client` is the variable's contents, zeroed, and is filled in for
// the caller to copy to the device.
LT_MUST_USE lt_status lt_rpc_open(lt_kernel_image *image, lt_range client, lt_rpc_server **server);
void lt_rpc_close(lt_rpc_server *server);

// Around each launch and the wait for it; calls from several threads may overlap. The server polls
// only in between, and slowly until the image's first call. When the second returns, all that the
// kernel asked for has been done.
void lt_rpc_begin(lt_rpc_server *server);
void lt_rpc_end(lt_rpc_server *server);

#endif
