// The handlers that a program has registered for its GPU kernels' calls to the host, as flang's
// runtime does for input and output. They come before any GPU's back end is loaded.
#ifndef LIGHTER_BACKEND_HOST_CALLS_H
#define LIGHTER_BACKEND_HOST_CALLS_H

#include "base/status.h"

// `port` is LLVM's rpc::Server::Port, and the result its rpc::RPCStatus.
typedef unsigned lt_host_call_function(void *port, unsigned lane_count);

typedef struct lt_host_call_handler {
  lt_host_call_function *function;
  struct lt_host_call_handler *_Atomic next;
} lt_host_call_handler;

// In the order of registration. The list only grows, so reading it takes no lock.
extern lt_host_call_handler *_Atomic lt_host_call_handlers;

// Adds it unless it is there, and keeps its library loaded. Takes the loader's lock.
LT_MUST_USE lt_status lt_host_calls_register(lt_host_call_function *function);

#endif
