// What each opcode of LLVM's C library for GPUs asks of the host.
#ifndef LIGHTER_BACKEND_GPU_RPC_CALLS_H
#define LIGHTER_BACKEND_GPU_RPC_CALLS_H

#include "backend/gpu/rpc_heap.h"
#include "backend/gpu/rpc_port.h"

// Carries out the whole exchange. All is done by the time the warp has the port back.
void lt_rpc_call_serve(lt_rpc_port *port, uint32_t opcode, lt_rpc_heap *heap);

#endif
