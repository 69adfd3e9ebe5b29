// Carrying out the protocol's requests on a CPU device, whichever transport brought them.
#ifndef LIGHTER_WORKER_REQUESTS_H
#define LIGHTER_WORKER_REQUESTS_H

#include "backend/backend.h"
#include "backend/remote/protocol.h"

// One for each channel. Starts zeroed, but for `results`.
typedef struct {
  unsigned char *results; // room for LT_MESSAGE_BYTES
  size_t result_size;
  LT_VECTOR(unsigned char) staged;
  bool has_run_code;
} lt_server;

// Null until the host has opened it.
extern lt_backend_device *lt_served_device;

LT_MUST_USE lt_status lt_server_carry_out(lt_server *server, lt_bytes request);

#endif
