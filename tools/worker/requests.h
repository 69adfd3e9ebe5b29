// Carrying out the protocol's requests on a device, whichever transport brought them.
#ifndef LIGHTER_WORKER_REQUESTS_H
#define LIGHTER_WORKER_REQUESTS_H

#include "server.h"

// `failure` is consumed: it refuses the whole request, of which only the streams are then seen to.
LT_MUST_USE lt_status lt_server_carry_out(lt_server *server, lt_bytes request, lt_status failure);

#endif
